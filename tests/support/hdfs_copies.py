"""Moving bytes through Ladle's file systems with bench/copy_file.c, built under the sanitizers."""

import random
import re
import subprocess
from contextlib import contextmanager, suppress

from support.program import BUILD

MIB = 1 << 20


def noise(length, seed=1):
    return random.Random(seed).randbytes(length)


def defines(settings):
    return [f"-D{name}={value}" for name, value in (settings or {}).items()]


class Copier:
    def __init__(self, env):
        self.env = env

    def but(self, **variables):
        return Copier(self.env | {name: str(value) for name, value in variables.items()})

    def _command(self, source, target, settings, ranges=()):
        numbers = [str(number) for pair in ranges for number in pair]
        return [BUILD / "sanitize" / "copy_file", *defines(settings), source, target, *numbers]

    def _run(self, command, status, content=b""):
        done = subprocess.run(
            command, input=content, env=self.env, capture_output=True, timeout=120
        )
        self.log = done.stderr.decode()
        assert done.returncode == status and "Sanitizer" not in self.log, self.log
        return done.stdout

    def put(self, path, content, settings=None):
        self._run(self._command("-", path, settings), 0, content)

    def get(self, path, settings=None, ranges=()):
        return self._run(self._command(path, "-", settings, ranges), 0)

    def put_fails(self, path, content=b"x", settings=None):
        self._run(self._command("-", path, settings), 1, content)
        return self.log

    def get_fails(self, path, settings=None):
        self._run(self._command(path, "-", settings), 1)
        return self.log

    @contextmanager
    def _start(self, source, target, settings):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(
            self._command(source, target, settings), env=self.env, **pipes
        ) as run:
            try:
                yield Transfer(run)
            finally:
                run.kill()

    def writing(self, path, settings=None):
        return self._start("-", path, settings)

    def reading(self, path, settings=None):
        return self._start(path, "-", settings)


class Transfer:
    """A copy that goes only as far as the test lets it."""

    def __init__(self, process):
        self.process, self.log = process, ""

    def send(self, content):
        self.process.stdin.write(content)
        self.process.stdin.flush()

    def receive(self, length):
        return self.process.stdout.read(length)

    def pipeline(self):
        """The ports of the DataNodes in the next pipeline that is set up, in order."""
        for line in map(bytes.decode, self.process.stderr):
            self.log += line
            if " goes to " in line:
                return [int(port) for port in re.findall(r":(\d+)", line)]
        raise AssertionError(self.log)

    def finish(self, content=b"", status=0):
        """Returns the log; `rest` is the rest of the output."""
        with suppress(BrokenPipeError), self.process.stdin:  # it may have failed already
            self.process.stdin.write(content)
        self.rest = self.process.stdout.read()
        log = self.log + self.process.stderr.read().decode()
        assert self.process.wait() == status and "Sanitizer" not in log, log
        return log
