"""No wait for a server behind ODBC lasts for ever, and a slow query is left alone."""

import signal
import socket

import pytest

from support import odbc
from support.importing import PROTOCOLS, fill, report
from support.program import lines
from support.proxy import Relay

ALERT = "-Dladle.db.check.interval=200ms"
TARGET = ["--target-dir", "out", "--report", "report.json", "-m", 1]
ROWS, WIDE_ROWS, FILLING = 120_000, 2000, "x" * 1000


def login_at(db, listener):
    port = listener.getsockname()[1]
    return [word.replace(f"Port={db.port};", f"Port={port};") for word in odbc.login(db)]


def freezing_in_mid_result(db):
    """Within the first fetch: psqlODBC 13 crashes if any link breaks in the rows of a later one."""
    fill(db, WIDE_ROWS, f"n, '{FILLING}'", "id int primary key, v text")
    return Relay(db, 700_000, "freeze")


def finish(process):
    try:
        return process.communicate(timeout=50)[1]
    finally:
        process.kill()


@PROTOCOLS
def test_a_frozen_server_ends_an_import(ladle, db):
    with freezing_in_mid_result(db) as relay:
        login = login_at(db, relay.listener)
        process = ladle.start("import", ALERT, "-Dladle.db.retries=0", *login, "--table=t", *TARGET)
        message = finish(process)
    assert process.returncode == 1 and "does not answer a second connection either" in message
    assert message.count("error:") == 1 and "nothing was written" in message
    assert [path.name for path in ladle.folder.iterdir()] == ["report.json"]


@PROTOCOLS
def test_an_import_begins_again_once_the_server_thaws(ladle, db):
    with freezing_in_mid_result(db) as relay:
        process = ladle.start("import", ALERT, *login_at(db, relay.listener), "--table=t", *TARGET)
        assert any("beginning again" in line for line in process.stderr)
        relay.then = "stall"
        message = finish(process)
    assert process.returncode == 0, message
    assert lines(ladle.folder / "out") == sorted(f"{n},{FILLING}" for n in range(1, WIDE_ROWS + 1))


@PROTOCOLS
def test_a_slow_query_is_left_alone(ladle, db):
    query = f"select {'sleep' if db.scheme == 'mysql' else 'pg_sleep'}(1.5) as s"
    done = ladle("import", ALERT, *odbc.login(db), "--query", query, *TARGET, "--verbose")
    assert done.stderr.count("still at work") >= 2 and report(ladle)["retries"] == 0


@PROTOCOLS
def test_a_signal_ends_a_wait_for_a_frozen_server(ladle, db):
    with freezing_in_mid_result(db) as relay:
        process = ladle.start("import", *login_at(db, relay.listener), "--table=t", *TARGET)
        assert relay.reached.wait(50)
        process.send_signal(signal.SIGINT)
        message = finish(process)
    assert process.returncode == 1 and "interrupted" in message
    assert [path.name for path in ladle.folder.iterdir()] == ["report.json"]


@PROTOCOLS
def test_a_signal_ends_a_login_that_gets_no_answer(ladle, db):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        process = ladle.start("list-tables", *login_at(db, listener))
        with listener.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert "interrupted" in finish(process) and process.returncode == 1


def test_a_signal_ends_a_login_of_freetds(ladle):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"jdbc:sqlserver://127.0.0.1:{listener.getsockname()[1]};odbc.Driver=FreeTDS"
        process = ladle.start("list-tables", "--connect", url, "--username=a", "--password=b")
        with listener.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert "interrupted" in finish(process) and process.returncode == 1


@PROTOCOLS
@pytest.mark.parametrize("ending", ["does not answer a second connection", "interrupted"])
def test_an_export_to_a_frozen_server(export, ladle, db, ending):
    db.sql("create table t (id int, n int)")
    export.write("".join(f"{n},{n}\n" for n in range(ROWS)))
    signalled = ending == "interrupted"
    with Relay(db) as whole:
        ladle(*export.arguments(*login_at(db, whole.listener)))
    db.sql("truncate table t")
    with Relay(db, then="freeze", after_round_trips=whole.round_trips * 3 // 4) as relay:
        patience = ["-Dladle.db.retries=0", *([] if signalled else [ALERT])]
        process = ladle.start(*export.arguments(*login_at(db, relay.listener), *patience))
        assert relay.reached.wait(50)
        if signalled:
            process.send_signal(signal.SIGTERM)
        message = finish(process)
    assert process.returncode == 1 and ending in message and "t is as it was" in message
    assert export.count() == 0
