"""Clusters that are set up otherwise, and gateways in front of them."""

import http.client
import socket
import threading
from contextlib import suppress

import pytest

from support.hadoop import Cluster
from support.hdfs_copies import MIB, Copier, noise
from support.s3 import Message, StandIn

PARTS = ["_SUCCESS", "part-m-00000", "part-m-00001"]


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    """One NameNode that closes files early and, like a router, does not know a repeated call."""
    settings = {
        "dfs.namenode.enable.retrycache": "false",
        "dfs.namenode.file.close.num-committed-allowed": 1,
        "dfs.blockreport.incremental.intervalMsec": 1000,
        "dfs.namenode.safemode.extension.testing": 4000,
    }
    with Cluster(tmp_path_factory.mktemp("lone"), datanodes=2, settings=settings) as cluster:
        yield cluster


@pytest.fixture
def copier(lone, ladle):
    ladle.env |= lone.environment
    return Copier(ladle.env)


def test_a_file_that_was_closed_before_its_last_block_was_reported(copier):
    for name in "abc":
        copier.put(f"/tmp/{name}", b"rows")
        assert copier.get(f"/tmp/{name}") == b"rows"


def test_a_file_that_is_open_between_two_blocks(lone, copier):
    lone.write("/tmp/open", noise(1024), "-Ddfs.blocksize=1024")
    copier.get("/tmp/open")
    lone.call("open-to-append", "/tmp/open")
    assert "still open for writing" in copier.get_fails("/tmp/open")


def lose_the_reply_to_rename(listener, port, lost):
    """Relays calls, but hangs up instead of passing on the reply to the first rename."""

    def pass_up(near, far):
        with suppress(OSError):
            while chunk := near.recv(65536):
                if b"rename2" in chunk and not lost:
                    lost.append(far)
                far.sendall(chunk)
            far.shutdown(socket.SHUT_RDWR)

    def relay(near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", port)) as far:
            threading.Thread(target=pass_up, args=(near, far), daemon=True).start()
            while (chunk := far.recv(65536)) and far not in lost:
                near.sendall(chunk)
            near.shutdown(socket.SHUT_RDWR)

    with suppress(OSError):
        while True:
            threading.Thread(target=relay, args=(listener.accept()[0],), daemon=True).start()


def test_a_lost_reply_to_rename_without_a_retry_cache(lone, copier, ladle, import_four):
    lost = []
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = (listener, lone.namenodes[0]["rpc"], lost)
        threading.Thread(target=lose_the_reply_to_rename, args=arguments, daemon=True).start()
        target = f"hdfs://127.0.0.1:{listener.getsockname()[1]}/tmp/out"
        ladle(*import_four, target, "-Dipc.client.connect.retry.interval=10")
    assert lost and lone.names("/tmp/out") == PARTS


def test_a_write_waits_for_a_restarted_namenode_to_leave_safe_mode(lone, copier):
    content = noise(3 * MIB)
    lone.write("/tmp/counted", b"a block to wait for")
    with copier.writing("/tmp/long", {"dfs.blocksize": "2m"}) as writer:
        writer.send(content[:MIB])
        writer.pipeline()
        lone.call("restart-namenode")
        assert "in safe mode" in writer.finish(content[MIB:])
    assert copier.get("/tmp/long") == content


def forward(hadoop, request):
    link = http.client.HTTPConnection("localhost", hadoop.namenodes[hadoop.active]["http"])
    link.request(request.method, request.target, request.body, request.headers)
    with link.getresponse() as reply:
        headers = {name.lower(): value for name, value in reply.getheaders()}
        return Message(reply.status, headers, reply.read())


@pytest.fixture
def through(ladle, etl, import_four, hdfs_folder):
    """Runs an import to `out` through a gateway."""

    def run(answer, how=ladle):
        with StandIn(answer) as gateway:
            target = f"webhdfs://127.0.0.1:{gateway.server_port}{hdfs_folder}/out"
            return how(*import_four, target, "-Dipc.client.connect.retry.interval=10")

    return run


@pytest.mark.parametrize("instead", [None, Message(504, {})], ids=["hang-up", "504"])
def test_a_lost_reply_to_rename_over_http(hadoop, through, hdfs_folder, instead):
    renames = []

    def answer(request):
        reply = forward(hadoop, request)
        if "op=RENAME" not in request.target:
            return reply
        renames.append(request)
        return instead if len(renames) == 1 else reply

    through(answer)
    assert len(renames) == 2 and hadoop.names(f"{hdfs_folder}/out") == PARTS


def as_httpfs(hadoop, request):
    """HttpFS knows no options for a rename, and tells of a failure only by `false`."""
    request.target = request.target.replace("&renameoptions=NONE", "")
    return forward(hadoop, request)


def test_renames_without_options(hadoop, through, hdfs_folder):
    through(lambda request: as_httpfs(hadoop, request))
    assert hadoop.names(f"{hdfs_folder}/out") == PARTS


@pytest.mark.parametrize(("obstacle", "moment"), [("-touchz", "RENAME"), ("-mkdir", "_SUCCESS")])
def test_a_rename_without_options_finds_its_way_barred(
    hadoop, ladle, through, hdfs_folder, obstacle, moment
):
    target = f"{hdfs_folder}/out"

    def answer(request):
        if moment in request.target and "out" not in hadoop.names(hdfs_folder):
            hadoop.dfs(obstacle, target)
            hadoop.dfs("-chown", "etl", target)
        return as_httpfs(hadoop, request)

    assert "exists" in through(answer, ladle.fails)
    assert "part-" not in hadoop.dfs("-ls", "-R", hdfs_folder)
