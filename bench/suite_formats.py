"""Imports to Avro, ORC and gzip text beside the floor, with sizes beside Spark's and gzip's."""

import subprocess

from floor import floor
from harness import LADLE, Bench, Contender, folder_bytes
from support.servers import Server
from support.spark import spark_session

ROWS = 3_000_000
SIZE_ROWS = {"lineitem": 500_000, "wide": 50_000, "prose": 20_000}
FORMATS = {
    "Avro": ["--as-avrodatafile"],
    "ORC": ["--as-orcfile"],
    "gzip text": ["-z", "--fields-terminated-by", "\\t"],
}


def ladle(bench: Bench, server: Server, table: str, kind: str, connections: int) -> Contender:
    what = ["--table", table, "-m", str(connections), "--target-dir", str(bench.out)]
    return Contender(f"Ladle to {kind}", [LADLE, "import", *server.login, *what, *FORMATS[kind]])


def compare_sizes(bench: Bench) -> None:
    print(f"\n{'size beside':<12} {'Spark, ORC with zlib':>22} {'gzip -6':>9}")
    with spark_session(bench.folder) as spark:
        for shape, full in SIZE_ROWS.items():
            table = bench.table(bench.postgres, shape, bench.rows(full))
            bench.time(ladle(bench, bench.postgres, table, "ORC", 1))
            theirs = bench.folder / f"spark-{shape}"
            spark.read.orc(str(bench.out)).write.orc(str(theirs), compression="zlib")
            orc = folder_bytes(bench.out) / sum(p.stat().st_size for p in theirs.glob("part-*"))
            bench.time(ladle(bench, bench.postgres, table, "gzip text", 1))
            again = f"gzip -dc {bench.out}/part-* | gzip -6 | wc -c"
            text = folder_bytes(bench.out) / int(subprocess.check_output(again, shell=True))
            print(f"  {shape:<10} {orc:21.2f}x {text:8.2f}x", flush=True)


def run(bench: Bench) -> None:
    rows = bench.rows(ROWS)
    for name, server in ("MariaDB", bench.mariadb), ("PostgreSQL", bench.postgres):
        table = bench.table(server, "lineitem", rows)
        contenders = [floor(bench, server, table, 2)]
        contenders += [ladle(bench, server, table, kind, 2) for kind in FORMATS]
        bench.compare(f"{name}, lineitem, {rows:,} rows, -m 2", contenders)
    compare_sizes(bench)
