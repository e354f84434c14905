"""An import on YARN, beside its bound, an empty Streaming job plus 1.25 times threads."""

from harness import LADLE, Bench, Contender
from support.hadoop import Cluster
from support.yarn import Yarn

ROWS = 2_000_000
WORKERS = 2
THREADS_FACTOR = 1.25


def empty_job(yarn: Yarn) -> Contender:
    yarn.hdfs.write("/tmp/tasks", b"task\n" * WORKERS)
    library = "org.apache.hadoop.mapred.lib"
    command = [str(yarn.mapred), "streaming", "-D", "mapreduce.job.reduces=0", "-mapper", "cat"]
    command += ["-input", "/tmp/tasks", "-inputformat", f"{library}.NLineInputFormat"]
    command += ["-output", "/tmp/unused", "-outputformat", f"{library}.NullOutputFormat"]
    return Contender("empty Streaming job", command, env=yarn.environment)


def run(bench: Bench) -> None:
    server, rows = bench.postgres, max(bench.rows(ROWS), 100_000)
    command = [LADLE, "import", *server.login, "--table", bench.table(server, "lineitem", rows)]
    command += ["-m", str(WORKERS), "--as-parquetfile", "--target-dir", "/tmp/rows"]
    command += ["--delete-target-dir", "--validate"]
    (bench.folder / "yarn").mkdir()
    with Cluster(bench.folder / "yarn-hdfs") as hdfs, Yarn(bench.folder / "yarn", hdfs) as yarn:
        threads = Contender("--engine threads", command, env=yarn.environment)
        remote = Contender("--engine yarn", [*command, "--engine", "yarn"], env=yarn.environment)
        empty = empty_job(yarn)
        bench.time(remote)  # warms the daemons, and ships the bundle
        results = bench.compare(f"{rows:,} rows to Parquet", [threads, empty, remote], turns=2)
    bound = results[empty.name].wall + THREADS_FACTOR * results[threads.name].wall
    print(f"  bound {bound:.2f} s; YARN takes {results[remote.name].wall / bound:.2f} of it")
    print(f"  {rows / results[threads.name].cpu:,.0f} rows a second for each of Ladle's cores")
