"""The rows of the benchmark's table, how they stand against their targets, and their file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

VERSION = 1
BASE_MIB, WORKER_MIB = 64, 96


@dataclass(frozen=True)
class Timing:
    """Seconds, and peak memory. CPU and memory are the client's alone."""

    wall: float
    cpu: float
    mib: float | None = None


@dataclass(frozen=True)
class Target:
    floor: float | None = None  # at most this many times the floor's time
    speedup: float = 2  # times as fast as the peer, where the floor leaves room
    cpu: float | None = 0.5  # at most this share of the peer's
    workers: int | None = None  # which set the limit of memory


@dataclass(frozen=True)
class Ratio:
    """A figure that should be at most `limit`."""

    name: str
    value: float
    limit: float | None

    @property
    def excess(self) -> float:
        """Above 1 for a miss that shows in two decimals."""
        return round(self.value, 2) / round(self.limit, 2) if self.limit else 0


@dataclass
class Row:
    what: str
    ladle: Timing | None = None
    floor: Timing | None = None
    peer: str = ""  # the fastest
    rival: Timing | None = None  # its time
    target: Target = Target()
    others: list[Ratio] = field(default_factory=list)
    rows: int | None = None
    failure: str = ""

    def ratios(self) -> dict[str, Ratio]:
        """By name, those that the row has of: x floor, x peer, x peer's CPU, MiB, and `others`."""
        ours, floor, rival, target = self.ladle, self.floor, self.rival, self.target
        found = []
        if ours and floor:
            found.append(Ratio("x floor", ours.wall / floor.wall, target.floor))
        if ours and rival:
            room = floor is None or floor.wall * target.speedup <= rival.wall
            found.append(Ratio("x peer", ours.wall / rival.wall, 1 / target.speedup if room else 1))
            found.append(Ratio("x peer's CPU", ours.cpu / rival.cpu, target.cpu))
        if ours and ours.mib:
            allowed = target.workers and BASE_MIB + WORKER_MIB * target.workers
            found.append(Ratio("MiB", ours.mib, allowed))
        return {each.name: each for each in found + self.others}

    def misses(self) -> list[Ratio]:
        return [each for each in self.ratios().values() if each.excess > 1]


Suites = dict[str, dict[str, Row]]  # each suite's rows, by `what`


def worst(suites: Suites, count: int) -> list[tuple[Row, Ratio]]:
    """The rows that are furthest from a target, each with that ratio."""
    rows = (row for suite in suites.values() for row in suite.values() if row.misses())
    pairs = [(row, max(row.misses(), key=lambda each: each.excess)) for row in rows]
    return sorted(pairs, key=lambda pair: -pair[1].excess)[:count]


def row_from(stored: dict[str, Any]) -> Row:
    parts: dict[str, Any] = {
        name: stored[name] and Timing(**stored[name]) for name in ("ladle", "floor", "rival")
    }
    parts["target"] = Target(**stored["target"])
    parts["others"] = [Ratio(**each) for each in stored["others"]]
    return Row(**stored | parts)


def load(path: Path) -> Suites:
    if not path.exists():
        return {}
    stored = json.loads(path.read_text())
    if stored["version"] != VERSION:
        raise SystemExit(f"{path} is of another version: remove it")
    return {
        suite: {row["what"]: row_from(row) for row in rows}
        for suite, rows in stored["suites"].items()
    }


def save(suites: Suites, path: Path) -> None:
    stored = {suite: [asdict(row) for row in rows.values()] for suite, rows in suites.items()}
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps({"version": VERSION, "suites": stored}, indent=1))
    partial.replace(path)
