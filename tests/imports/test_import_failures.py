"""Whatever goes wrong gives one clear message, and leaves the target as it was."""

import resource
import signal
import time
from pathlib import Path

import pytest

from support.importing import PROTOCOLS, SERVERS, command, fill, imported, refused, report
from support.program import lines, wait_until
from support.proxy import Relay
from support.servers import free_port

NO_RETRIES = "-Dladle.db.retries=0"


@SERVERS
def test_a_wrong_password_is_not_repeated(ladle, db):
    message = ladle.fails(
        "import", *db.login[:4], "--password", "hunter2", "--table", "t", "--verbose"
    )
    assert "check --username and the password" in message and "hunter2" not in message


@pytest.mark.parametrize("scheme", ["mysql", "postgresql"])
def test_a_wrong_port(ladle, scheme):
    url = f"jdbc:{scheme}://u:hunter2@127.0.0.1:{free_port()}/shop?password=hunter2"
    message = ladle.fails("list-tables", "--connect", url)
    assert "check the host and the port" in message and "hunter2" not in message
    assert "Connection refused" in message and "again" not in message


@PROTOCOLS
def test_other_mistakes_in_the_login_say_what_to_do(ladle, db):
    assert "add -P or --password-file" in ladle.fails("list-tables", *db.login[:4])
    assert "list-databases" in ladle.fails("list-tables", "--connect", db.url + "x", *db.login[2:])
    other = "postgresql" if db.scheme == "mysql" else "mysql"
    url = (
        db.url.replace(db.scheme, other) + "?connectTimeout=" + ("9" if other != "mysql" else "200")
    )
    assert "the port in --connect" in ladle.fails("list-tables", "--connect", url, *db.login[2:])


def test_a_missing_table_or_column(ladle, db):
    db.sql("create table t (amount int)")
    assert "has no table nope" in refused(ladle, db, "--table", "nope")
    db.sql("create table orders (id int)")
    assert "did you mean orders?" in refused(ladle, db, "--table", "ordres")
    assert "--where" in refused(ladle, db, "--where", "amount >")
    assert "did you mean amount?" in refused(ladle, db, "--columns", "amuont")
    assert report(ladle)["status"] == "failed" and "has no column" in report(ladle)["error"]


def test_a_full_disk(ladle, sqlite):
    fill(sqlite, 100_000, "n, n")
    old = imported(ladle, sqlite, "--where", "id = 1")

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    assert "cannot write" in refused(ladle, sqlite, preexec_fn=limit)
    assert lines(ladle.folder / "out") == old


@SERVERS
@pytest.mark.parametrize("mappers", [1, 2])
def test_a_lost_connection_is_not_the_end_of_the_rows(ladle, db, mappers):
    fill(db, 120_000, "n, n")
    with Relay(db, 700_000, "cut") as relay:
        message = ladle.fails("import", NO_RETRIES, *relay.login(), "--table", "t", "-m", mappers)
    assert "reading t: " in message and "connection" in message.lower()
    assert message.count("error:") == 1 and not list(ladle.folder.iterdir())


@PROTOCOLS
def test_socket_timeout(ladle, db):
    fill(db, 120_000, "n, n")
    timeout = "?socketTimeout=" + ("1000" if db.scheme == "mysql" else "1")
    with Relay(db, 700_000, "stall") as relay:
        message = ladle.fails("import", *relay.login(timeout), "--table", "t", "-m", 1)
    assert "the server sent nothing for" in message


@PROTOCOLS
def test_an_error_in_the_middle_of_the_rows(ladle, db):
    fill(db, 20_000, "n, n")
    query = "select id, (select v from t s where s.id in (t.id, 1) and t.id > 19000) as v from t"
    assert "more than" in refused(ladle, db, "--query", query)


