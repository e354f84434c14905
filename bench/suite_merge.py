"""Merging 1% changed rows into Parquet files of lineitem. The floor only copies the files."""

import duckdb

import shapes
from formats import PARQUET
from harness import LADLE, Bench, Trial
from imports import PEERS
from results import Target
from support.program import data_files
from timing import Contender, expect

ROWS = 5_000_000


def merge(bench: Bench, files: int) -> Trial:
    each, old, new = bench.rows(ROWS) // files, bench.new_folder(), bench.new_folder()
    rows = each * files
    for number in range(files):
        part = shapes.query("lineitem", f"range({number * each}, {(number + 1) * each}) t(n)")
        duckdb.sql(f"copy ({part}) to '{old}/part-m-{number:05}.parquet'")
    neighbours = shapes.query("lineitem", f"range(1, {rows}, 100) t(n)")
    changed = f"select * replace (id - 1 as id) from ({neighbours})"
    duckdb.sql(f"copy ({changed}) to '{new}/part-m-00000.parquet'")
    digests = set()

    def check_count(_output: str) -> None:
        expect(PARQUET.count(data_files(bench.out)), rows)

    def check(output: str) -> None:
        check_count(output)
        digests.add(duckdb.sql(f"select sum(hash(t)) from '{bench.out}/*.parquet' t").fetchone())
        expect(len(digests), 1)

    folders = ["--onto", str(old), "--new-data", str(new), "--target-dir", str(bench.out)]
    peer = [*PEERS, "merge", str(old), f"from '{new}/*.parquet'", str(bench.out)]
    return Trial(
        rows,
        Contender("Ladle", [LADLE, "merge", *folders, "--merge-key", "id"], check),
        Contender("floor", ["cp", "-r", old, bench.out], check_count),
        Target(workers=2),
        [Contender("DuckDB", peer, check)],
    )


def run(bench: Bench) -> None:
    bench.row("1% into one Parquet file", merge, 1)
    bench.row("1% into four Parquet files", merge, 4)
