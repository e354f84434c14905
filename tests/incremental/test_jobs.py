"""The job tool and its stores."""

import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest

from support.incremental import BY_ID, KEEP_PASSWORD, Job, add, bodies, create_events
from support.program import lines
from support.sessions import Session
from support.sqlite import SQLite
from support.turns import Turns

LIST_TABLES = ["list-tables", "--connect", "jdbc:sqlite:shop.db"]


def store_in(server):
    login = ["--meta-username", server.user, "--meta-password", server.password]
    return ["--meta-connect", server.url, *login]


@pytest.fixture(params=["own", "mariadb", "mysql", "postgres"])
def store(request):
    return [] if request.param == "own" else store_in(request.getfixturevalue(request.param))


def own_store(ladle):
    return Path(ladle.env["HOME"]) / ".ladle" / "jobs.db"


def test_the_life_of_a_job(ladle, sqlite, store):
    create_events(sqlite)
    sqlite.sql(add("a", "b", "c"))
    job = Job(ladle, sqlite, *BY_ID, "--last-value", "1", store=store)
    assert job.run() == ["b", "c"]
    assert "no such column" in ladle.fails(*job.command, "--where", "nope = 1")
    assert job.run() == ["b", "c"]
    shown = ladle("job", *store, "--show", "nightly").stdout.splitlines()
    assert {"Job: nightly", "Tool: import", "incremental.last.value = 3"} <= set(shown)

    history = [
        row.split() for row in ladle("job", *store, "--history", "nightly").stdout.splitlines()
    ]
    assert [row[4:8] for row in history[1:]] == [
        ["succeeded", "2", "1", "3"],
        ["failed", "0", "-", "-"],
        ["succeeded", "0", "3", "-"],
    ]
    assert "nope" in history[2]

    assert "exists already" in ladle.fails("job", *store, "--create", "nightly", "--", *LIST_TABLES)
    for name in ["Nightly", "it's 陈\\", 'z"`; ../%s']:
        ladle("job", *store, "--create", name, "--", "version")
        ladle("job", *store, "--exec", name)
    ladle("job", *store, "--delete", "nightly")
    listed = ladle("job", *store, "--list").stdout
    assert listed == "Available jobs:\n  Nightly\n  it's 陈\\\n  z\"`; ../%s\n"
    assert "there is no job nightly" in ladle.fails(*job.command)
    assert own_store(ladle).exists() == (store == [])


def start_waiting(ladle, job):
    """Starts the job, which stays running for as long as a transaction is open."""
    process = ladle.start(*job.command, "--verbose", "-Dladle.incremental.wait=60")
    assert any("waiting for open" in line for line in process.stderr)
    return process


def test_a_second_run_is_told_so(ladle, sqlite, store):
    create_events(sqlite)
    sqlite.sql(add("a"))
    job = Job(ladle, sqlite, *BY_ID, store=store)
    with Session(sqlite) as writer:
        writer("begin immediate")
        with start_waiting(ladle, job) as first:
            assert "already running" in ladle.fails(*job.command, "--target-dir", "elsewhere")
            assert "already running" in ladle.fails("job", *store, "--delete", "nightly")
            writer("commit")
            first.communicate()
    assert (first.returncode, bodies(job.out)) == (0, ["a"])


@pytest.mark.parametrize("overtaken", [False, True])
def test_a_run_that_loses_its_store_connection(ladle, sqlite, postgres, overtaken):
    create_events(sqlite)
    sqlite.sql(add("a"))
    job = Job(ladle, sqlite, *BY_ID, store=store_in(postgres))
    with Session(sqlite) as writer:
        writer("begin immediate")
        with start_waiting(ladle, job) as first:
            postgres.sql(
                "select pg_terminate_backend(pid, 9000) from pg_locks where locktype = 'advisory'"
            )
            if overtaken:
                ladle(*job.command, "--target-dir", "other", "-Dladle.incremental.wait=0")
            writer("commit")
            first.communicate()
    assert first.returncode == overtaken
    assert job.out.exists() != overtaken
    assert bodies(ladle.folder / "other" if overtaken else job.out) == ["a"]


