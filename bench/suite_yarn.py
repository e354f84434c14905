"""An import on YARN. The floor is an empty Streaming job, and then the import by threads."""

import shlex

import imports
import suite_hdfs
from databases import BASE
from formats import PARQUET
from harness import Bench, Trial
from results import Target
from support.yarn import Yarn
from timing import Contender

SERVERS = (BASE,)


def empty_job(yarn: Yarn, tasks: int) -> list[str]:
    yarn.hdfs.write("/tmp/tasks", b"task\n" * tasks)
    library = "org.apache.hadoop.mapred.lib"
    command = [str(yarn.mapred), "streaming", "-D", "mapreduce.job.reduces=0", "-mapper", "cat"]
    command += ["-input", "/tmp/tasks", "-inputformat", f"{library}.NLineInputFormat"]
    return command + ["-output", "/tmp/unused", "-outputformat", f"{library}.NullOutputFormat"]


def on_yarn(bench: Bench) -> Trial:
    job = imports.Import(bench, bench.table(BASE, "lineitem"), PARQUET)
    yarn = bench.service("YARN", lambda: Yarn(bench.new_folder(), suite_hdfs.cluster(bench)))
    threads = job.replacing("/tmp/rows")
    remote = [*threads, "--engine", "yarn"]
    both = f"{shlex.join(empty_job(yarn, job.connections))} && {shlex.join(threads)}"
    bench.run(remote, yarn.environment)  # warms the daemons, and ships the bundle
    return Trial(
        job.table.rows,
        Contender("Ladle", remote, job.check_report, env=yarn.environment),
        Contender("floor", ["sh", "-c", both], job.check_report, env=yarn.environment),
        Target(1),
    )


def run(bench: Bench) -> None:
    bench.row(f"{BASE}, lineitem to Parquet on YARN", on_yarn)
