"""Loads that are killed at the steps that change a file system, and at random moments."""

import itertools

import pytest
from hive_cases import day, hcatalog, rows

from support.kills import some_kills

WAYS = {
    "overwrite": ["--hive-overwrite", "--columns", "id", *day("0")],
    "append": ["--columns", "id", *day("0")],
    "dynamic": ["--hive-overwrite"],
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("place", ["local", "hdfs", "s3"], indirect=True)
def test_a_killed_load_is_put_right_by_the_next(ladle, sqlite, hive, place, way, request):
    kind = request.node.callspec.params["place"]
    url = f"file://{place.url}" if kind == "local" else place.url
    hive.sql(f"create external table t (id int) partitioned by (day string) location '{url}/t'")
    sqlite.sql("create table t (id integer primary key, day text)")
    load = hcatalog("import", sqlite, hive, "-m", 2, *WAYS[way], table="t")
    starts = itertools.count(0, 4)

    def new_rows():
        numbers = list(range(first := next(starts), first + 4))
        values = ", ".join(f"({number}, '{number % 2}')" for number in numbers)
        sqlite.sql(f"delete from t; insert into t values {values}")
        return numbers

    def read():
        found = rows(hive, "select day, id from t")
        count = str(sum(value == "0" for value, _ in found))
        assert hive.details("t partition (day='0')").get("numRows", count) == count
        return sorted(int(number) for _, number in found)

    new_rows()
    ladle(*load)
    kills = some_kills(place, load, f"{kind} {way}", steps=2, moments=1)
    old = read()
    for kill in kills:
        added = new_rows()
        new = sorted(old + added) if way == "append" else added
        kill()
        seen = read()
        if way == "overwrite" and kind != "s3":
            assert seen in (old, new), kill
        had_committed = "interrupted while" not in ladle(*load).stderr and seen == new
        old = read()
        assert old == (sorted(new + added) if had_committed and way == "append" else new), kill
    assert way == "append" or "numRows" in hive.details("t partition (day='0')")
    assert [name for name in place.contents() if name.startswith(".") or "/." in name] == []


@pytest.mark.parametrize("partition", [[], day("a/b ü%")], ids=["table", "partition"])
def test_a_new_table_on_s3_there_and_back(ladle, sqlite, hive, bucket, partition):
    sqlite.sql("create table t (id int); insert into t values (1), (2); create table back (id int)")
    load = ["import", *sqlite.login, "--table", "t", "--hive-import", "--as-parquetfile"]
    load += ["--hive-database", hive.database, "--external-table-dir", f"{bucket.url}/t"]
    for more in ([], ["--hive-overwrite"], []):
        ladle(*load, *partition, *more)
    assert rows(hive, "select id from t") == [("1",), ("1",), ("2",), ("2",)]
    assert hive.details("t partition (day='a/b ü%')" if partition else "t")["numRows"] == "4"
    ladle(*hcatalog("export", sqlite, hive, "--columns", "id", table="back", hive_table="t"))
    assert sqlite.sql("select sum(id) from back") == "6\n"
