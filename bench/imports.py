"""The trial of an import: Ladle, its floor and its peers on one table."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import clients
from floor import floor, shares
from formats import FORMATS, TEXT, Format
from harness import LADLE, Bench, Table, Trial
from results import Target
from support.program import data_files
from support.servers import Server
from timing import Command, Contender, expect

PEERS = [sys.executable, str(Path(__file__).with_name("peers.py"))]
CLIENT_LIMIT = 3  # for a short run, times the database's own client


def expect_in(output: str, wanted: str) -> None:
    expect(wanted if wanted in output else output[-300:], wanted)


@dataclass
class Import:
    """Of a table, or of its `table.rows` rows that meet `where`."""

    bench: Bench
    table: Table
    layout: Format = TEXT
    connections: int = 2
    where: str = ""

    @property
    def url(self) -> str:
        return clients.plain_url(self.table.db)

    @property
    def queries(self) -> list[str]:
        return shares(self.table.db, self.table.name, self.connections, self.where)

    @property
    def arguments(self) -> list[str]:
        """Ladle's, but for the target."""
        what = ["--table", self.table.name, "-m", str(self.connections)]
        return ["import", *self.table.db.login, *what, *self.layout.options(self.table.shape)]

    def check_report(self, output: str) -> None:
        expect_in(output, f"Retrieved {self.table.rows} records")

    def check_files(self, _output: str = "") -> None:
        found = self.layout.count(data_files(self.bench.out))
        # Values with line breaks, and mydumper's statements, make more lines than rows.
        expect(
            min(found, self.table.rows) if self.layout.kind == "text" else found, self.table.rows
        )

    def ladle(self, *options: str, name: str = "Ladle") -> Contender:
        def check(output: str) -> None:
            self.check_report(output)
            if self.layout.is_common:
                self.check_files()

        command = [LADLE, *self.arguments, "--target-dir", str(self.bench.out), *options]
        return Contender(name, command, check)

    def replacing(self, folder: str | Path) -> list[str]:
        return [LADLE, *self.arguments, "--target-dir", str(folder), "--delete-target-dir"]

    def into(self, folder: str | Path, env: dict[str, str] | None = None) -> None:
        """Untimed."""
        self.check_report(self.bench.run(self.replacing(folder), env))

    def script(self, tool: str, folder: str | Path) -> Command:
        relation = self.table.name + f" where {self.where}" * bool(self.where)
        how = [tool, self.layout.kind, self.layout.codec, self.url]
        return [*PEERS, "import", *how, folder, relation, *self.queries]

    def own_tools(self) -> dict[str, Command]:
        db, out, program = self.table.db, self.bench.out, self.layout.program
        pipe = f" | {program}" * bool(program)
        dumps = (f"{clients.dump(db, q)}{pipe} >{out}/{i}" for i, q in enumerate(self.queries))
        name = clients.NAMES[db.scheme] + f", {program.partition(' ')[0]}" * bool(program)
        tools: dict[str, Command] = {name: clients.together(dumps, f"mkdir {out}")}
        if isinstance(db, Server) and db.scheme == "mysql" and self.layout.codec in ("", "gzip"):
            chunks = ["-r", str(self.table.rows // 8 + 1)] * (self.connections > 1)
            what = ["-T", self.table.name, "--no-schemas", *chunks, *["-c"] * bool(program)]
            tools["mydumper"] = [*clients.mydumper(db, self.connections, out), *what]
        return tools

    def libraries(self) -> list[str]:
        """Those of peers.py that have a chance to be the fastest."""
        mysql = self.table.db.scheme == "mysql"  # which DuckDB reads on one connection only
        duckdb = ["DuckDB"] * (not mysql or self.connections == 1)
        arrow = ["ConnectorX" if mysql else "ADBC"]
        return {
            "text": duckdb * (not mysql and self.layout.codec in ("", "gzip", "zstd")),
            "parquet": arrow + duckdb if self.connections == 1 else duckdb + arrow,
            "orc": arrow,
            "avro": ["DuckDB"],
            "sequence": [],
        }[self.layout.kind]

    def peers(self) -> list[Contender]:
        commands = self.own_tools() if self.layout.kind == "text" else {}
        commands |= {tool: self.script(tool, self.bench.out) for tool in self.libraries()}
        return [Contender(name, command, self.check_files) for name, command in commands.items()]

    def trial(self) -> Trial:
        limit = self.layout.floor
        if self.connections == 1:
            limit = 1.5 if self.layout.codec else 1.15
        target = Target(limit, workers=self.connections)
        lowest = floor(self.table, *self.queries)
        return Trial(self.table.rows, self.ladle(), lowest, target, self.peers())


def of_shape(bench: Bench, kind: str, shape: str, layout: str, connections: int = 2) -> Trial:
    return Import(bench, bench.table(kind, shape), FORMATS[layout], connections).trial()


def own_client(table: Table, query: str, rows: int) -> Contender:
    command = clients.client(table.db, query)
    return Contender("floor", command, lambda output: expect(output.count("\n"), rows))


def small(bench: Bench, table: Table, layout: Format = TEXT) -> Trial:
    """With Ladle's default of four parts. The client is the floor, so it is not a peer too."""
    lowest = own_client(table, f"select * from {table.name}", table.rows)
    job = Import(bench, table, layout, 4)
    peers = replace(job, connections=1).peers()[layout is TEXT :]
    return Trial(table.rows, job.ladle(), lowest, Target(CLIENT_LIMIT, workers=1), peers)