@PROTOCOLS
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_the_servers_query_and_the_password_is_wiped(ladle, db, ending):
    if db.scheme == "mysql":
        query, running = (
            "select sleep(600) as s",
            "information_schema.processlist where state = 'User sleep'",
        )
    else:
        query, running = (
            "select pg_sleep(600) as s",
            "pg_stat_activity where wait_event = 'PgSleep'",
        )
    with ladle.start(*command(db, "--query", query)) as process:
        wait_until(lambda: db.sql(f"select count(*) from {running}") == "1\n")
        assert db.password not in Path(f"/proc/{process.pid}/cmdline").read_text()
        process.send_signal(ending)
        assert "interrupted" in process.communicate()[1] and process.returncode == 1
    wait_until(lambda: db.sql(f"select count(*) from {running}") == "0\n")
    assert [path.name for path in ladle.folder.iterdir()] == ["report.json"]


@PROTOCOLS
def test_too_few_connections_allowed(ladle, db):
    fill(db, 300_000, "n, n")
    if db.scheme == "mysql":
        db._admin(
            "create or replace user few identified by 'x' with max_user_connections 2;"
            "grant select on shop.* to few"
        )
    else:
        db._admin("drop role if exists few; create role few login password 'x' connection limit 2")
        db.sql("grant select on t to few")
    done = ladle("import", *db.login[:2], "--username=few", "--password=x", "--table", "t")
    assert "the server allows only" in done.stderr
    assert len(set(lines(ladle.folder / "t"))) == 300_000


@SERVERS
def test_imports_run_read_only(ladle, db):
    fill(db, 3, "n, n")
    if db.scheme == "mysql":
        db.sql(
            "delimiter //\ncreate function f() returns int deterministic "
            "begin delete from t; return 1; end//"
        )
    else:
        db.sql("create function f() returns int language sql as 'delete from t; select 1'")
    assert "only" in refused(ladle, db, "--query", "select f() as v").lower()
    refused(ladle, db, "--boundary-query", "select f(), 3")
    escape = "select 1, 3; commit; set session transaction read write; delete from t"
    assert "more than one statement" in refused(ladle, db, "--boundary-query", escape)
    assert db.sql("select count(*) from t") == "3\n"


def test_names_are_data(ladle, db):
    quote = "`" if db.scheme == "mysql" else '"'
    table, column = "a'b\"c`; drop table t --", "%s é\\'\"`"
    quoted = [quote + name.replace(quote, quote * 2) + quote for name in (table, column)]
    db.sql("create table t (id int); create table {} ({} int primary key)".format(*quoted))
    db.sql(f"insert into {quoted[0]} values (1), (9)")
    assert imported(ladle, db, "--table", table) == ["1", "9"]
    assert db.sql("select count(*) from t") == "0\n"


def test_a_tables_name_is_no_path(ladle, sqlite):
    sqlite.sql('create table "../up" (id int)')
    message = ladle.fails("import-all-tables", *sqlite.login, "--warehouse-dir", "all")
    assert "cannot be the name of a folder" in message and not list(ladle.folder.iterdir())


@PROTOCOLS
def test_alter_table_during_an_import_waits_for_it(ladle, db):
    fill(db, 120_000, "n, n")
    with ladle.start(*command(db, "-m", 2, "--max-rate", "2MB")) as process:
        wait_until(lambda: len(list(ladle.folder.rglob("part-m-*"))) == 2)
        db.sql("alter table t drop column v")
        assert "Retrieved 120000 records." in process.communicate()[1]
    assert lines(ladle.folder / "out") == sorted(f"{n},{n}" for n in range(1, 120_001))


def test_a_slow_reader_does_not_make_the_server_give_up(ladle, mariadb):
    mariadb._admin("set global net_write_timeout = 1")
    try:
        query = "select repeat('x', 1000000) as v from seq_1_to_40"
        with ladle.start(*command(mariadb, "--query", query, "--max-rate", 1)) as process:
            time.sleep(3)
            assert (
                mariadb.sql(
                    "select count(*) from information_schema.processlist "
                    "where info like 'select repeat%'"
                )
                == "1\n"
            )
            process.terminate()
            assert "interrupted" in process.communicate()[1]
    finally:
        mariadb._admin("set global net_write_timeout = default")


def test_a_condition_cannot_escape_its_range(ladle, sqlite):
    fill(sqlite, 3, "n, n")
    assert "closes a parenthesis" in refused(ladle, sqlite, "--where", "id = 1) or (1 = 1")
