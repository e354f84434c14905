"""Merging 1% changed rows into TPC-H lineitem files, against DuckDB's anti-join."""

import shutil
import sys
from pathlib import Path

import duckdb

import shapes
from harness import LADLE, Bench, Contender

PEER = """
import os, duckdb
os.mkdir('out')
duckdb.sql('''
    copy (from 'old/*.parquet' anti join 'new/*.parquet' using (id) union all from 'new/*.parquet')
    to 'out' (format parquet, per_thread_output true)''')
"""


def make(path: Path, counter: str) -> None:
    """Rows of lineitem for a query's `id`, with values that follow from its `n`."""
    path.parent.mkdir(exist_ok=True)
    values = ", ".join(f"cast({v} as {k}) as {name}" for name, k, v in shapes.SHAPES["lineitem"][1:])
    duckdb.sql(f"copy (select id, {values} from ({counter})) to '{path}'")


def compare(bench: Bench, files: int) -> None:
    rows = bench.rows(10_000_000) // files * files
    old, new = bench.folder / "old", bench.folder / "new"
    shutil.rmtree(old, ignore_errors=True)
    for number in range(files):
        ids = f"range({number * rows // files}, {(number + 1) * rows // files}) t(id)"
        make(old / f"part-m-{number:05}.parquet", f"select id, id as n from {ids}")
    make(new / "part-m-00000.parquet", f"select id, id + 1 as n from range(0, {rows}, 100) t(id)")
    digests: set[object] = set()

    def check() -> None:
        query = f"select count(*), sum(hash(t)) from '{bench.out}/*.parquet' t"
        ((count, digest),) = duckdb.sql(query).fetchall()
        digests.add(digest)
        assert count == rows and len(digests) == 1, "the results differ"

    merge = [LADLE, "merge", "--onto", "old", "--new-data", "new", "--target-dir", "out"]
    bench.compare(
        f"merge 1% into {rows:,} rows, {files} x Parquet",
        [
            Contender("ladle merge", [*merge, "--merge-key", "id"], check=check),
            Contender("DuckDB anti-join", [sys.executable, "-c", PEER], check=check),
        ],
    )


def run(bench: Bench) -> None:
    for files in (1, 4):
        compare(bench, files)
