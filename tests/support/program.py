"""Running the built program as a user would."""

import os
import subprocess
import time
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

    def peak_mib(self, *arguments):
        """Must succeed. A child of Python itself would count Python's memory."""
        command = ["/usr/bin/time", "-f", "%M", self.path, *map(str, arguments)]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr
        return int(done.stderr.split()[-1]) / 1024


def wait_until(condition, process=None):
    """Returns the condition's first true result. The process must run until then."""
    deadline, pause = time.monotonic() + 400, 0.005
    while not (found := condition()):
        assert process is None or process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
        pause = min(pause * 1.05, 0.1)
    return found


def data_files(folder):
    return sorted(p for p in Path(folder).iterdir() if p.is_file() and p.name[0] not in "._")


def lines(folder):
    """The sorted lines of a folder of plain text."""
    text = b"".join(path.read_bytes() for path in data_files(folder)).decode()
    return sorted(text.split("\n")[:-1])
