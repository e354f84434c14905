"""Avro and SequenceFile step over runs of NULLs, 64 columns at a time."""

import random

import pytest


@pytest.mark.parametrize("kind", ["avrodatafile", "sequencefile"])
@pytest.mark.parametrize("width", [64, 150])
def test_mostly_null_rows_come_back(ladle, sqlite, kind, width):
    dice = random.Random(width)
    columns = ", ".join(f"c{i} {'text' if i % 2 else 'bigint'}" for i in range(1, width))

    def row(number):
        share = dice.choice([0, 0.02, 0.3, 1])
        values = [
            dice.randrange(10**9) if dice.random() < share else "null" for _ in range(1, width)
        ]
        return f"({number}, {', '.join(map(str, values))})"

    sqlite.sql("".join(f"create table {t} (id integer primary key, {columns});" for t in "tu"))
    sqlite.sql(f"insert into t values {', '.join(map(row, range(200)))}")
    ladle("import", *sqlite.login, "--table", "t", "-m", "1", f"--as-{kind}")
    ladle("export", *sqlite.login, "--table", "u", "--export-dir", "t")
    assert sqlite.sql("select * from u") == sqlite.sql("select * from t")
