"""The trial of an export into a table with a primary key: Ladle, its floor and its peers."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import clients
import shapes
from floor import shares
from formats import FORMATS, TEXT, Format
from harness import LADLE, Bench, Table, Trial
from imports import PEERS, Import
from results import Target
from support.program import data_files
from timing import Command, Contender, expect

ROWS = 400_000
LIMIT = 1.1


class Export:
    """Of a table's rows, from `folder` into its empty twin `loaded`."""

    def __init__(
        self, bench: Bench, table: Table, layout: Format = TEXT, connections: int = 1
    ) -> None:
        self.table, self.db, self.layout, self.connections = table, table.db, layout, connections
        self.db.sql("drop table if exists loaded")
        shapes.create_empty(self.db, table.shape, "loaded")
        self.source = Import(bench, table, layout, connections)
        self.folder = bench.folder / "exported"
        self.source.into(self.folder)
        self.dumps = [bench.folder / f"dump{number}" for number in range(connections)]
        parts = zip(shares(self.db, table.name, connections), self.dumps, strict=True)
        bench.run(clients.together(f"{clients.dump(self.db, q)} >{path}" for q, path in parts))

    def prepare(self) -> None:
        self.db.sql("delete from loaded" if self.db.scheme == "sqlite" else "truncate loaded")

    def check(self, _output: str) -> None:
        for query in "select count(*) from {}", "select * from {} order by id desc limit 9":
            expect(self.db.sql(query.format("loaded")), self.db.sql(query.format(self.table.name)))

    def contender(self, name: str, command: Command) -> Contender:
        return Contender(name, command, self.check, self.prepare)

    def ladle(self, folder: str | Path, *options: str) -> Contender:
        layout = shapes.text_options(self.table.shape) if self.layout.kind == "text" else []
        what = ["--table", "loaded", "--export-dir", str(folder), *layout, *options]
        return self.contender("Ladle", [LADLE, "export", *self.db.login, *what])

    def load(self, path: str | Path) -> str:
        return shlex.join(clients.client(self.db, clients.load_statement(self.db, "loaded", path)))

    def piped(self, name: str, reader: str) -> Contender:
        """The database's loader, fed by a shell command."""
        script = f"{reader} | {self.load('/dev/stdin')}"
        return self.contender(f"{name}, {clients.NAMES[self.db.scheme]}", ["sh", "-c", script])

    def script(self, tool: str, folder: str | Path) -> Contender:
        how = [tool, self.layout.kind, self.source.url]
        return self.contender(tool, [*PEERS, "export", *how, folder, "loaded"])

    def peers(self) -> list[Contender]:
        kind, program = self.layout.kind, self.layout.program
        # Nor does another tool read Sqoop's escapes, or its spelling of bytes.
        if not self.layout.is_common or self.table.shape in ("escapes", "blobs"):
            return []
        if program:
            files = shlex.join(map(str, data_files(self.folder)))
            return [self.piped(program.split()[0], f"{program} -dc {files}")]
        tools = ["DuckDB"] * (kind != "orc")
        tools += ["ADBC"] * (kind in ("parquet", "orc") and self.db.scheme != "mysql")
        return [self.script(tool, self.folder) for tool in tools]

    def trial(self, ladle: Contender, peers: Sequence[Contender]) -> Trial:
        lowest = self.contender("floor", clients.together(map(self.load, self.dumps)))
        return Trial(self.table.rows, ladle, lowest, Target(LIMIT, workers=self.connections), peers)


def of_table(bench: Bench, table: Table, layout: Format = TEXT) -> Trial:
    job = Export(bench, table, layout)
    return job.trial(job.ladle(job.folder), job.peers())


def of_shape(bench: Bench, kind: str, layout: str, shape: str = "even", rows: int = ROWS) -> Trial:
    return of_table(bench, bench.table(kind, shape, rows), FORMATS[layout])
