"""Loads that are killed, or lose the metastore, at each of their calls to it."""

import itertools

import pytest
from hive_cases import create_people, day, hcatalog, into_hive, rows
from metastore_relay import run_struck


def ids(hive, table="people"):
    return [int(number) for (number,) in rows(hive, f"select id from {table}")]


# The calls before this one only look.
FIRST_MOMENT = 10


@pytest.mark.parametrize(
    ("blow", "partition"),
    [
        ("SIGKILL", day("1")),
        ("SIGKILL", []),
        ("SIGTERM", day("1")),
        ("restarted", day("1")),
        ("gone", day("1")),
    ],
    ids=["killed", "table", "interrupted", "restarted", "gone"],
)
def test_an_overwrite_shows_old_rows_or_new_ones(ladle, sqlite, hive, blow, partition):
    create_people(sqlite)
    load = into_hive(sqlite, hive, "--as-orcfile", "--hive-overwrite", "-m", 2, *partition)
    entry = "people partition (day='1')" if partition else "people"
    old, new = [1, 2], [1, 2, 3]
    ladle(*load, "--where", "id < 3")
    stand_ins = 0
    for moment in itertools.count(FIRST_MOMENT, 1 if blow == "SIGKILL" and partition else 2):
        run = run_struck(ladle, hive, load, moment + (blow == "restarted"), blow)
        if run is None:
            break
        found, details = ids(hive), hive.details(entry)
        assert run.returncode == 0 or blow != "restarted"
        if blow in ("SIGKILL", "gone"):
            assert found in (old, new), moment
        else:
            assert found == (old if run.returncode else new), moment
        assert details.get("numRows", str(len(found))) == str(len(found))
        stand_ins += ".ladle/" in details["Location"]
        ladle(*load, "--where", "id < 3")
    assert ids(hive) == new
    assert stand_ins >= 2 if blow in ("SIGKILL", "gone") else stand_ins == 0
    assert ".ladle/" not in hive.details(entry)["Location"]
    assert hive.cluster.dfs("-find", hive.folder(""), "-name", ".*") == ""


@pytest.mark.parametrize("blow", ["SIGKILL", "cut"])
def test_a_day_that_is_run_again_is_not_doubled(ladle, sqlite, hive, blow):
    create_people(sqlite)
    hive.sql("create table people (id int, name string) partitioned by (day int)")
    for moment in itertools.count(FIRST_MOMENT):
        load = into_hive(sqlite, hive, "-m", 2, *day(moment))
        partition = f"people where day = {moment}"
        run = run_struck(ladle, hive, load, moment, blow, "hive.metastore.failure.retries=0")
        if run is None:
            break
        assert ids(hive, partition) in ([[], [1, 2, 3]] if blow == "SIGKILL" else [[]])
        ladle(*load)
        assert ids(hive, partition) == [1, 2, 3]
        assert hive.details(f"people partition (day={moment})")["numRows"] == "3"
    assert moment >= FIRST_MOMENT + 4


@pytest.mark.parametrize("method", [b"create_table", b"add_partitions"])
@pytest.mark.parametrize("retries", [0, 1])
def test_a_lost_reply_to_a_new_table(ladle, sqlite, hive, method, retries):
    create_people(sqlite)
    load = into_hive(sqlite, hive, "--create-hive-table", *day("1") * (method != b"create_table"))
    run = run_struck(ladle, hive, load, method, "cut", f"hive.metastore.failure.retries={retries}")
    assert run.returncode == 1 - retries
    if retries == 0:
        assert hive.sql("show tables") == []
        ladle(*load)
    assert ids(hive) == [1, 2, 3]


@pytest.mark.parametrize(("blow", "words"), [("silent", "within 2 s"), ("ignored", "interrupted")])
def test_a_metastore_that_stops_answering(ladle, sqlite, hive, blow, words):
    create_people(sqlite)
    hive.sql("create table people (id int, name string) partitioned by (day int)")
    patience = f"hive.metastore.client.socket.timeout={2 if blow == 'silent' else 600}"
    load = into_hive(sqlite, hive, *day(1))
    run = run_struck(ladle, hive, load, b"add_partitions", blow, patience)
    assert run.returncode != 0 and words in run.errors
    assert hive.sql("show partitions people") == []


def test_a_partition_that_appears_meanwhile(ladle, sqlite, hive):
    """As when a metastore discovers the new folder by itself."""
    create_people(sqlite)
    hive.sql("create table people (id int, name string) partitioned by (day int)")
    for value, clause, status in [(1, "", 0), (2, f"location '/tmp/{hive.database}/other'", 1)]:
        add = f"alter table people add partition (day={value}) {clause}"
        load = into_hive(sqlite, hive, *day(value))
        run = run_struck(ladle, hive, load, FIRST_MOMENT + 2, lambda add=add: hive.sql(add))
        assert run.returncode == status and ("someone else" in run.errors) == bool(status)
    assert ids(hive) == [1, 2, 3]
    assert hive.sql("show partitions people") == [("day=1",), ("day=2",)]


def test_static_and_dynamic_loads_keep_each_other_out(ladle, sqlite, hive):
    create_people(sqlite, "(1, 'ann'), (2, 'bob')")
    hive.sql("create table people (id int) partitioned by (name string)")
    dynamic = hcatalog("import", sqlite, hive)
    ann, bob = (
        [
            *dynamic,
            "--columns",
            "id",
            "--hive-partition-key",
            "name",
            "--hive-partition-value",
            name,
        ]
        for name in ("ann", "bob")
    )
    for first, second in [
        (ann, dynamic),
        (dynamic, ann),
        (dynamic, dynamic),
        (ann, ann),
        (ann, bob),
    ]:
        before, rivals = len(ids(hive)), []
        rival = lambda second=second, rivals=rivals: rivals.append(ladle.run(*second))  # noqa: E731
        changing = b"alter_partitions" if before else b"add_partitions"
        assert run_struck(ladle, hive, first, changing, rival).returncode == 0
        assert (rivals[0].returncode == 0) if second is bob else "another run" in rivals[0].stderr
        assert len(ids(hive)) == before + (4 if second is bob else 2)
    assert hive.details("people partition (name='ann')")["numRows"] == "8"


def test_a_static_load_clears_up_after_a_killed_dynamic_one(ladle, sqlite, hive):
    create_people(sqlite, "(1, 'ann'), (2, 'bob')")
    hive.sql("create table people (id int) partitioned by (name string)")
    dynamic = hcatalog("import", sqlite, hive)
    run_struck(ladle, hive, dynamic, b"add_partitions", "SIGKILL")
    ladle(
        *dynamic, "--hive-partition-key", "name", "--hive-partition-value", "ann", "--where", "id=1"
    )
    assert ids(hive) == [1]
    assert "numRows" not in hive.details("people partition (name='bob')")


def test_drop_and_create_that_is_killed_never_mixes_old_and_new(ladle, sqlite, hive):
    create_people(sqlite)
    replace = hcatalog("import", sqlite, hive, "--drop-and-create-hcatalog-table", "-m", 1)
    refusals = 0
    ladle(*replace)
    for moment in itertools.count(9, 2):
        if run_struck(ladle, hive, replace, moment, "SIGKILL") is None:
            break
        again = ladle.run(*replace)
        if again.returncode != 0:
            assert "--hive-overwrite" in again.stderr
            refusals += 1
            ladle(*replace, "--hive-overwrite")
        assert ids(hive) == [1, 2, 3]
        assert hive.sql("show tables") == [("people",)]
    assert refusals == 1
