"""The size of Ladle's files, beside the same rows as others write them."""

import subprocess
from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet

import imports
from databases import BASE
from formats import FORMATS
from harness import Bench
from results import Ratio, Row
from support.program import data_files
from support.spark import spark_session

SERVERS = (BASE,)
ROWS = {"lineitem": 500_000, "wide": 30_000, "prose": 20_000}

Rewriter = Callable[[Bench, Path, Path], None]  # from one file into a new folder


def by_pyarrow(_bench: Bench, ours: Path, folder: Path) -> None:
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(ours), folder / "part")


def by_gzip(_bench: Bench, ours: Path, folder: Path) -> None:
    subprocess.run(f"gzip -dc {ours} | gzip -6 >{folder}/part", shell=True, check=True)


def by_spark(bench: Bench, ours: Path, folder: Path) -> None:
    spark = bench.service("Spark", lambda: spark_session(bench.new_folder()))
    spark.read.orc(str(ours)).write.orc(str(folder), mode="overwrite", compression="zlib")


def ratio(bench: Bench, shape: str, layout: str, rewrite: Rewriter) -> float:
    table, theirs = bench.table(BASE, shape, ROWS[shape]), bench.new_folder()
    imports.Import(bench, table, FORMATS[layout], 1).into(bench.out)
    (ours,) = data_files(bench.out)
    rewrite(bench, ours, theirs)
    return float(ours.stat().st_size / sum(path.stat().st_size for path in data_files(theirs)))


def run(bench: Bench) -> None:
    for layout, name, rewrite, limit in [
        ("Parquet", "pyarrow's", by_pyarrow, 1.1),
        ("gzip text", "gzip -6", by_gzip, 1.15),
        ("ORC", "Spark's", by_spark, 1.15),
    ]:
        if bench.wants(what := f"size of {layout}, x {name}"):
            with bench.attempt(what):
                sizes = [Ratio(each, ratio(bench, each, layout, rewrite), limit) for each in ROWS]
                bench.record(Row(what, others=sizes))
