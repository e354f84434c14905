"""Bytes in and out, by both protocols, with Hadoop's own client as the judge."""

import random

import pytest

from support.hadoop import NAMESERVICE
from support.hdfs_copies import MIB, Copier, noise
from support.servers import free_port

SMALL_BLOCKS = {"dfs.blocksize": "1m"}


@pytest.fixture(params=["hdfs", "webhdfs"])
def root(request):
    return f"{request.param}://{NAMESERVICE}"


@pytest.mark.parametrize("length", [0, 1, 512, MIB // 2, MIB, MIB + 1, 7 * MIB + 123])
def test_hadoop_reads_what_was_written(hadoop, etl, hdfs_folder, root, length):
    path, content = f"{hdfs_folder}/file", noise(length)
    etl.put(root + path, content, SMALL_BLOCKS)
    assert hadoop.read(path) == content
    assert len(hadoop.call("replicas", path)) == -(-length // MIB)
    assert hadoop.dfs("-stat", "%r %o %u", path).split() == ["3", str(MIB), "etl"]
    assert "is HEALTHY" in hadoop.tool("fsck", path)
    assert etl.get(root + path) == content


@pytest.mark.parametrize(
    "settings",
    [
        {"dfs.checksum.type": "CRC32C", "dfs.bytes-per-checksum": 512},
        {"dfs.checksum.type": "CRC32", "dfs.bytes-per-checksum": 4096},
        {"dfs.checksum.type": "CRC32C", "dfs.client-write-packet-size": 1000},
    ],
)
def test_checksums_are_those_of_hadoop(hadoop, etl, hdfs_folder, settings):
    content, settings = noise(MIB + 777), settings | SMALL_BLOCKS
    options = [f"-D{name}={value}" for name, value in settings.items()]
    hadoop.write(f"{hdfs_folder}/theirs", content, *options)
    etl.put(f"{hdfs_folder}/ours", content, settings)
    sums = [row.split()[1:] for row in hadoop.dfs("-checksum", f"{hdfs_folder}/*").splitlines()]
    assert len(sums) == 2 and sums[0] == sums[1]
    assert etl.get(f"{hdfs_folder}/theirs") == content


def test_ranges_across_many_blocks(hadoop, etl, hdfs_folder, root):
    path, content, chance = f"{hdfs_folder}/file", noise(3 * MIB + 5), random.Random(2)
    hadoop.write(path, content, "-Ddfs.blocksize=128k", "-Ddfs.replication=1")
    ranges = [(0, 1), (1, 511), (512, 300_000), (len(content) - 1, 1), (131_071, 2)]
    ranges += [(chance.randrange(2 * MIB), chance.randrange(MIB)) for _ in range(12)]
    got = etl.get(root + path, {"dfs.blocksize": "16k"}, ranges)
    assert got == b"".join(content[start : start + length] for start, length in ranges)


@pytest.mark.parametrize("name", ["a b+c", "50%25 &x=1;y", "größe-😀", "q?#[1]"])
def test_odd_names(hadoop, etl, hdfs_folder, root, name):
    etl.put(f"{root}{hdfs_folder}/{name}", b"content")
    assert hadoop.names(hdfs_folder) == [name]
    assert etl.get(f"{root}{hdfs_folder}/{name}") == b"content"


@pytest.mark.parametrize(
    "umask, mode", [("022", "-rw-r--r--"), ("007", "-rw-rw----"), ("u=rwx,g=rx,o=", "-rw-r-----")]
)
def test_umask_and_replication(hadoop, etl, hdfs_folder, root, umask, mode):
    settings = {"fs.permissions.umask-mode": umask, "dfs.replication": 2}
    etl.put(f"{root}{hdfs_folder}/file", b"x", settings)
    assert hadoop.dfs("-ls", f"{hdfs_folder}/file").split()[:2] == [mode, "2"]


def test_address_needs_no_configuration(hadoop, etl, hdfs_folder):
    bare = Copier({"HADOOP_USER_NAME": "etl"})
    ports = hadoop.namenodes[hadoop.active]
    bare.put(f"hdfs://localhost:{ports['rpc']}{hdfs_folder}/file", b"content")
    assert bare.get(f"webhdfs://localhost:{ports['http']}{hdfs_folder}/file") == b"content"
    standby = hadoop.namenodes[1 - hadoop.active]["rpc"]
    assert "on standby" in bare.get_fails(f"hdfs://localhost:{standby}{hdfs_folder}/file")


def test_proxy_user(hadoop, etl, hdfs_folder, root):
    etl.but(HADOOP_USER_NAME="hdfs", HADOOP_PROXY_USER="etl").put(f"{root}{hdfs_folder}/f", b"x")
    assert hadoop.dfs("-stat", "%u", f"{hdfs_folder}/f").strip() == "etl"


def test_refusals_in_plain_words(hadoop, etl, hdfs_folder, root):
    folder = root + hdfs_folder
    etl.put(f"{folder}/file", b"first")
    assert "already exists" in etl.put_fails(f"{folder}/file")
    assert "xist" in etl.put_fails(f"{folder}/missing/file")
    assert "not exist" in etl.get_fails(f"{folder}/missing")
    log = etl.but(HADOOP_USER_NAME="guest").put_fails(f"{folder}/other")
    assert "Permission denied: user=guest" in log and "\tat " not in log
    assert hadoop.names(hdfs_folder) == ["file"] and etl.get(f"{folder}/file") == b"first"


def test_quotas(hadoop, etl, hdfs_folder, root):
    hadoop.tool("dfsadmin", "-setSpaceQuota", "1m", hdfs_folder)
    assert "the space quota is used up" in etl.put_fails(f"{root}{hdfs_folder}/one")
    hadoop.tool("dfsadmin", "-setQuota", "1", hdfs_folder)
    assert "quota of files and folders" in etl.put_fails(f"{root}{hdfs_folder}/two")


def test_safe_mode(hadoop, etl, hdfs_folder, root):
    hadoop.tool("dfsadmin", "-safemode", "enter")
    try:
        assert "read-only, in safe mode" in etl.put_fails(f"{root}{hdfs_folder}/file")
    finally:
        hadoop.tool("dfsadmin", "-safemode", "leave")


def test_open_file_is_not_read_short(etl, hdfs_folder, root):
    path = f"{hdfs_folder}/file"
    with etl.writing(path) as writer:
        writer.send(noise(6 * MIB))  # more than a window, so some of it has been acknowledged
        assert "still open for writing" in etl.get_fails(root + path)
        writer.finish()


def test_file_replaced_while_read(hadoop, etl, hdfs_folder, root):
    path, settings = f"{hdfs_folder}/file", {"dfs.blocksize": "128k", "dfs.replication": 1}
    etl.put(path, noise(4 * MIB), settings)
    with etl.reading(root + path, settings) as reader:
        reader.receive(1)
        hadoop.dfs("-mv", path, f"{path}.old")
        etl.put(path, noise(4 * MIB, seed=2), settings)
        assert "changed while it was read" in reader.finish(status=1)


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"dfs.blocksize": "1000001"}, "multiple of dfs.bytes-per-checksum"),
        ({"dfs.replication": "0"}, "dfs.replication is 0"),
        ({"fs.permissions.umask-mode": "999"}, "fs.permissions.umask-mode"),
        ({"hadoop.rpc.protection": "secrecy"}, "'secrecy' is not"),
        ({f"dfs.ha.namenodes.{NAMESERVICE}": "nn3"}, f"{NAMESERVICE}.nn3 is not set"),
    ],
)
def test_bad_settings(etl, hdfs_folder, settings, words):
    assert words in etl.put_fails(f"{hdfs_folder}/file", settings=settings)


