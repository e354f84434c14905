"""Servers that fail at a chosen moment."""

import re
import signal
import socket
import time

import pytest

from support.hadoop import NAMESERVICE, TOOLS, Cluster
from support.hdfs_copies import MIB, Copier, noise
from support.places import FILL_BIG

CONTENT = noise(10 * MIB + 17)
BLOCKS = {"dfs.blocksize": "8m"}


@pytest.fixture
def stop(hadoop):
    yield lambda port: hadoop.call("stop-datanode", port)
    hadoop.call("restart-datanodes")


def assert_whole(hadoop, path, content=CONTENT):
    assert hadoop.read(path) == content
    assert "is HEALTHY" in hadoop.tool("fsck", path)


@pytest.mark.parametrize("position", [0, 1, 2])
def test_datanode_dies_during_a_write(hadoop, etl, hdfs_folder, stop, position):
    path = f"{hdfs_folder}/file"
    with etl.writing(path, BLOCKS) as writer:
        writer.send(CONTENT[: 3 * MIB])
        victim = writer.pipeline()[position]
        stop(victim)
        log = writer.finish(CONTENT[3 * MIB :])
    assert f"without DataNode 127.0.0.1:{victim}" in log
    assert_whole(hadoop, path)


def test_datanode_dies_before_the_block_is_closed(hadoop, etl, hdfs_folder, stop):
    path = f"{hdfs_folder}/file"
    with etl.writing(path) as writer:
        writer.send(CONTENT[:MIB])  # whole packets, so that only the closing one is left
        stop(writer.pipeline()[1])
        assert "without DataNode" in writer.finish()
    assert_whole(hadoop, path, CONTENT[:MIB])


def test_lost_datanodes_are_replaced(hadoop, etl, hdfs_folder, stop):
    path = f"{hdfs_folder}/file"
    with etl.writing(path) as writer:
        writer.send(CONTENT[: 3 * MIB])
        first = writer.pipeline()
        stop(first[0])
        stop(first[2])
        writer.send(CONTENT[3 * MIB :])
        log = writer.finish()
    last = re.findall(r" goes to .*", log)[-1]  # the two deaths may be noticed one by one
    newcomers = set(map(int, re.findall(r":(\d+)", last))) - set(first)
    assert len(newcomers) == 1, log
    stop(first[1])  # the newcomer alone must now have all of it
    assert etl.get(path) == CONTENT


def test_dead_datanode_is_avoided(hadoop, etl, hdfs_folder, stop):
    etl.put(f"{hdfs_folder}/old", CONTENT, {"dfs.blocksize": "512k"})
    stop(hadoop.call("replicas", f"{hdfs_folder}/old")[0][1][0])
    etl.put(f"{hdfs_folder}/new", CONTENT, {"dfs.blocksize": "512k"})
    assert etl.log.count("choosing other DataNodes") == 1
    assert etl.get(f"{hdfs_folder}/old") == etl.get(f"{hdfs_folder}/new") == CONTENT
    assert "is HEALTHY" in hadoop.tool("fsck", hdfs_folder)


def test_only_replica_dies(hadoop, etl, hdfs_folder, stop):
    with etl.writing(f"{hdfs_folder}/file", {"dfs.replication": 1}) as writer:
        writer.send(CONTENT[:MIB])
        stop(writer.pipeline()[0])
        assert "all DataNodes that held a block have failed" in writer.finish(b"x", status=1)


def test_datanodes_die_during_a_read(hadoop, etl, hdfs_folder, stop):
    path, content = f"{hdfs_folder}/file", noise(24 * MIB)
    etl.put(path, content)
    with etl.reading(path) as reader:
        start = reader.receive(MIB)
        for port in hadoop.call("replicas", path)[0][1][:2]:
            stop(port)
        reader.finish()
    assert start + reader.rest == content


def test_damaged_replicas(hadoop, etl, hdfs_folder):
    def write_and_damage(path, offsets):
        etl.put(path, CONTENT[:MIB], {"dfs.replication": 4})
        copies = (hadoop.folder / "data").rglob(hadoop.call("replicas", path)[0][0])
        for copy, offset in zip(copies, offsets, strict=True):
            with open(copy, "r+b") as block:
                block.seek(offset)
                block.write(b"damage")

    path = f"{hdfs_folder}/hopeless"
    write_and_damage(path, [5000] * 4)
    log = etl.get_fails(path, {"dfs.client.retry.window.base": 1})
    assert "no replica of block" in log and "checksum is wrong at byte 4608" in log
    assert "is CORRUPT" in hadoop.call("tool", TOOLS["fsck"], path)[1]  # so it was reported
    path = f"{hdfs_folder}/mosaic"  # only one replica has the start whole
    write_and_damage(path, [100, 200, 300, 900_000])
    assert etl.get(path, ranges=[(0, 800_000)]) == CONTENT[:800_000]


