"""A link with 20 ms of round trip, for every contender."""

from dataclasses import replace

import exports
import imports
import suite_incremental
import suite_tables
from databases import MAIN, delayed
from harness import Bench, Table, Trial

SERVERS = MAIN
TABLES = 50


def distant(bench: Bench, table: Table) -> Table:
    return replace(table, db=bench.service(table.db.url, lambda: delayed(table.db)))


def small(bench: Bench, kind: str) -> Trial:
    return imports.small(bench, distant(bench, bench.table(kind, "even", 1000)))


def large(bench: Bench, kind: str) -> Trial:
    return imports.Import(bench, distant(bench, bench.table(kind, "lineitem"))).trial()


def export(bench: Bench, kind: str) -> Trial:
    return exports.of_table(bench, distant(bench, bench.table(kind, "even", exports.ROWS)))


def idle_job(bench: Bench, kind: str) -> Trial:
    table = distant(bench, bench.table(kind, "lineitem"))
    return suite_incremental.nothing_new(bench, table, "append")


def many_tables(bench: Bench, kind: str) -> Trial:
    tables = max(2, round(TABLES * bench.scale))
    db = suite_tables.filled(bench, kind, tables)
    return suite_tables.all_tables(bench, bench.service(db.url, lambda: delayed(db)), tables)


def run(bench: Bench) -> None:
    for kind in MAIN:
        bench.row(f"{kind} at 20 ms, a small table to text", small, kind)
        bench.row(f"{kind} at 20 ms, lineitem to text", large, kind)
        bench.row(f"text to {kind} at 20 ms", export, kind)
        bench.row(f"{kind} at 20 ms, a job with nothing new", idle_job, kind)
        bench.row(f"{kind} at 20 ms, tables of 1,000 rows to text", many_tables, kind)
        bench.stop_services(but=MAIN)
