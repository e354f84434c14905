"""Both directions with MySQL 8, with SQLite, and over TLS."""

import exports
import imports
from databases import KINDS, MAIN
from harness import Bench


def run(bench: Bench) -> None:
    for kind in (each for each in KINDS if each not in MAIN):
        for layout in ["text"] if "TLS" in kind else ["text", "Parquet"]:
            bench.row(f"{kind}, lineitem to {layout}", imports.of_shape, kind, "lineitem", layout)
        bench.row(f"text to {kind}", exports.of_shape, kind, "text")
        bench.stop_services()
