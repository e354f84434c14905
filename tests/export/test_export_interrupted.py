"""An export that is stopped half way leaves the table as it was, and can run again."""

import signal

import pytest

from support import odbc
from support.program import wait_until

ROWS = 3000
MODES = {
    "insert": [],
    "upsert": ["--update-key", "id", "--update-mode", "allowinsert"],
    "staging": ["--staging-table", "stage", "--clear-staging-table"],
}
on_servers = pytest.mark.parametrize("db", ["mariadb", "postgres"], indirect=True)


def create_stalling_table(db):
    """The last row waits in a trigger until `gate` is opened. Returns a query for who waits."""
    db.sql("create table t (id int primary key, n int); create table stage (id int, n int)")
    if db.scheme == "postgresql":
        db.sql(
            "create sequence gate; create function stall() returns trigger language plpgsql as $$ "
            f"begin while new.id = {ROWS} and nextval('gate') < 1000000 loop "
            "perform pg_sleep(0.05); end loop; return new; end $$;"
            "create trigger stall before insert on t for each row execute function stall()"
        )
        return "select pid from pg_stat_activity where wait_event = 'PgSleep'"
    db.sql(
        "create sequence gate nocache;\ndelimiter //\n"
        "create trigger stall before insert on t for each row "
        f"while new.id = {ROWS} and nextval(gate) < 1000000 do do sleep(0.05); end while//"
    )
    return "select id from information_schema.processlist where state = 'User sleep'"


@on_servers
@pytest.mark.parametrize(
    ("mode", "driver"), [*((mode, "own") for mode in MODES), ("insert", "odbc")]
)
@pytest.mark.parametrize("mishap", ["SIGKILL", "SIGTERM", "lost connection"])
def test_stopped_on_the_server(export, ladle, db, mode, driver, mishap):
    login = db.login if driver == "own" else odbc.login(db)
    postgres = db.scheme == "postgresql"
    waiting = create_stalling_table(db)
    export.write("".join(f"{i},{i}\n" for i in range(1, ROWS + 1)))
    with ladle.start(*export.arguments(*login, *MODES[mode], "-Dladle.db.retries=0")) as process:
        try:
            session = wait_until(lambda: db.sql(waiting).strip())
            if mishap == "lost connection":
                db.sql(f"select pg_terminate_backend({session})" if postgres else f"kill {session}")
            else:
                process.send_signal(getattr(signal, mishap))
            message = process.communicate(timeout=60)[1]
            if mishap == "SIGTERM":
                wait_until(lambda: not db.sql(waiting))
        finally:
            process.kill()
            db.sql("select setval('gate', 1000000)" if postgres else "do setval(gate, 1000000)")
    if mishap != "SIGKILL":
        assert process.returncode != 0 and "t is as it was" in message
        assert export.count("stage") == 0
    wait_until(lambda: not db.sql(waiting))
    assert export.count() == 0
    if mishap == "SIGKILL" and mode == "staging":
        message = ladle.fails(*export.arguments("--staging-table", "stage"))
        assert "an export that was killed" in message and "add --clear-staging-table" in message
        assert (export.count(), export.count("stage")) == (0, ROWS)
    export(*MODES[mode])
    assert export.count("stage") == 0
    assert export.count() == ROWS


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_killed_while_writing_sqlite(export, ladle, db):
    db.sql(
        "create table t (id int, word text); create view forever as with recursive r(n) as "
        "(select 1 union all select n + 1 from r) select count(*) from r;"
        "create trigger stall before insert on t when new.id < 0 begin select * from forever; end"
    )
    size = db.path.stat().st_size
    export.write(f"1,{'x' * 1000}\n" * 40000 + "-1,last\n")
    with ladle.start(*export.arguments()) as process:
        try:
            wait_until(lambda: db.path.stat().st_size > size)
        finally:
            process.kill()
    assert export.count() == 0
