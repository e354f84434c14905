"""What a small import costs on a slow link."""

from support.importing import SERVERS, fill
from support.program import data_files
from support.proxy import Relay
from support.servers import MySQL


def round_trips(program, db, *arguments):
    with Relay(db) as relay:
        program(arguments[0], *relay.login(), *arguments[1:])
    return relay.round_trips


def beyond_one_query(program, db, *arguments):
    round_trips(program, db, "eval", "-e", "select 1")  # MySQL's first login takes longer
    return round_trips(program, db, *arguments) - round_trips(program, db, "eval", "-e", "select 1")


def per_query(db):
    return 2 if isinstance(db, MySQL) else 1  # which cannot prepare and execute in one


@SERVERS
def test_a_small_table(ladle, db):
    fill(db, 10_000, "n, n")
    assert beyond_one_query(ladle, db, "import", "--table", "t") <= 3 + per_query(db)
    parts = [path.read_text() for path in data_files(ladle.folder / "t")]
    quarters = [range(first, first + 2500) for first in range(1, 10_000, 2500)]
    assert parts == ["".join(f"{n},{n}\n" for n in each) for each in quarters]


def test_a_small_table_in_a_large_sqlite_file(ladle, sqlite):
    fill(sqlite, 20_000, "n, zeroblob(1000)", "id integer primary key, v blob")
    sqlite.sql("create table u (id integer primary key); insert into u values (1), (9)")
    plans = {name: ladle("import", *sqlite.login, "--table", name, "--dry-run") for name in "tu"}
    assert "Connections: 4" in plans["t"].stdout and "Connections: 1" in plans["u"].stdout


@SERVERS
def test_many_small_tables(ladle, db):
    db.sql(
        "".join(
            f"create table t{i} (id int primary key); insert into t{i} values (1), (9);"
            for i in range(20)
        )
    )
    assert beyond_one_query(ladle, db, "import-all-tables", "-m", 1) <= 5 + per_query(db) * 20
