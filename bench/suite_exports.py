"""Exports from every format and codec, of other shapes, in steps, and as upserts."""

import clients
import exports
from databases import BASE, MAIN
from formats import FORMATS
from harness import Bench, Trial
from results import Target
from shapes import SALE
from timing import Command

SERVERS = MAIN
SHAPES = {
    "300 sparse columns": ("wide", 50_000),
    "decimals, doubles, timestamps": ("measures", 300_000),
    "CJK text with escapes": ("escapes", 30_000),
    "1 MB blobs": ("blobs", 100),
}
UPSERT_ROWS = 300_000


def in_steps(bench: Bench, kind: str) -> Trial:
    job = exports.Export(bench, bench.table(kind, "even", exports.ROWS), connections=2)
    return job.trial(job.ladle(job.folder, "--commit-every", "100000", "-m", "2"), job.peers())


class Upsert(exports.Export):
    """The table starts with every other row, in an older state."""

    def prepare(self) -> None:
        super().prepare()
        old = f"select id, -1, 0, sold, note from {self.table.name} where id % 2 = 0"
        settle = "analyze table" if self.db.scheme == "mysql" else "vacuum analyze"
        self.db.sql(f"insert into loaded {old}; {settle} loaded")

    def conflict_clause(self) -> str:
        if self.db.scheme == "mysql":
            head, new = "on duplicate key update ", "{0} = values({0})"
        else:
            head, new = "on conflict (id) do update set ", "{0} = excluded.{0}"
        return head + ", ".join(new.format(column.name) for column in SALE)

    def through_temporary_table(self) -> Command:
        return clients.client(
            self.db,
            "create temporary table staged as select * from loaded limit 0",
            clients.load_statement(self.db, "staged", self.dumps[0]),
            f"insert into loaded select * from staged {self.conflict_clause()}",
        )

    def single_statements(self) -> Command:
        """One a row, sent a thousand at a time, all in one transaction."""
        mysql, clause = self.db.scheme == "mysql", self.conflict_clause()
        between, end = (";", "//") if mysql else ("\\;", ";")
        script = self.dumps[0].with_suffix(".sql")
        with self.dumps[0].open() as lines, script.open("w") as out:
            out.write("begin;\n" + "delimiter //\n" * mysql)
            for number, line in enumerate(lines, 1):
                values = line.rstrip("\n").replace("\t", "','")
                ending = between if number % 1000 else end
                out.write(f"insert into loaded values ('{values}') {clause}{ending}\n")
            out.write(f"commit{end}\n")
        return clients.client(self.db, f"source {script}" if mysql else f"\\i {script}")


def upsert(bench: Bench, kind: str) -> Trial:
    job = Upsert(bench, bench.table(kind, "even", UPSERT_ROWS))
    return Trial(
        job.table.rows,
        job.ladle(job.folder, "--update-key", "id", "--update-mode", "allowinsert"),
        job.contender("floor", job.through_temporary_table()),
        Target(speedup=3, workers=1),
        [job.contender("batched statements", job.single_statements())],
    )


def run(bench: Bench) -> None:
    for kind in MAIN:
        for layout in "text", "Parquet":
            bench.row(f"{layout} to {kind}", exports.of_shape, kind, layout)
        bench.row(f"text to {kind}, --commit-every, -m 2", in_steps, kind)
        bench.row(f"text to {kind}, upserts, half new", upsert, kind)
    for layout in (each for each in FORMATS if each not in ("text", "Parquet", "Avro")):
        bench.row(f"{layout} to {BASE}", exports.of_shape, BASE, layout)
    # DuckDB cannot read Avro's decimals.
    bench.row(f"narrow integers as Avro to {BASE}", exports.of_shape, BASE, "Avro", "integers")
    for name, (shape, rows) in SHAPES.items():
        bench.row(f"{name} as text to {BASE}", exports.of_shape, BASE, "text", shape, rows)
        bench.drop_tables(shape)
