"""Jars and programs that the tests need, installed on first use and kept in a cache."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

CACHE = Path(os.environ.get("LADLE_CACHE") or Path.home() / ".cache" / "ladle")

# Test JVMs are short-lived and share the machine with the servers.
LIGHT_JVM = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto")

_BUILD_CLASSPATH = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"


class ToolError(RuntimeError):
    """A tool is missing or could not be installed."""


def maven_classpath(name: str, coordinates: Iterable[str], exclusions: Iterable[str] = ()) -> str:
    """The class path of `group:artifact:version[:classifier[:type]]` coordinates and their needs.

    Each exclusion is `group:artifact` (either may be `*`) and applies to every coordinate.
    """
    pom = _pom(coordinates, exclusions)
    with _entry("maven", name, pom) as folder:
        listing = folder / "classpath.txt"
        if not _all_exist(listing):
            (folder / "pom.xml").write_text(pom)
            mvn = _require("mvn", "install Debian's package maven")
            _run([mvn, "-B", "-q", _BUILD_CLASSPATH, f"-Dmdep.outputFile={listing}"], folder)
        return listing.read_text().strip()


def conda_prefix(name: str, packages: Iterable[str]) -> Path:
    """A prefix that holds the conda-forge packages; their programs are in its `bin`."""
    wanted = list(packages)
    with _entry("conda", name, " ".join(wanted)) as folder:
        prefix, done = folder / "prefix", folder / "done"
        if not done.exists():
            shutil.rmtree(prefix, ignore_errors=True)
            if micromamba := shutil.which("micromamba"):
                create = [micromamba, "create", "-y", "-q", "-p", str(prefix)]
                _run([*create, "--override-channels", "-c", "conda-forge", *wanted], folder)
            else:
                installer = Path(__file__).with_name("conda_install.py")
                _run([sys.executable, "-P", str(installer), str(prefix), *wanted], folder)
            done.touch()
        return prefix


def compile_java(source: Path, classpath: str) -> str:
    """Compiles one Java file. Returns the class path that runs it: its classes and `classpath`."""
    with _entry("java", source.stem, source.read_text() + classpath) as folder:
        classes = folder / "classes"
        if not classes.exists():
            javac = _require("javac", "install Debian's package default-jdk-headless")
            partial = tempfile.mkdtemp(dir=folder)
            options = [f"-J{option}" for option in LIGHT_JVM]
            options += ["-proc:none", "-encoding", "UTF-8", "-cp", classpath, "-d", partial]
            _run([javac, *options, str(source.resolve())], folder)
            os.rename(partial, classes)
        return f"{classes}{os.pathsep}{classpath}"


@contextmanager
def _entry(kind: str, name: str, content: str) -> Iterator[Path]:
    """The cache folder for this content, locked against other processes."""
    folder = CACHE / kind / f"{name}-{hashlib.sha256(content.encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield folder


def _all_exist(listing: Path) -> bool:
    return listing.exists() and all(
        os.path.exists(jar) for jar in listing.read_text().strip().split(os.pathsep)
    )


def _require(program: str, remedy: str) -> str:
    found = shutil.which(program)
    if found is None:
        raise ToolError(f"{program} is not on PATH: {remedy}")
    return found


def _run(command: list[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ToolError(f"{command[0]} failed in {folder}:\n{(done.stdout + done.stderr)[-4000:]}")


def _elements(tags: tuple[str, ...], coordinate: str) -> str:
    values = coordinate.split(":")
    return "".join(f"<{tag}>{value}</{tag}>" for tag, value in zip(tags, values, strict=False))


def _pom(coordinates: Iterable[str], exclusions: Iterable[str]) -> str:
    tags = ("groupId", "artifactId", "version", "classifier", "type")
    excluded = "".join(f"<exclusion>{_elements(tags, item)}</exclusion>" for item in exclusions)
    dependencies = "\n".join(
        f"<dependency>{_elements(tags, item)}<exclusions>{excluded}</exclusions></dependency>"
        for item in coordinates
    )
    return (
        "<project><modelVersion>4.0.0</modelVersion>"
        f"{_elements(tags, 'ladle:test-tools:1')}"
        f"<dependencies>\n{dependencies}\n</dependencies></project>\n"
    )
