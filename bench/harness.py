"""What a suite is given: servers, tables, a stopwatch, and the record of results.

A suite is a module suite_NAME.py with a function `run(bench: Bench) -> None`. It may name in
SERVERS those of databases.KINDS that it shares with other suites; any others are stopped first.
"""

import re
import tempfile
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import databases
import results
import shapes
from results import Ratio, Row, Target
from shapes import Database
from support.program import BUILD
from timing import Contender, Failure, Stopwatch

LADLE = str(BUILD / "ladle")
PROGRAMS = BUILD / "bench"

Arguments = ParamSpec("Arguments")
Service = TypeVar("Service")


@dataclass(frozen=True)
class Table:
    """Of a shape in shapes.py. Its key is `id`."""

    db: Database
    name: str
    shape: str
    rows: int


@dataclass
class Twin:
    """Ladle on another input. The row may take `limit` times its `wall` or `mib`."""

    ladle: Contender
    measure: str
    limit: float


@dataclass
class Trial:
    """What is timed for one row. Peers that are likely to be fast come first."""

    rows: int
    ladle: Contender
    floor: Contender
    target: Target
    peers: Sequence[Contender] = ()
    twins: list[Twin] = field(default_factory=list)


@dataclass
class Settings:
    scale: float
    turns: int
    with_peers: bool
    only: str  # a regular expression for the rows to run
    results: Path


class Bench(Stopwatch):
    def __init__(self, folder: Path, settings: Settings) -> None:
        super().__init__(folder)
        self.settings, self.scale, self.turns = settings, settings.scale, settings.turns
        self.with_peers = settings.with_peers
        self.measured: results.Suites = {}
        self._suite = ""
        self._services: dict[str, tuple[Any, ExitStack]] = {}
        self._tables: set[Table] = set()

    def begin(self, suite: str, shared: Sequence[str]) -> None:
        self.stop_services(but=shared)
        self._suite = suite
        if not self.settings.only:
            results.save(results.load(self.settings.results) | {suite: {}}, self.settings.results)

    def service(self, name: str, start: Callable[[], AbstractContextManager[Service]]) -> Service:
        """Started on first use, and stopped after the suite."""
        if name not in self._services:
            stack = ExitStack()
            self._services[name] = stack.enter_context(start()), stack
        running: Service = self._services[name][0]
        return running

    def stop_services(self, but: Sequence[str] = ()) -> None:
        for name in reversed([name for name in self._services if name not in but]):
            self._services.pop(name)[1].close()

    def new_folder(self) -> Path:
        """Lasts as long as the suite."""
        made = tempfile.TemporaryDirectory(dir=self.folder)
        return Path(self.service(made.name, lambda: made))

    def rows(self, full: int) -> int:
        """A number of rows at this run's scale."""
        return max(min(full, 1000), round(full * self.scale))

    def table(self, kind: str, shape: str, rows: int | None = None) -> Table:
        """Made once, in a database of databases.KINDS. By default it has the shape's usual size."""
        count = self.rows(rows) if rows else max(4, round(shapes.ROWS[shape] * self.scale))
        table = Table(self.service(kind, databases.KINDS[kind]), f"{shape}_{count}", shape, count)
        if table not in self._tables:
            table.db.sql(f"drop table if exists {table.name}")
            shapes.create(table.db, shape, table.name, count)
            self._tables.add(table)
        return table

    def drop_tables(self, *of_shapes: str) -> None:
        """Frees the memory of those in servers that still run."""
        running = [service for service, _ in self._services.values()]
        for table in [each for each in self._tables if each.shape in of_shapes]:
            self._tables.remove(table)
            if table.db in running:
                table.db.sql(f"drop table {table.name}")

    def wants(self, what: str) -> bool:
        return re.search(self.settings.only, what) is not None

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """A failure in the block is recorded as that row's result."""
        try:
            yield
        except Exception as failure:
            print(failure if isinstance(failure, Failure) else traceback.format_exc())
            self.record(Row(what, failure=repr(failure)))

    def record(self, row: Row) -> None:
        stored = results.load(self.settings.results)
        for suites in self.measured, stored:
            suites.setdefault(self._suite, {})[row.what] = row
        results.save(stored, self.settings.results)
        print(describe(row), flush=True)

    def row(
        self,
        what: str,
        set_up: Callable[Concatenate["Bench", Arguments], Trial],
        *arguments: Arguments.args,
        **options: Arguments.kwargs,
    ) -> None:
        """Sets a trial up, if the row is wanted, and times and records it."""
        if self.wants(what):
            with self.attempt(what):
                self.record(self._measure(what, set_up(self, *arguments, **options)))

    def _measure(self, what: str, trial: Trial) -> Row:
        contenders = [trial.ladle, trial.floor, *(twin.ladle for twin in trial.twins)]
        # The floor goes first, and so warms the server for the others.
        for each in trial.floor, trial.ladle, *contenders[2:]:
            self.time(each)
        peer = self.fastest(trial.peers if self.with_peers else [])
        self.alternate(contenders, peer, self.turns)
        ours = trial.ladle.median()
        row = Row(what, ours, trial.floor.median(), target=trial.target, rows=trial.rows)
        if peer:
            row.peer, row.rival = peer.name, peer.median()
        for twin in trial.twins:
            ratio = getattr(ours, twin.measure) / getattr(twin.ladle.median(), twin.measure)
            row.others.append(Ratio(twin.ladle.name, ratio, twin.limit))
        return row


def describe(row: Row) -> str:
    named = {"floor": row.floor, "Ladle": row.ladle, row.peer: row.rival}
    times = [f"{name} {each.wall:.3f} / {each.cpu:.3f}" for name, each in named.items() if each]
    ratios = [
        f"{each.name} {each.value:.2f}" + f" (MISSES {each.limit or 0:.2f})" * (each.excess > 1)
        for each in row.ratios().values()
    ]
    lines = [row.what + ": FAILED" * bool(row.failure), "; ".join(times), "; ".join(ratios)]
    return "\n    ".join(filter(None, lines))
