"""Incremental imports: a saved job with nothing new, new rows, and changed rows to merge."""

import shutil
import uuid
from dataclasses import replace

import imports
from databases import BASE, MAIN
from floor import floor
from formats import PARQUET
from harness import LADLE, Bench, Table, Trial
from results import Target
from timing import Contender, expect

SERVERS = MAIN
ROWS = 500_000
# The column `changed` runs from 1995 to March 2017.
RECENTLY, AFTER_ALL = "2016-12-15 00:00:00", "2020-01-01 00:00:00"


def indexed(bench: Bench, kind: str) -> Table:
    table = bench.table(kind, "measures", ROWS)
    table.db.sql(f"create index if not exists {table.name}_changed on {table.name} (changed)")
    return table


def nothing_new(bench: Bench, table: Table, mode: str) -> Trial:
    column, last = ("id", str(table.rows)) if mode == "append" else ("changed", AFTER_ALL)
    target, job = bench.new_folder(), uuid.uuid4().hex
    bounds = ["--incremental", mode, "--check-column", column, "--last-value", last, "--append"]
    command = [*imports.Import(bench, table).arguments, "--target-dir", str(target), *bounds]
    record = "-Dsqoop.metastore.client.record.password=true"
    bench.run([LADLE, "job", record, "--create", job, "--", *command])
    ours = Contender(
        "Ladle", [LADLE, "job", "--exec", job], lambda _: expect([*target.iterdir()], [])
    )
    lowest = imports.own_client(table, f"select max({column}) from {table.name}", 1)
    return Trial(table.rows, ours, lowest, Target(imports.CLIENT_LIMIT, workers=1))


def idle_job(bench: Bench, kind: str, mode: str) -> Trial:
    return nothing_new(bench, indexed(bench, kind), mode)


def new_rows(bench: Bench) -> Trial:
    table = bench.table(BASE, "lineitem")
    last = table.rows // 2
    job = imports.Import(bench, replace(table, rows=table.rows - last), where=f"id > {last}")
    bounds = ["--incremental", "append", "--check-column", "id", "--last-value", str(last)]
    return replace(job.trial(), ladle=job.ladle(*bounds))


def changed_rows(bench: Bench) -> Trial:
    table, old = indexed(bench, BASE), bench.new_folder() / "old"
    whole = imports.Import(bench, table, PARQUET)
    whole.into(old)
    recent = f"{table.name} where changed >= '{RECENTLY}'"
    changed = replace(table, rows=int(table.db.sql(f"select count(*) from {recent}")))
    bounds = ["--incremental", "lastmodified", "--check-column", "changed", "--merge-key", "id"]
    ours = whole.ladle(*bounds, "--last-value", RECENTLY)
    ours.prepare = lambda: shutil.copytree(old, bench.out)

    def check(output: str) -> None:
        imports.Import(bench, changed).check_report(output)
        whole.check_files()

    ours.check = check
    peer = [*imports.PEERS, "merge", str(old), f"from db.{recent}", str(bench.out), whole.url]
    lowest = floor(changed, f"select * from {recent}")
    peers = [Contender("DuckDB", peer, whole.check_files)]
    return Trial(table.rows, ours, lowest, Target(workers=2), peers)


def run(bench: Bench) -> None:
    for kind in MAIN:
        for mode in "append", "lastmodified":
            bench.row(f"{kind}, a job with nothing new, {mode}", idle_job, kind, mode)
    bench.row(f"{BASE}, the newer half of lineitem to text", new_rows)
    bench.row(f"{BASE}, 1% changed, merged into Parquet", changed_rows)
