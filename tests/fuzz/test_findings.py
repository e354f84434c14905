"""What the fuzzers found, as a user would meet it. Findings about size are in tests/limits."""

from support.program import lines


def test_an_empty_blob_as_the_only_value_to_escape(ladle, sqlite, tmp_path):
    sqlite.sql("create table t (id integer primary key, b blob); insert into t values (1, x'')")
    ladle("import", *sqlite.login, "--table", "t", "-m", "1", "--target-dir", "out")
    assert lines(tmp_path / "out") == ["1,"]
