"""What every benchmark suite uses: servers, timing, and the table of results.

A suite is a module suite_NAME.py with a function `run(bench: Bench) -> None`.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import shapes
from support.program import BUILD, clean_environment
from support.servers import MariaDB, PostgreSQL, Server

LADLE = str(BUILD / "ladle")
PROGRAMS = BUILD / "bench"


@dataclass
class Contender:
    """One command to time. `prepare` runs before each turn and `check` after it, both untimed."""

    name: str
    command: Sequence[str | Path]
    prepare: Callable[[], object] = lambda: None
    check: Callable[[], object] = lambda: None
    env: dict[str, str] = field(default_factory=dict)


@dataclass
class Result:
    """Medians over the turns; CPU and memory are the client's alone."""

    wall: float
    cpu: float
    memory_mib: float


class Bench:
    def __init__(self, stack: ExitStack, scale: float, turns: int, with_peers: bool) -> None:
        self.stack, self.scale, self.turns, self.with_peers = stack, scale, turns, with_peers
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ladle-bench-")))
        self.out = self.folder / "out"  # removed before each turn
        self.env = clean_environment(self.folder / "home")
        self._tables: set[tuple[str, str]] = set()

    @cached_property
    def mariadb(self) -> Server:
        settings = ["--innodb-buffer-pool-size=6G", "--innodb-log-file-size=1G"]
        return self.stack.enter_context(MariaDB(*settings, "--max-allowed-packet=1G"))

    @cached_property
    def postgres(self) -> Server:
        return self.stack.enter_context(PostgreSQL("--shared_buffers=4GB", "--max_wal_size=8GB"))

    def rows(self, full: int) -> int:
        """A number of rows at this run's scale."""
        return max(1000, round(full * self.scale))

    def table(self, server: Server, shape: str, rows: int) -> str:
        """The name of a table of that shape (see shapes.py), made once. Its key is `id`."""
        name = f"{shape}_{rows}"
        if (server.url, name) not in self._tables:
            shapes.create(server, shape, name, rows)
            self._tables.add((server.url, name))
        return name

    def time(self, contender: Contender) -> Result:
        shutil.rmtree(self.out, ignore_errors=True)
        contender.prepare()
        os.sync()
        usage = self.folder / "usage"
        # A process forked from this one would start with this one's peak memory.
        command = ["/usr/bin/time", "-o", usage, "-f", "%M", *contender.command]
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.env | contender.env, stdout=log, stderr=log
            )
            _, status, used = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = status
            if status != 0:
                log.seek(0)
                sys.exit(f"{contender.name} failed:\n{log.read().decode(errors='replace')[-3000:]}")
        contender.check()
        return Result(wall, used.ru_utime + used.ru_stime, int(usage.read_text()) / 1024)

    def compare(
        self, title: str, contenders: Sequence[Contender], turns: int | None = None
    ) -> dict[str, Result]:
        """Times the contenders in alternation, and prints each against the first."""
        rounds = [[self.time(each) for each in contenders] for _ in range(turns or self.turns)]
        results = {
            each.name: Result(
                statistics.median(turn.wall for turn in timings),
                statistics.median(turn.cpu for turn in timings),
                statistics.median(turn.memory_mib for turn in timings),
            )
            for each, timings in zip(contenders, zip(*rounds, strict=True), strict=True)
        }
        first = results[contenders[0].name]
        print(f"\n{title:<48} {'wall s':>8} {'ratio':>7} {'CPU s':>8} {'MiB':>6}")
        for name, result in results.items():
            figures = f"{result.wall:8.3f} {result.wall / first.wall:6.2f}x {result.cpu:8.3f}"
            print(f"  {name:<46} {figures} {result.memory_mib:6.0f}", flush=True)
        return results


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
