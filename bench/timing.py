"""Timing commands against each other."""

import os
import select
import shutil
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from results import Timing
from support.program import clean_environment

Command = Sequence[str | Path]

PATIENCE_SECONDS = 180
# A contender gets no more turns once they have taken this long.
SPENT_SECONDS, PEER_SPENT_SECONDS = 10, 2.5
SHORT_SECONDS = 0.15  # when Ladle takes less, there are more turns
SHORT_TURNS = 5  # times as many


class Failure(Exception):
    """A command failed, or did not do its work."""


class TooSlow(Failure):
    pass


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"expected {wanted!r:.300}, found {found!r:.300}")


@dataclass
class Contender:
    """`prepare` runs before each turn, and `check` gets the first's output. Both are untimed."""

    name: str
    command: Command
    check: Callable[[str], object]
    prepare: Callable[[], object] = lambda: None
    env: dict[str, str] = field(default_factory=dict)
    turns: list[Timing] = field(default_factory=list, init=False)

    def median(self) -> Timing:
        return Timing(
            statistics.median(turn.wall for turn in self.turns),
            statistics.median(turn.cpu for turn in self.turns),
            statistics.median(turn.mib or 0 for turn in self.turns),
        )


def wait_for(process: subprocess.Popen[bytes], seconds: float) -> tuple[bool, float]:
    """Whether it ended in time, and its CPU seconds. If not, its process group is killed."""
    ended, handle = False, os.pidfd_open(process.pid)
    try:
        ended = bool(select.select([handle], [], [], seconds)[0])
    finally:
        os.close(handle)
        if not ended:
            os.killpg(process.pid, signal.SIGKILL)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return ended, used.ru_utime + used.ru_stime


class Stopwatch:
    """Runs commands in `folder`, where `out` is removed before each turn."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.out = folder, folder / "out"
        self.env = clean_environment(folder / "home")

    def run(self, command: Command, env: dict[str, str] | None = None) -> str:
        """Untimed. Returns the output."""
        return self._run(command, env or {}, PATIENCE_SECONDS)[1]

    def time(self, contender: Contender, patience: float = PATIENCE_SECONDS) -> Timing:
        shutil.rmtree(self.out, ignore_errors=True)
        contender.prepare()
        os.sync()
        timing, output = self._run(contender.command, contender.env, patience)
        if not contender.turns:
            contender.check(output)
        contender.turns.append(timing)
        return timing

    def fastest(self, peers: Sequence[Contender]) -> Contender | None:
        """Runs each once, and no longer than the best before it. One that fails is left out."""
        best = None
        for peer in peers:
            try:
                self.time(peer, best.turns[0].wall if best else PATIENCE_SECONDS)
                best = peer
            except TooSlow:
                pass
            except Failure as failure:
                print(f"    {peer.name} is left out: {str(failure).splitlines()[-1]:.200}")
        return best

    def alternate(self, ours: Sequence[Contender], peer: Contender | None, turns: int) -> None:
        """Gives each its remaining turns. All have had one, and the first is Ladle."""
        if turns > 1 and ours[0].turns[0].wall < SHORT_SECONDS:
            turns *= SHORT_TURNS
        for _ in range(1, turns):
            for each in filter(None, [*ours, peer]):
                allowed = PEER_SPENT_SECONDS if each is peer else SPENT_SECONDS
                if len(each.turns) < turns and sum(turn.wall for turn in each.turns) < allowed:
                    self.time(each)

    def _run(self, command: Command, env: dict[str, str], patience: float) -> tuple[Timing, str]:
        usage = self.folder / "usage"
        with tempfile.TemporaryFile() as log:
            start = time.perf_counter()
            process = subprocess.Popen(
                # A process forked from this one would start with this one's peak memory.
                ["/usr/bin/time", "-o", usage, "-f", "%M", *command],
                cwd=self.folder,
                env=self.env | env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
            ended, cpu = wait_for(process, patience)
            wall = time.perf_counter() - start
            log.seek(0)
            output = log.read().decode(errors="replace")
        if not ended:
            raise TooSlow(f"{command[0]} took over {patience:.1f} s")
        if process.returncode != 0:
            raise Failure(
                f"{command[0]} failed with status {process.returncode}:\n{output[-2000:].strip()}"
            )
        return Timing(wall, cpu, int(usage.read_text()) / 1024), output