def test_overrides_last_one_run_but_a_last_value_moves_the_job(ladle, sqlite):
    create_events(sqlite)
    sqlite.sql(add("a", "b"))
    job = Job(ladle, sqlite, *BY_ID, "--as-textfile")
    ladle(*job.command, "--as-avrodatafile", "--warehouse-dir", "other")
    assert (ladle.folder / "other/events/part-m-00000.avro").exists()
    assert job.run("--last-value", "1") == ["b"]
    sqlite.sql(add("c"))
    assert job.run() == ["b", "c"]


def test_arguments_after_a_second_double_dash_are_kept(ladle, postgres):
    postgres.sql("create schema s; create table s.t (n int); insert into s.t values (7)")
    command = ["import", *postgres.login, "--table", "t", "--", "--schema", "s"]
    ladle("job", *KEEP_PASSWORD, "--create", "j", "--", *command)
    ladle("job", "--exec", "j", "--", "--target-dir", "out")
    assert lines(ladle.folder / "out") == ["7"]


@pytest.mark.parametrize(
    ("secret", "kept"),
    [
        (["--connect", "jdbc:mysql://h/d", "--password", "hunter2"], "db.require.password = true"),
        (
            ["--connect", "jdbc:mysql://h/d?password=hunter2&a=1&b=2"],
            "= jdbc:mysql://h/d?a=1&b=2\n",
        ),
        (["--connect", "jdbc:mysql://me:hunter2@h:1/d?a=b@c"], "= jdbc:mysql://me@h:1/d?a=b@c\n"),
        (["--connect", "jdbc:postgresql://h/d?a=1&sslpassword=hunter2"], "//h/d?a=1\n"),
        (
            ["--connect", "jdbc:sqlserver://h:1;user=a@b;password={x;hunter2};encrypt=true"],
            ";user=a@b;encrypt=true\n",
        ),
        (["--connect", "jdbc:oracle:thin:me/hunter2@//h:1/s"], "= jdbc:oracle:thin:me@//h:1/s\n"),
        (
            ["--connect", "jdbc:db2://h:1/d:password=hunter2;user=me;"],
            "= jdbc:db2://h:1/d:user=me;",
        ),
        (["--connect", "jdbc:mysql://h/d", "-Dfs.s3a.secret.key=hunter2", "-Da=b"], "\na = b\n"),
    ],
)
def test_no_secret_is_kept_unless_asked_for_and_none_is_shown(ladle, secret, kept):
    command = ["--", "import", "--table", "t", *secret]
    assert "is not saved" in ladle("job", "--create", "plain", *command).stderr
    assert b"hunter2" not in own_store(ladle).read_bytes()
    assert kept in ladle("job", "--show", "plain").stdout
    ladle("job", *KEEP_PASSWORD, "--create", "recorded", *command)
    assert b"hunter2" in own_store(ladle).read_bytes()
    assert "hunter2" not in ladle("job", "--show", "recorded").stdout


def test_a_password_that_was_not_kept_can_be_given_to_a_run(ladle, postgres):
    postgres.sql("create table t (n int)")
    ladle("job", "--create", "j", "--", "list-tables", *postgres.login)
    assert "password" in ladle.fails("job", "--exec", "j", start_new_session=True)
    assert ladle("job", "--exec", "j", "--", "--password", postgres.password).stdout == "t\n"


def test_the_store_is_private_and_versioned(ladle):
    ladle("job", "--list", umask=0)
    for path in [own_store(ladle).parent, *own_store(ladle).parent.iterdir()]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
    with closing(sqlite3.connect(own_store(ladle), isolation_level=None)) as db:
        assert db.execute("select * from ladle_store").fetchall() == [(1,)]
        db.execute("update ladle_store set version = 2")
    assert "format version 2" in ladle.fails("job", "--list")


