"""Names are data, and passwords stay out of sight."""

import pytest

from support import odbc

ODD = "a'b\"c`d; ../é 数 {x} ? %s"
UPSERT = ["--update-mode", "allowinsert", "--update-key"]


def quoted(db, name):
    mark = "`" if db.scheme == "mysql" else '"'
    return mark + name.replace(mark, 2 * mark) + mark


@pytest.mark.parametrize("db", ["mariadb", "postgres", "sqlite"], indirect=True)
@pytest.mark.parametrize("driver", ["own", "odbc"])
def test_odd_names_of_tables_and_columns(export, db, driver):
    login = db.login if driver == "own" else odbc.login(db)
    table, stage, key, value = (f"{kind} {ODD}" for kind in "tskv")
    layout = f"({quoted(db, key)} int, {quoted(db, value)} varchar(9))"
    db.sql("".join(f"create table {quoted(db, name)} {layout};" for name in (table, stage)))
    if (db.scheme, driver) == ("sqlite", "odbc"):  # that driver misreads such names
        export.write("1,a\n")
        assert "is as it was" in export.fails(*login, "--table", table)
        return
    for text, more in [
        ("1,a\n", []),
        ("2,b\n", ["--staging-table", stage, "-m", 2]),
        ("2,c\n3,d\n", [*UPSERT, key, "--columns", f"{key},{value}"]),
    ]:
        export.write(text)
        export(*login, "--table", table, *more)
    assert export.rows(f"select * from {quoted(db, table)} order by 1") == ["1|a", "2|c", "3|d"]


@pytest.mark.parametrize("db", ["mariadb", "postgres"], indirect=True)
@pytest.mark.parametrize("driver", ["own", "odbc"])
def test_an_odd_name_of_a_procedure(export, db, driver):
    name, parameter = quoted(db, ODD), quoted(db, "p " + ODD)
    db.sql("create table t (id int)")
    if db.scheme == "postgresql":
        body = "returns void language sql as 'insert into t values ($1)'"
        db.sql(f"create function {name}({parameter} int) {body}")
    else:
        db.sql(f"create procedure {name}({parameter} int) insert into t values ({parameter})")
    export.write("7\n")
    export(*(db.login if driver == "own" else odbc.login(db)), "--call", ODD)
    assert export.rows() == ["7"]


@pytest.mark.parametrize("db", ["mariadb", "postgres"], indirect=True)
def test_a_table_named_like_the_temporary_one(export, db):
    db.sql("create table ladle_rows (id int primary key, n int)")
    export.write("1,2\n")
    export("--table", "ladle_rows", *UPSERT, "id")
    assert export.rows("select * from ladle_rows") == ["1|2"]


@pytest.mark.parametrize("db", ["mariadb", "postgres"], indirect=True)
def test_no_password_shows_in_the_log_the_report_or_a_jobs_history(export, ladle, db):
    db.sql("create table t (id int)")
    export.write("1\n")
    through_odbc = odbc.login(db)[1] + ";UID=ladle;PWD="
    for number, url in enumerate([f"{db.url}?user=ladle&password=", through_odbc]):
        for password in db.password, "wrong-Pw":
            name = f"j{number}{password[0]}"
            saved = export.arguments("--connect", url + password, "--verbose")
            keep = "-Dsqoop.metastore.client.record.password=true"
            runs = [ladle("job", keep, "--create", name, "--", *saved)]
            runs += [ladle.run("job", verb, name) for verb in ("--exec", "--show", "--history")]
            assert runs[1].returncode == (password != db.password), runs[1].stderr
            assert "-Pw" not in str([export.report, *(run.stdout + run.stderr for run in runs)])
