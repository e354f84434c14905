"""Loads that are killed, or lose the metastore, at each of their calls to it."""

import contextlib
import itertools
import select
import signal
import socket
import threading
from urllib.parse import urlsplit

import pytest
from hive_cases import create_people, day, into_hive, rows


class Relay:
    """Passes a client's bytes to the real metastore and back, and strikes at the given moment.

    Moment 2n is just before call n arrives; 2n + 1, just before its reply does. If `strike`
    returns true, the connection ends there.
    """

    def __init__(self, uri, moment, strike):
        self.port, self.left, self.strike = urlsplit(uri).port, moment, strike
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"thrift://127.0.0.1:{self.listener.getsockname()[1]}"
        self.thread = threading.Thread(target=self._serve)
        self.thread.start()

    def _serve(self):
        while True:
            try:
                client, _ = self.listener.accept()
            except OSError:
                return
            server = socket.create_connection(("localhost", self.port))
            with client, server, contextlib.suppress(ConnectionError):
                self._pass(client, server)

    def _pass(self, client, server):
        last = server
        while True:
            sender = select.select([client, server], [], [])[0][0]
            data = sender.recv(1 << 20)
            if not data:
                return
            if sender is not last:
                last = sender
                self.left -= 1
                if self.left == -1 and self.strike():
                    return
            (server if sender is client else client).sendall(data)

    def close(self):
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()


def run_struck(ladle, hive, arguments, moment, blow):
    """The exit status, or None if the run ended before that moment.

    The blow is a signal, or the loss of the connection ("cut") or of the metastore ("gone").
    """
    started = []

    def strike():
        if blow == "gone":
            relay.listener.shutdown(socket.SHUT_RDWR)
        elif blow != "cut":
            started[0].send_signal(signal.Signals[blow])
        return blow != "SIGTERM"

    relay = Relay(hive.uri, moment, strike)
    try:
        uris = f"hive.metastore.uris={relay.uri}"
        started.append(ladle.start(arguments[0], "-D", uris, *arguments[1:]))
        print(moment, started[0].communicate(timeout=120)[1])
    finally:
        relay.close()
    return started[0].returncode if relay.left < 0 else None


def ids(hive, table="people"):
    return [int(number) for (number,) in rows(hive, f"select id from {table}")]


# The calls before this one only look.
FIRST_MOMENT = 10


@pytest.mark.parametrize(
    ("blow", "partition"),
    [
        ("SIGKILL", day("1")),
        ("SIGKILL", []),
        ("SIGTERM", day("1")),
        ("cut", day("1")),
        ("gone", day("1")),
    ],
    ids=["killed", "table", "interrupted", "cut", "gone"],
)
def test_an_overwrite_shows_old_rows_or_new_ones(ladle, sqlite, hive, blow, partition):
    create_people(sqlite)
    load = into_hive(sqlite, hive, "--as-orcfile", "--hive-overwrite", "-m", 2, *partition)
    entry = "people partition (day='1')" if partition else "people"
    old, new = [1, 2], [1, 2, 3]
    ladle(*load, "--where", "id < 3")
    stand_ins = 0
    for moment in itertools.count(FIRST_MOMENT, 1 if blow == "SIGKILL" and partition else 2):
        status = run_struck(ladle, hive, load, moment + (blow == "cut"), blow)
        if status is None:
            break
        found, details = ids(hive), hive.details(entry)
        assert found in ([old, new] if blow in ("SIGKILL", "gone") else [old if status else new]), (
            moment
        )
        assert details.get("numRows", str(len(found))) == str(len(found))
        stand_ins += ".ladle/" in details["Location"]
        ladle(*load, "--where", "id < 3")
    assert ids(hive) == new
    assert stand_ins >= 2 if blow in ("SIGKILL", "gone") else stand_ins == 0
    assert ".ladle/" not in hive.details(entry)["Location"]
    assert hive.cluster.dfs("-find", hive.folder(""), "-name", ".*") == ""


@pytest.mark.parametrize("blow", ["SIGKILL", "cut"])
def test_a_day_that_is_run_again_is_not_doubled(ladle, sqlite, hive, blow):
    create_people(sqlite)
    hive.sql("create table people (id int, name string) partitioned by (day int)")
    for moment in itertools.count(FIRST_MOMENT):
        load = into_hive(sqlite, hive, "-m", 2, *day(moment))
        partition = f"people where day = {moment}"
        if run_struck(ladle, hive, load, moment, blow) is None:
            break
        assert ids(hive, partition) in ([[], [1, 2, 3]] if blow == "SIGKILL" else [[]])
        ladle(*load)
        assert ids(hive, partition) == [1, 2, 3]
        assert hive.details(f"people partition (day={moment})")["numRows"] == "3"
    assert moment >= FIRST_MOMENT + 4
