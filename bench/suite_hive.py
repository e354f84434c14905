"""Loads into a Hive partition on HDFS, beside the three-script flow and the plain import."""

from harness import LADLE, Bench, Contender
from support.hadoop import Cluster
from support.hive import Hive, three_script_flow

LARGE_ROWS = 2_000_000
FORMATS = {"Parquet": ["--as-parquetfile"], "text": ["--as-textfile"]}


def into_partition(hive: Hive, name: str, command: list[str], table: str, rows: int) -> Contender:
    def check() -> None:
        assert hive.details(f"{table} partition (day='1')")["numRows"] == str(rows)

    target = ["--hive-import", "--hive-overwrite", "--hive-table", f"{hive.database}.{table}"]
    partition = ["--hive-partition-key", "day", "--hive-partition-value", "1"]
    return Contender(name, [*command, *target, *partition], check=check, env=hive.environment)


def small_load(bench: Bench, hive: Hive) -> None:
    server = bench.mariadb
    source = [LADLE, "import", *server.login, "--table", bench.table(server, "lineitem", 1000)]
    one = into_partition(hive, "one command", [*source, "--as-parquetfile"], "small", 1000)
    for _ in range(10):  # a real metastore has long been running
        bench.time(one)
    described = hive.columns("small").items()
    columns = ", ".join(f"`{name}` {kind}" for name, kind in described if name != "day")
    script = three_script_flow(hive, source, "classic", columns, "1")
    three = Contender(
        "three scripts (Ladle, beeline, beeline)", ["sh", "-c", script], env=hive.environment
    )
    bench.time(three)
    bench.compare("1,000 rows into a partition", [one, three], turns=3)


def large_loads(bench: Bench, hive: Hive) -> None:
    server, rows = bench.mariadb, bench.rows(LARGE_ROWS)
    table = bench.table(server, "lineitem", rows)
    for kind, options in FORMATS.items():
        source = [LADLE, "import", *server.login, "--table", table, "-m", "2", *options]
        folder = ["--target-dir", "/tmp/plain", "--delete-target-dir"]
        if kind == "text":
            folder += ["--fields-terminated-by", r"\001"]
        plain = Contender("plain import", [*source, *folder], env=hive.environment)
        partition = into_partition(hive, "into a partition", source, f"large_{kind}", rows)
        bench.compare(f"{rows:,} rows as {kind}", [plain, partition], turns=3)


def run(bench: Bench) -> None:
    with Cluster(bench.folder / "hive-hdfs") as cluster:
        hive = Hive(bench.folder / "hive", cluster)
        try:
            hive.use("bench")
            small_load(bench, hive)
            large_loads(bench, hive)
        finally:
            hive.stop()