@pytest.fixture
def released_store(ladle):
    rows = "(1, 'a'), (2, 'b'), (3, 'c'), (4, null)"
    SQLite(ladle.folder / "shop.db").sql(
        f"create table events (id integer primary key, body text); insert into events values {rows}"
    )
    own_store(ladle).parent.mkdir()
    script = (Path(__file__).parent / "store_version_1.sql").read_text()
    SQLite(own_store(ladle)).sql(script.replace("FOLDER", str(ladle.folder)))


@pytest.mark.usefixtures("released_store")
def test_a_store_of_version_1_goes_on(ladle):
    ladle("job", "--exec", "nightly")
    assert lines(ladle.folder / "out") == ["3,c", r"4,\N"]
    assert ladle("job", "--history", "nightly").stdout.count("succeeded") == 2

    (ladle.folder / "old").mkdir()
    (ladle.folder / "old/.ladle-receipt-00000000000000aa").touch()
    ladle("job", "--exec", "stopped", "--", "--target-dir", "new")
    assert lines(ladle.folder / "new") == [r"4,\N"] and not any((ladle.folder / "old").iterdir())
    assert "killed" in ladle("job", "--history", "stopped").stdout


@pytest.mark.usefixtures("released_store")
def test_a_load_without_a_receipt_is_never_repeated_unasked(ladle):
    for _ in range(2):
        assert "'3' if they did, or '2' if not" in ladle.fails("job", "--exec", "hiveql")
    ladle("job", "--exec", "hiveql", "--", "--last-value", "3")
    ladle("job", "--exec", "hiveql")
    assert lines(ladle.folder / "out") == [r"4,\N"]


@pytest.mark.parametrize("db", ["mariadb", "postgres"], indirect=True)
def test_a_store_whose_answers_are_lost(ladle, sqlite, db):
    create_events(sqlite)
    with Turns(db) as relay:
        job = Job(ladle, sqlite, *BY_ID, store=relay.reroute(store_in(db)))
        relay.lose_answer(None)
        ladle(*job.command)
        sqlite.sql(add(0))
        relay.lose_answer(None)
        ladle(*job.command)
        steps = relay.count
        for step in range(steps - 4, steps + 1):
            sqlite.sql(add(step))
            relay.lose_answer(step)
            assert ladle.run(*job.command).returncode == 0 or step < steps - 2
            assert job.run() == sorted(sqlite.sql("select body from events").split())
        relay.lose_answer(None)
        job.run()
        assert relay.count <= steps - 2 <= 9


def test_many_can_create_the_store_at_once(ladle, store):
    started = [ladle.start("job", *store, "--create", n, "--", *LIST_TABLES) for n in range(4)]
    assert [(each.communicate()[1], each.returncode) for each in started] == [("", 0)] * 4
    assert ladle("job", *store, "--list").stdout.split()[2:] == list("0123")


def test_the_site_can_name_the_store(ladle, postgres):
    settings = {"url": postgres.url, "username": postgres.user, "password": postgres.password}
    site = [f"-Dsqoop.metastore.client.autoconnect.{k}={v}" for k, v in settings.items()]
    ladle("job", *site, "--create", "j", "--", *LIST_TABLES)
    assert postgres.password not in postgres.sql("select * from ladle_jobs where name = 'j'")
    assert ladle("job", *store_in(postgres), "--list").stdout.split()[2:] == ["j"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "needs one of"),
        (["--list", "--show", "j"], "--show"),
        (["--list", "--", "import"], "takes no arguments"),
        (["--create", "j"], "needs a tool"),
        (["--create", "j", "--", "job", "--list"], "cannot be saved"),
        (["--create", "j", "--", "import", "--table", "t"], "--connect"),
        (["--create", "", "--", *LIST_TABLES], "a job's name"),
        (["--history", "j"], "there is no job j"),
        (["--list", "--meta-connect", "jdbc:hsqldb:hsql://h/sqoop"], "--import-sqoop"),
        (["--import-sqoop", "/dev/null"], "no table of Sqoop's jobs"),
    ],
)
def test_refusals(ladle, arguments, reason):
    assert reason in ladle.fails("job", *arguments)
    assert ladle("job", "--list").stdout == "Available jobs:\n"


