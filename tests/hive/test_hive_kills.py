"""Loads that are killed at the steps that change a file system, and at random moments.

Each case takes a few steps by a seeded choice, or with LADLE_EVERY_STEP=1 all of them.
"""

import itertools
import os
import random
import time

import pytest
from hive_cases import day, hcatalog, rows

STEPS, MOMENTS = (1000, 10) if os.environ.get("LADLE_EVERY_STEP") else (2, 1)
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
    starts, chance = itertools.count(0, 4), random.Random(f"{kind} {way}")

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

    def kill_after(seconds):
        with ladle.start(*load) as process:
            time.sleep(seconds)
            process.kill()

    new_rows()
    ladle(*load)
    began = time.monotonic()
    steps = place.steps(load)
    duration, old = time.monotonic() - began, read()
    kills = [(place.kill, load, step) for step in chance.sample(steps, min(STEPS, len(steps)))]
    kills += [(kill_after, chance.uniform(0, duration)) for _ in range(MOMENTS)]
    for kill, *arguments in kills:
        added = new_rows()
        new = sorted(old + added) if way == "append" else added
        kill(*arguments)
        seen = read()
        if way == "overwrite" and kind != "s3":
            assert seen in (old, new), arguments
        had_committed = "interrupted while" not in ladle(*load).stderr and seen == new
        old = read()
        assert old == (sorted(new + added) if had_committed and way == "append" else new), arguments
    assert way == "append" or "numRows" in hive.details("t partition (day='0')")
    assert [name for name in place.contents() if name.startswith(".") or "/." in name] == []
    print(f"{kind} {way}: {len(kills) - MOMENTS} steps, {MOMENTS} moments")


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