@pytest.mark.parametrize("crash", [False, True])
def test_fail_over_during_a_write(hadoop, etl, hdfs_folder, crash):
    path = f"{hdfs_folder}/file"
    with etl.writing(path, {"dfs.blocksize": "2m"}) as writer:
        writer.send(CONTENT[: 3 * MIB])
        hadoop.fail_over(crash=crash)
        writer.finish(CONTENT[3 * MIB :])
    assert_whole(hadoop, path)
    assert etl.get(f"webhdfs://{NAMESERVICE}{path}") == CONTENT


@pytest.fixture
def import_big(sqlite, etl):
    """Arguments that import 17 MB into one file, in two seconds. The target follows."""
    sqlite.sql(FILL_BIG)
    slowly = ["--max-rate", "8000", "--verbose"]
    return ["import", *sqlite.login, "--table", "big", "-m", "1", *slowly, "--target-dir"]


def first_datanode(process):
    """Waits until the part file is on its way, and returns the port that it goes to."""
    line = next(line for line in process.stderr if "part-m-00000 goes to" in line)
    return int(re.search(r"goes to .*?:(\d+)", line)[1])


@pytest.mark.parametrize(("scheme", "replicas"), [("webhdfs", 3), ("hdfs", 1)])
def test_an_import_that_loses_its_only_datanode_begins_again(
    hadoop, ladle, sqlite, import_big, hdfs_folder, stop, scheme, replicas
):
    target = f"{scheme}://{NAMESERVICE}{hdfs_folder}/out"
    with ladle.start(*import_big, target, f"-Ddfs.replication={replicas}") as process:
        port = first_datanode(process)
        while "part-m-00000" not in hadoop.dfs("-ls", "-R", hdfs_folder):
            assert process.poll() is None
        process.send_signal(signal.SIGSTOP)
        stop(port)
        process.send_signal(signal.SIGCONT)
        log = process.stderr.read()
    assert process.returncode == 0 and re.search("DataNodes? .*failed", log), log
    assert hadoop.names(hdfs_folder) == ["out"]
    expected = sqlite.sql("select id || ',' || s from big order by id")
    assert hadoop.read(f"{hdfs_folder}/out").decode() == expected


IMPATIENT = [
    "-Dipc.client.rpc-timeout.ms=500",
    "-Ddfs.client.socket-timeout=500",
    "-Ddfs.webhdfs.socket.read-timeout=500ms",
    "-Dipc.client.connect.max.retries=1",
    "-Dladle.db.retries=0",
]


@pytest.mark.parametrize(("scheme", "interrupts"), [("hdfs", True), ("webhdfs", False)])
def test_a_cluster_that_falls_silent(hadoop, ladle, import_big, hdfs_folder, scheme, interrupts):
    """The run ends by its time-outs, or at Ctrl-C long before them. The next one clears up."""
    port = hadoop.namenodes[hadoop.active]["rpc" if scheme == "hdfs" else "http"]
    command = [*import_big, f"{scheme}://localhost:{port}{hdfs_folder}/out"]
    with ladle.start(*command, *([] if interrupts else IMPATIENT)) as process:
        first_datanode(process)
        with hadoop.frozen():
            if interrupts:
                process.send_signal(signal.SIGINT)
            log = process.stderr.read()
    assert process.returncode == 1
    assert ("error: interrupted" if interrupts else "no answer for") in log
    assert "nothing was written" in log
    ladle(*command, "--where", "id = 1")
    assert hadoop.names(hdfs_folder) == ["out"]


def test_silent_namenode(ladle):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"hdfs://127.0.0.1:{silent.getsockname()[1]}/file"
        log = Copier(ladle.env).get_fails(url, {"ipc.client.rpc-timeout.ms": 200})
    assert "did not answer within 0.2 seconds" in log


def test_interrupt_while_waiting_for_a_namenode(ladle, sqlite):
    sqlite.sql("create table t (id integer primary key)")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"hdfs://127.0.0.1:{silent.getsockname()[1]}/t"
        command = ["import", *sqlite.login, "--table", "t", "--target-dir", url]
        with ladle.start(*command) as run, silent.accept()[0]:
            run.send_signal(signal.SIGINT)
            assert "interrupted" in run.communicate(timeout=60)[1]


def test_idle_writer_keeps_its_lease_and_pipeline(ladle, tmp_path):
    """On a cluster that is impatient, and that encrypts all transfers."""
    settings = {
        "dfs.client.socket-timeout": 4000,
        "dfs.block.access.token.enable": "true",
        "dfs.encrypt.data.transfer": "true",
    }
    with Cluster(tmp_path / "cluster", settings=settings) as cluster:
        cluster.call("lease-period", 3000, 4000)
        copier = Copier(ladle.env | cluster.environment)
        with copier.writing("/tmp/file", {"ipc.client.rpc-timeout.ms": 4000}) as writer:
            writer.send(CONTENT[:MIB])
            writer.pipeline()
            time.sleep(8)
            assert "warning" not in writer.finish(b"more")
        assert cluster.read("/tmp/file") == copier.get("/tmp/file") == CONTENT[:MIB] + b"more"
