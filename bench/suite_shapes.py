"""Imports of every shape on two connections."""

import imports
from databases import MAIN
from harness import Bench, Trial, Twin

SERVERS = MAIN
VALUES = {
    "lineitem": "lineitem",
    "integers": "narrow integers",
    "wide": "300 sparse columns",
    "measures": "decimals, doubles, timestamps",
    "prose": "prose",
    "escapes": "CJK text with escapes",
    "blobs": "1 MB blobs",
}


def skewed(bench: Bench, kind: str) -> Trial:
    trial = imports.of_shape(bench, kind, "skewed", "text")
    even = imports.Import(bench, bench.table(kind, "even"))
    trial.twins = [Twin(even.ladle(name="x even keys"), "wall", 1.15)]
    return trial


def run(bench: Bench) -> None:
    for kind in MAIN:
        for shape, name in VALUES.items():
            for layout in "text", "Parquet":
                bench.row(f"{kind}, {name} to {layout}", imports.of_shape, kind, shape, layout)
            bench.drop_tables(*{shape} - {"lineitem", "integers"})  # other suites read those
        bench.row(f"{kind}, UUID keys to text", imports.of_shape, kind, "uuids", "text")
        bench.row(f"{kind}, skewed keys to text", skewed, kind)
        bench.drop_tables("uuids", "skewed", "even")
