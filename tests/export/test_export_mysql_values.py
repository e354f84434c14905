"""Values that a MySQL server would change without a word."""

import pytest

pytestmark = pytest.mark.parametrize("db", ["mariadb", "mysql"], indirect=True)


def load(ladle, db, text, variables=""):
    (ladle.folder / "in").write_text(text)
    url = db.url + (f"?sessionVariables={variables}" if variables else "")
    return ladle.run(
        "export", "--connect", url, *db.login[2:], "--table", "t", "--export-dir", "in"
    )


def test_zero_in_an_auto_increment_column(ladle, db):
    db.sql("create table t (id int auto_increment primary key, word text)")
    load(ladle, db, "0,zero\nnull,next\n")
    load(ladle, db, "0,numbered\n", "sql_mode=DEFAULT")
    assert db.sql("select word, sign(id) from t order by id") == "zero\t0\nnext\t1\nnumbered\t1\n"


def test_an_offset_is_honoured_in_any_session_zone(ladle, db):
    db.sql("create table t (at timestamp null)")
    load(
        ladle,
        db,
        "2020-01-01T00:00:00Z\n2020-01-01 02:00:00+02:00\n2020-01-01 08:00:00\n",
        "time_zone='%2B08:00'",
    )
    assert db.sql("select unix_timestamp(at) from t") == "1577836800\n" * 3


def test_a_view_of_a_table_that_cannot_roll_back_is_checked_first(ladle, db):
    db.sql("create table base (id int) engine MyISAM; create view t as select * from base")
    done = load(ladle, db, "".join(f"{n}\n" for n in range(50_000)) + "oops\n")
    assert "line 50001" in done.stderr and db.sql("select count(*) from base") == "0\n"