def sqoop_job(name, properties, tool="import"):
    """As HSQLDB 1.8 writes them, with some of the defaults that Sqoop stores in every job."""
    stored = {
        "hdfs.file.format": "TextFile",
        "hive.import": "false",
        "split.limit": "null",
        "export.new.update": "UpdateOnly",
        "import.direct.split.size": "0",
        "codegen.auto.compile.dir": "true",
        "codegen.compile.dir": "/tmp/sqoop-etl/compile/5f1c",
        "codegen.input.delimiters.field": "0",
        "codegen.output.delimiters.field": "44",
        "codegen.output.delimiters.record": "10",
    }
    rows = [("sqoop.tool", tool, "schema"), ("sqoop.property.set.id", "0", "schema")]
    rows += [(key, value, "SqoopOptions") for key, value in (stored | properties).items()]
    rows += [("mapreduce.client.genericoptionsparser.used", "true", "config")]
    return "".join(
        "INSERT INTO SQOOP_SESSIONS VALUES('{}','{}','{}','{}')\n".format(name, *r) for r in rows
    )


def set_last_value(old, new):
    return (
        "DELETE FROM SQOOP_SESSIONS WHERE JOB_NAME='daily' AND PROPNAME='incremental.last.value'"
        f" AND PROPVAL='{old}' AND PROPCLASS='SqoopOptions'\nINSERT INTO SQOOP_SESSIONS"
        f" VALUES('daily','incremental.last.value','{new}','SqoopOptions')\n"
    )


def test_taking_over_sqoops_jobs(ladle, sqlite):
    create_events(sqlite)
    sqlite.sql(add("a", "b", "陈😀", "d|e") + "; insert into events (id) values (5)")
    source = {"db.connect.string": sqlite.url, "db.table": "events"}
    daily = {
        "db.column.list": "id,body",
        "db.where.clause": r"body is not ''\u9648\ud83d\ude00''\u000aand id > 0",
        "hdfs.target.dir": "out",
        "hdfs.append.dir": "true",
        "incremental.mode": "AppendRows",
        "incremental.col": "id",
        "incremental.last.value": "1",
        "null.string": r"\\N",
        "map.column.java.id": "String",
        "codegen.output.delimiters.field": "124",
        "codegen.output.delimiters.enclose": "34",
        "codegen.output.delimiters.enclose.required": "false",
    }
    script = ladle.folder / "metastore.db.script"
    script.write_text(
        "CREATE MEMORY TABLE SQOOP_SESSIONS(JOB_NAME VARCHAR(64) NOT NULL)\n"
        + sqoop_job("daily", source | daily)
        + sqoop_job("hbase", source | {"hbase.table": "t"})
    )
    script.with_suffix(".log").write_text(
        "/*C2*/SET SCHEMA PUBLIC\nCONNECT USER SA\nSET AUTOCOMMIT FALSE\n"
        + (set_last_value(1, 2) + "COMMIT\n" + set_last_value(2, 4) + "ROLLBACK\n")
        + (set_last_value(2, 5) + "COMM")
    )
    done = ladle.run("job", "--import-sqoop", script)
    assert (done.returncode, done.stdout) == (1, "daily, last value 2\n")
    assert "job hbase was not taken over" in done.stderr
    ladle("job", "--exec", "daily")
    assert lines(ladle.folder / "out") == ['4|"d|e"', r"5|\N"]

    assert "job daily exists already" in ladle.fails("job", "--import-sqoop", script)
    assert "incremental.last.value = 5\n" in ladle("job", "--show", "daily").stdout
    script.write_text("INSERT INTO SQOOP_SESSIONS VALUES('j','unfinished\n")
    assert "line 1" in ladle.fails("job", "--import-sqoop", script)
