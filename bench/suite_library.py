"""The library: lineitem through a transform that changes nothing, and into pyarrow."""

import sys

import imports
from databases import BASE, MAIN
from floor import floor
from formats import PARQUET
from harness import PROGRAMS, Bench, Trial
from results import Target
from support.program import BUILD, ROOT
from timing import Contender, expect

SERVERS = MAIN
WITH_LADLE = """import sys, ladle_arrow
print(ladle_arrow.Ladle(sys.argv[1]).read(*sys.argv[2:]).read_all().num_rows)"""


def transform(bench: Bench) -> Trial:
    job = imports.Import(bench, bench.table(BASE, "lineitem"))
    plain = job.ladle(name="floor")
    passing = Contender("Ladle", [PROGRAMS / "passthrough", *plain.command[1:]], job.check_files)
    return Trial(job.table.rows, passing, plain, Target(1.05, workers=2))


def into_pyarrow(bench: Bench, kind: str) -> Trial:
    table = bench.table(kind, "lineitem")
    job = imports.Import(bench, table)

    def check(output: str) -> None:
        expect(output.split()[-1], str(table.rows))

    arguments = ["import", *table.db.login, "--table", table.name, "-m", "2"]
    command = [sys.executable, "-c", WITH_LADLE, str(BUILD / "libladle.so"), *arguments]
    ours = Contender("Ladle", command, check, env={"PYTHONPATH": str(ROOT / "examples")})
    tools = ["ADBC"] * (kind == "PostgreSQL") + ["ConnectorX", "DuckDB"]
    peers = [
        Contender(tool, [*imports.PEERS, "read", tool, job.url, table.name, *job.queries], check)
        for tool in tools
    ]
    return Trial(table.rows, ours, floor(table, *job.queries), Target(PARQUET.floor), peers)


def run(bench: Bench) -> None:
    bench.row(f"{BASE} to text through a transform", transform)
    for kind in MAIN:
        bench.row(f"{kind} into pyarrow", into_pyarrow, kind)
