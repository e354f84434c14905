"""The small tables of import-all-tables, which reach the local disk together."""

import random

import pytest

from support.places import traced

TABLES = [f"t{number:02}" for number in range(17)]


def folders(tables, content):
    files = {"part-m-00000": content, "_SUCCESS": b""}
    return {f"w/{table}/{name}": data for table in tables for name, data in files.items()}


OLD, NEW = folders(TABLES[::2], b"9\n"), folders(TABLES, b"1\n")


@pytest.fixture
def everything(ladle, sqlite, place, faults):
    ladle.env |= faults
    made = "create table {0} (id integer primary key); insert into {0} values (1);"
    sqlite.sql("begin;" + "".join(map(made.format, TABLES)) + "commit")
    return ["import-all-tables", *sqlite.login, "-m", 1, "--warehouse-dir", place.root / "w"]


def of_table(contents, table):
    return {name: data for name, data in contents.items() if name.startswith(f"w/{table}/")}


def test_all_are_synced_before_any_appears(ladle, place, everything):
    del ladle.env["LD_PRELOAD"]
    done, trace = traced(
        ladle, everything, "--trace=fsync,syncfs,renameat2", "--inject=syncfs:retval=0"
    )
    assert done.returncode == 0 and place.contents() == NEW
    order = [line.split()[1].partition("(")[0] for line in trace]
    assert order == ["syncfs", *["renameat2"] * len(TABLES), "fsync"]


@pytest.mark.parametrize("before", [{}, OLD], ids=["new", "replace"])
def test_kills_leave_each_table_whole(ladle, place, everything, before):
    command = [*everything, "--delete-target-dir"]
    place.fill(before)
    steps = place.steps(command)
    moves = [step for step in steps if step[0] == "renameat2"]
    for step in [*moves[::4], *random.Random(1).sample(steps, 10)]:
        place.fill(before)
        place.kill(command, step)
        left = place.contents()
        for table in TABLES:
            assert of_table(left, table) in (of_table(before, table), of_table(NEW, table)), step
        ladle(*command)
        assert place.contents() == NEW


@pytest.mark.parametrize(
    ("call", "number", "published"),
    [("syncfs", 1, 0), ("renameat2", 4, 3), ("sync_file_range", 5, 0)],
)
def test_a_failure_is_counted_right(ladle, place, everything, call, number, published):
    del ladle.env["LD_PRELOAD"]
    options = ["--trace=syncfs," + call, "--inject=syncfs:retval=0"]
    done, _ = traced(ladle, everything, *options, f"--inject={call}:error=EIO:when={number}")
    assert done.returncode == 1 and "Input/output error" in done.stderr
    assert f"{published} of {len(TABLES)} tables were imported" in done.stderr
    listed = [line.split()[0] for line in done.stderr.splitlines() if f"{place.root}/w/t" in line]
    assert place.contents() == folders(set(listed) & set(TABLES), b"1\n")
    assert len(place.contents()) == 2 * published


def test_tables_before_a_bad_one_are_published(ladle, place, everything, sqlite):
    sqlite.sql("create table u (s text); insert into u values ('a,b')")
    assert "17 of 18 tables were imported" in ladle.fails(*everything)
    assert place.contents() == NEW


def test_a_table_that_another_run_writes_stays_out(ladle, place, everything, sqlite, held_run):
    one = ["import", *sqlite.login, "--table", "t00", "--target-dir", place.root / "w/t00", "-m", 1]
    with held_run(*one) as (_, finish):
        assert "another run is writing" in ladle.fails(*everything)
        assert finish()[0] == 0
    assert place.contents() == folders(["t00"], b"1\n")


def test_runs_that_come_between_staging_and_commit(ladle, place, everything, sqlite, held_run):
    """A second group is not to be had, so that run publishes its tables one by one."""
    with held_run(*everything) as (_, finish):
        ladle(*everything, "--exclude-tables", "t00")
        status, log = finish()
    assert status == 1 and "0 of 17 tables" in log
    assert place.contents() == folders(TABLES[1:], b"1\n")
