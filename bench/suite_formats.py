"""Imports of lineitem to every format and codec, and on one connection."""

import imports
from databases import BASE, MAIN
from formats import FORMATS
from harness import Bench, Trial

SERVERS = MAIN
BZIP2_ROWS = 200_000


def slow_codec(bench: Bench, layout: str) -> Trial:
    return imports.Import(bench, bench.table(BASE, "lineitem", BZIP2_ROWS), FORMATS[layout]).trial()


def run(bench: Bench) -> None:
    for kind in MAIN:
        for layout in ["text", "Parquet"] + ["Avro", "ORC", "gzip text"] * (kind == BASE):
            bench.row(f"{kind} to {layout}, -m 1", imports.of_shape, kind, "lineitem", layout, 1)
    for layout in FORMATS:
        if layout == "bzip2 text":
            bench.row(f"{BASE} to {layout}", slow_codec, layout)
        elif layout not in ("text", "Parquet"):
            bench.row(f"{BASE} to {layout}", imports.of_shape, BASE, "lineitem", layout)
