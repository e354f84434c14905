"""Loads that are killed, or lose the metastore, at each of their calls to it."""

import itertools
import select
import socket
import threading
from urllib.parse import urlsplit

import pytest
from hive_cases import create_people, day, into_hive, rows


class Relay:
    """Passes a client's bytes to the real metastore and back, and strikes at the given moment.

    Moment 2n is just before call n arrives; 2n + 1, just before its reply does.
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
            with client, socket.create_connection(("localhost", self.port)) as server:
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
                if self.left == -1:
                    self.strike()
                    return
            (server if sender is client else client).sendall(data)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.thread.join()
        self.listener.close()


def run_struck(ladle, hive, arguments, moment, kill):
    """The exit status, or None if the run ended before that moment."""
    started = []
    relay = Relay(
        hive.uri, moment, lambda: (started[0].kill(), started[0].wait()) if kill else None
    )
    try:
        started.append(
            ladle.start(arguments[0], "-D", f"hive.metastore.uris={relay.uri}", *arguments[1:])
        )
        started[0].communicate(timeout=120)
    finally:
        relay.close()
    return started[0].returncode if relay.left < 0 else None


def ids(hive, table="people"):
    return [int(number) for (number,) in rows(hive, f"select id from {table}")]


# The first calls only look.
FIRST_MOMENT = 8


@pytest.mark.parametrize(
    ("partition", "kill"),
    [(day("1"), True), ([], True), (day("1"), False)],
    ids=["killed", "table", "cut"],
)
def test_an_overwrite_shows_old_rows_or_new_ones(ladle, sqlite, hive, partition, kill):
    create_people(sqlite)
    load = into_hive(sqlite, hive, "--as-orcfile", "--hive-overwrite", "-m", 2, *partition)
    entry = "people partition (day='1')" if partition else "people"
    ladle(*load, "--where", "id < 3")
    stand_ins = 0
    for moment in itertools.count(FIRST_MOMENT):
        status = run_struck(ladle, hive, load, moment, kill)
        if status is None:
            break
        found, details = ids(hive), hive.details(entry)
        assert found in ([[1, 2], [1, 2, 3]] if kill else [[1, 2]]), moment
        assert details.get("numRows", str(len(found))) == str(len(found))
        stand_ins += ".ladle/" in details["Location"]
        ladle(*load, "--where", "id < 3")
    assert ids(hive) == [1, 2, 3]
    assert stand_ins >= 2 if kill else stand_ins == 0
    assert ".ladle/" not in hive.details(entry)["Location"]
    assert hive.cluster.dfs("-find", hive.folder(""), "-name", ".*") == ""


@pytest.mark.parametrize("kill", [True, False])
def test_a_day_that_is_run_again_is_not_doubled(ladle, sqlite, hive, kill):
    create_people(sqlite)
    hive.sql("create table people (id int, name string) partitioned by (day int)")
    for moment in itertools.count(FIRST_MOMENT):
        load = into_hive(sqlite, hive, "-m", 2, *day(moment))
        partition = f"people where day = {moment}"
        if run_struck(ladle, hive, load, moment, kill) is None:
            break
        assert ids(hive, partition) in ([[], [1, 2, 3]] if kill else [[]])
        ladle(*load)
        assert ids(hive, partition) == [1, 2, 3]
        assert hive.details(f"people partition (day={moment})")["numRows"] == "3"
    assert moment > FIRST_MOMENT + 4