def test_wrong_address(hadoop, etl):
    assert "Connection refused" in etl.get_fails(f"hdfs://127.0.0.1:{free_port()}/file")
    web = hadoop.namenodes[0]["http"]
    assert "check the NameNode's address" in etl.get_fails(f"hdfs://localhost:{web}/file")


def test_erasure_coded_folder(hadoop, etl, hdfs_folder):
    hadoop.tool("ec", "-enablePolicy", "-policy", "XOR-2-1-1024k")
    hadoop.tool("ec", "-setPolicy", "-path", hdfs_folder, "-policy", "XOR-2-1-1024k")
    path, content = f"{hdfs_folder}/file", noise(5 * MIB + 9)
    etl.put(path, content)
    assert "XOR-2-1" in hadoop.tool("ec", "-getPolicy", "-path", path)
    assert hadoop.read(path) == content and "is HEALTHY" in hadoop.tool("fsck", path)
    ports = hadoop.namenodes[hadoop.active]
    assert etl.get(path) == etl.get(f"hdfs://localhost:{ports['rpc']}{path}") == content
    assert "already exists" in etl.put_fails(path)


def test_encryption_zone_without_https(hadoop, etl, hdfs_folder):
    hadoop.tool("crypto", "-createZone", "-keyName", "zone", "-path", hdfs_folder)
    path, content = f"{hdfs_folder}/file", b"a secret " * 100
    assert "in an encryption zone" in etl.put_fails(path, content)
    assert "file" not in hadoop.names(hdfs_folder)
    etl.put(f"webhdfs://{NAMESERVICE}{path}", content)
    assert hadoop.read(path) == etl.get(f"webhdfs://{NAMESERVICE}{path}") == content
    assert b"secret" not in hadoop.read(f"/.reserved/raw{path}")
    assert "in an encryption zone" in etl.get_fails(path)
    assert "bypasses" in etl.but(HADOOP_USER_NAME="hdfs").get_fails(f"/.reserved/raw{path}")
