"""Loads of lineitem into a Hive partition. The floor is Ladle's plain import to the same HDFS."""

from collections.abc import Iterator
from contextlib import contextmanager

import imports
import suite_hdfs
from databases import BASE
from formats import FORMATS
from harness import LADLE, Bench, Trial
from results import Target
from support.hive import Hive, three_script_flow
from timing import Contender, expect

SERVERS = (BASE,)
LARGE_ROWS = 1_000_000
WARMING_TURNS = 5  # a real metastore has long been running


@contextmanager
def started(bench: Bench) -> Iterator[Hive]:
    hive = Hive(bench.new_folder() / "hive", suite_hdfs.cluster(bench))
    try:
        hive.use("bench")
        yield hive
    finally:
        hive.stop()


def load(bench: Bench, rows: int, layout: str) -> Trial:
    hive, table = bench.service("Hive", lambda: started(bench)), bench.table(BASE, "lineitem", rows)
    job, name, env = (
        imports.Import(bench, table, FORMATS[layout]),
        f"{layout}_{rows}",
        hive.environment,
    )

    def check(hive_table: str) -> None:
        expect(hive.details(f"{hive_table} partition (day='1')")["numRows"], str(table.rows))

    command = [LADLE, *job.arguments, "--hive-import", "--hive-overwrite"]
    command += ["--hive-table", f"{hive.database}.{name}"]
    command += ["--hive-partition-key", "day", "--hive-partition-value", "1"]
    for _ in range(WARMING_TURNS if rows < LARGE_ROWS else 1):
        bench.run(command, env)
    plain = job.replacing("/tmp/plain")
    columns = ", ".join(f"`{c}` {kind}" for c, kind in hive.columns(name).items() if c != "day")
    source = [LADLE, *imports.Import(bench, table).arguments]
    script = ["sh", "-c", three_script_flow(hive, source, f"classic_{rows}", columns, "1")]
    three = Contender("Ladle, beeline twice", script, lambda _: check(f"classic_{rows}"), env=env)
    return Trial(
        table.rows,
        Contender("Ladle", command, lambda _: check(name), env=env),
        Contender("floor", plain, job.check_report, env=env),
        Target(1.1 if rows == LARGE_ROWS else None, workers=2),
        [three] * (layout == "Parquet"),
    )


def run(bench: Bench) -> None:
    bench.row(f"{BASE}, a small table to Parquet in Hive", load, 1000, "Parquet")
    for layout in "text", "Parquet":
        bench.row(f"{BASE}, lineitem to {layout} in Hive", load, LARGE_ROWS, layout)
