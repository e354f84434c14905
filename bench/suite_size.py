"""Imports of 1,000 rows and of 30 million."""

import imports
from databases import MAIN
from formats import FORMATS
from harness import Bench, Trial, Twin
from shapes import ROWS

SERVERS = MAIN
FLAT = 1.1  # the most that memory may grow


def small(bench: Bench, kind: str, layout: str) -> Trial:
    return imports.small(bench, bench.table(kind, "even", 1000), FORMATS[layout])


def large(bench: Bench, kind: str, layout: str) -> Trial:
    tables = bench.table(kind, "integers", 10 * ROWS["integers"]), bench.table(kind, "integers")
    whole, tenth = (imports.Import(bench, table, FORMATS[layout]) for table in tables)
    trial = whole.trial()
    trial.twins = [Twin(tenth.ladle(name="x memory for a tenth"), "mib", FLAT)]
    return trial


def run(bench: Bench) -> None:
    for kind in MAIN:
        for layout in "text", "Parquet":
            bench.row(f"{kind}, a small table to {layout}", small, kind, layout)
    for kind, layout in zip(MAIN, ("text", "Parquet"), strict=True):
        bench.row(f"{kind}, a large table to {layout}", large, kind, layout)
    bench.drop_tables("integers")
