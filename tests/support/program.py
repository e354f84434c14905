"""Running the built program as a user would."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PROGRAMS = Path(os.environ.get("LADLE_PROGRAMS", BUILD))
# Public sample files. Tests over them exist only where the folder does.
SAMPLES = Path(os.environ.get("LADLE_SAMPLES", ROOT.parent / "shared" / "samples"))
FOREIGN_SETTINGS = ("HADOOP_", "SQOOP_", "HIVE_", "MYSQL", "PG", "AWS_", "KRB5")


def clean_environment(home):
    home.mkdir(exist_ok=True)
    kept = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN_SETTINGS)}
    own = {"TZ": "UTC", "HOME": str(home), "LC_ALL": "C.UTF-8"}
    return kept | own | {"AWS_EC2_METADATA_DISABLED": "true"}


class Program:
    """`ladle` or `sqoop`, in a working folder and a home folder of its own."""

    def __init__(self, name, folder, home):
        self.path = str(PROGRAMS / name)
        self.folder = folder
        self.env = clean_environment(home)

    def start(self, *arguments, env=None, **options):
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            [self.path, *map(str, arguments)],
            cwd=self.folder,
            env=self.env | (env or {}),
            encoding="utf-8",
            errors="backslashreplace",
            **(streams | options),
        )

    def run(self, *arguments, timeout=180, **options):
        """Returns the finished process, whatever its status."""
        with self.start(*arguments, **options) as process:
            try:
                out, err = process.communicate(timeout=timeout)
            finally:
                process.kill()
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def __call__(self, *arguments, **options):
        """Must succeed."""
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done

    def fails(self, *arguments, **options):
        """Must exit with 1; returns standard error."""
        done = self.run(*arguments, **options)
        assert done.returncode == 1, f"status {done.returncode}: {done.stderr}"
        return done.stderr


def data_files(folder):
    return sorted(p for p in Path(folder).iterdir() if p.is_file() and p.name[0] not in "._")


def lines(folder):
    """The sorted lines of a folder of plain text."""
    text = b"".join(path.read_bytes() for path in data_files(folder)).decode()
    return sorted(text.split("\n")[:-1])
