"""HDFS: a large file each way, and a small import, beside Hadoop's own client."""

import filecmp
import os
from pathlib import Path

from harness import LADLE, PROGRAMS, Bench, Contender, Result
from support.hadoop import Cluster
from support.sqlite import SQLite

MIB = 1 << 20


def print_without_start_up(results: dict[str, Result]) -> None:
    ours, theirs, start_up = results.values()
    wall, cpu = theirs.wall - start_up.wall, theirs.cpu - start_up.cpu
    print(f"  {'hdfs dfs, less its start-up':<46} {wall:8.3f} {wall / ours.wall:6.2f}x {cpu:8.3f}")


def copy_large_file(bench: Bench, cluster: Cluster) -> None:
    size = max(1, round(1024 * bench.scale))
    source, empty, copy = bench.folder / "large", bench.folder / "empty", bench.folder / "copy"
    with open(source, "wb") as file:
        file.writelines(os.urandom(MIB) for _ in range(size))
    empty.touch()
    ours: list[str | Path] = [PROGRAMS / "copy_file"]
    theirs: list[str | Path] = [cluster.hdfs, "dfs"]
    cluster.write("/tmp/empty", b"")

    def writer(name: str, command: list[str | Path]) -> Contender:
        def clear() -> None:
            cluster.dfs("-rm", "-f", "/tmp/large")

        return Contender(name, [*command, "/tmp/large"], clear, env=cluster.environment)

    def reader(name: str, command: list[str | Path]) -> Contender:
        discarding = ["sh", "-c", 'exec "$@" >/dev/null', "sh"]
        return Contender(name, [*discarding, *command], env=cluster.environment)

    ours_writing = writer("ladle", [*ours, f"file://{source}"])
    writers = [
        ours_writing,
        writer("hdfs dfs -put", [*theirs, "-put", source]),
        writer("hdfs dfs -put, an empty file", [*theirs, "-put", empty]),
    ]
    print_without_start_up(bench.compare(f"HDFS: write {size} MiB", writers))
    bench.time(ours_writing)
    bench.time(Contender("check", [*ours, "/tmp/large", f"file://{copy}"], env=cluster.environment))
    assert filecmp.cmp(copy, source, shallow=False)
    copy.unlink()
    readers = [
        reader("ladle", [*ours, "/tmp/large", "-"]),
        reader("hdfs dfs -cat", [*theirs, "-cat", "/tmp/large"]),
        reader("hdfs dfs -cat, an empty file", [*theirs, "-cat", "/tmp/empty"]),
    ]
    print_without_start_up(bench.compare(f"HDFS: read {size} MiB", readers))
    source.unlink()


def import_small_table(bench: Bench, cluster: Cluster) -> None:
    db = SQLite(bench.folder / "small.db")
    rows = ",".join(f"({number}, 'name {number}')" for number in range(1000))
    db.sql(
        f"create table small (id integer primary key, name text); insert into small values {rows}"
    )

    def clear() -> None:
        cluster.dfs("-rm", "-r", "-f", "/tmp/small")

    def check() -> None:
        assert cluster.read("/tmp/small").count(b"\n") == 1000

    command = [LADLE, "import", *db.login, "--table", "small", "--target-dir", "/tmp/small"]
    contenders = [
        Contender("ladle import", command, clear, check, cluster.environment),
        Contender("hdfs dfs -ls", [cluster.hdfs, "dfs", "-ls", "/tmp"], env=cluster.environment),
    ]
    bench.compare("HDFS: import 1,000 rows", contenders)


def run(bench: Bench) -> None:
    with Cluster(bench.folder / "hadoop", java_options=("-Xmx1g",)) as cluster:
        copy_large_file(bench, cluster)
        import_small_table(bench, cluster)
