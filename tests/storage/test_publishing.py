"""Two runs on one target, a disk that fails, and targets that are refused."""

import os
import re
import resource
import signal
import time
from pathlib import Path

import pytest

from support.places import FILL_BIG, PLACES, tree
from support.program import lines

OLD = {"out/part-m-00000": b"9\n"}
LAST = ["--where", "id = 4"]
SHORT_TIMEOUT = ["-D", "fs.ladle.lock.timeout=1s"]


@pytest.mark.parametrize("first", ["--append", "--delete-target-dir"])
@pytest.mark.parametrize("second", ["--append", "--delete-target-dir"])
def test_a_second_run_is_turned_away(ladle, place, import_four, held_run, first, second):
    place.fill(OLD)
    out = place.root / "out"
    with held_run(*import_four, out, first, *LAST) as (_, finish):
        assert "another run is writing" in ladle.fails(*import_four, out, second)
        assert lines(out) == ["9"]
        assert finish()[0] == 0
    assert lines(out) == (["4", "9"] if first == "--append" else ["4"])
    assert not list(place.root.rglob(".*"))


def test_a_live_run_on_another_machine_keeps_the_target(ladle, import_four, held_run, tmp_path):
    command = [*import_four, "out", "-D", "fs.ladle.lock.timeout=6s"]
    with held_run(*command, *LAST, OTHER_HOST="elsewhere") as (_, finish):
        assert "another run is writing" in ladle.fails(*command)
        assert finish()[0] == 0
    assert lines(tmp_path / "out") == ["4"]
    assert not list(tmp_path.rglob(".*"))


def test_a_silent_run_on_another_machine_loses_it(ladle, place, import_four, held_run):
    place.fill(OLD)
    command = [*import_four, place.root / "out", "--append", *SHORT_TIMEOUT]
    with held_run(*command, *LAST, OTHER_HOST="elsewhere") as (process, finish):
        process.send_signal(signal.SIGSTOP)
        ladle(*command, "--where", "id < 3")
        process.send_signal(signal.SIGCONT)
        assert finish()[0] == 1
    assert lines(place.root / "out") == ["1", "2", "9"]
    assert not list(place.root.rglob(".*"))


@pytest.mark.parametrize("place", PLACES, indirect=True)
@pytest.mark.parametrize("way", ["", "--append", "--delete-target-dir", "--merge-key id"])
def test_runs_that_start_together_never_mix(ladle, place, sqlite, way):
    """Run N brings the rows N1 to N4, in two files."""
    own_rows = {run: [run * 10 + row for row in (1, 2, 3, 4)] for run in (1, 2, 3, 4)}
    values = ", ".join(f"({row})" for each in own_rows.values() for row in each)
    sqlite.sql(f"create table t (id integer primary key); insert into t values {values}")
    old = [9] if way else []
    place.fill({"a/out/part-m-00000": b"9\n"} if way else {})
    command = ["import", *sqlite.login, "--table", "t", "-m", 2, *way.split(), "--target-dir"]
    runs = {
        run: ladle.start(*command, f"{place.url}/a/out", "--where", f"id / 10 = {run}")
        for run in own_rows
    }
    errors = {run: process.communicate(timeout=120)[1] for run, process in runs.items()}
    done = [run for run, process in runs.items() if process.returncode == 0]
    refusal = "another run" if way else "another run|exists already"
    assert done and all(re.search(refusal, errors[run]) for run in runs if run not in done), errors
    files = place.contents()
    assert all(name.startswith(("a/out/part-", "a/out/_SUCCESS")) for name in files)
    found = sorted(map(int, b"".join(files.values()).split()))
    if way in ("", "--delete-target-dir"):
        assert found in [own_rows[run] for run in done] and (way or len(done) == 1)
    else:
        assert found == old + [row for run in done for row in own_rows[run]]


def test_an_interrupt_leaves_no_trace(import_four, held_run, tmp_path):
    with held_run(*import_four, "a/b/out", *LAST) as (process, finish):
        process.send_signal(signal.SIGINT)
        time.sleep(0.1)
        status, _ = finish()
    assert status != 0
    assert tree(tmp_path) == {}


@pytest.mark.parametrize(
    ("fault", "words"),
    [("write", "No space left"), ("fsync", "Input/output error"), ("close", "quota exceeded")],
)
def test_a_failing_disk(ladle, place, import_four, faults, fault, words):
    place.fill(OLD)
    for target, *option in (["a/b/new"], ["out", "--append"], ["out", "--delete-target-dir"]):
        command = [*import_four, place.root / target, *option]
        assert words in ladle.fails(*command, env=faults | {"FAULT": fault})
        assert place.contents() == OLD


def test_a_large_file_and_a_limit_in_its_middle(ladle, sqlite, tmp_path):
    """Such a file is written past the page cache."""
    sqlite.sql(FILL_BIG)
    command = ["import", *sqlite.login, "--table", "big", "-m", "1", "--target-dir", "out"]

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (11_000_001, 11_000_001))

    assert "File too large" in ladle.fails(*command, preexec_fn=limit)
    assert tree(tmp_path) == {}
    ladle(*command)
    expected = sqlite.sql("select id || ',' || s from big order by id")
    assert (tmp_path / "out" / "part-m-00000").read_text() == expected


@pytest.mark.parametrize("place", PLACES, indirect=True)
def test_a_failed_import_leaves_no_folders(ladle, place, sqlite):
    sqlite.sql("create table t (id integer primary key, s text); insert into t values (1, 'a,b')")
    command = ["import", *sqlite.login, "--table", "t", "--target-dir", f"{place.url}/a/b/out"]
    assert "delimiter" in ladle.fails(*command)
    assert place.contents() == {}


def test_folders_that_are_never_replaced(ladle, import_four, tmp_path):
    home, work = tmp_path / "homes" / "ann", tmp_path / "jobs" / "nightly"
    for folder in (home, work):
        folder.mkdir(parents=True)
        (folder / "keep").write_text("x")
    (tmp_path / "alias").symlink_to("homes")
    ladle.folder, ladle.env["HOME"] = work, str(home)
    for target in (home, home.parent, tmp_path / "alias" / "ann", ".", "..", "x/..", f"{work}/"):
        assert "refusing to replace" in ladle.fails(*import_four, target, "--delete-target-dir")
    assert (home / "keep").exists() and (work / "keep").exists()


def test_a_bucket_and_an_hdfs_home_are_never_replaced(ladle, import_four, bucket, hadoop):
    ladle.env |= hadoop.environment
    for target in (bucket.url, f"{bucket.url}/x/..", "/", "/user", "/user/ann", "."):
        url = target if target[0] == "s" else f"{hadoop.url}{target}" if target != "." else target
        assert "refusing to replace" in ladle.fails(*import_four, url, "--delete-target-dir")


def test_replacing_follows_no_link(ladle, import_four, tmp_path):
    for name in ("precious", "out"):
        (tmp_path / name).mkdir()
    (tmp_path / "precious" / "keep").write_text("x")
    (tmp_path / "out" / "link").symlink_to("../precious")
    (tmp_path / "linked").symlink_to("precious")
    for target in ("out", "linked"):
        ladle(*import_four, target, "--delete-target-dir")
        assert lines(tmp_path / target) == ["1", "2", "3", "4"]
    assert tree(tmp_path / "precious") == {"keep": b"x"}


@pytest.mark.parametrize("place", ["local", "s3"], indirect=True)
def test_a_file_is_no_folder_to_append_to(ladle, place, import_four):
    place.fill({"out": b"x"})
    assert "is a file" in ladle.fails(*import_four, f"{place.url}/out", "--append")
    assert place.contents() == {"out": b"x"}


@pytest.mark.parametrize("place", PLACES, indirect=True)
@pytest.mark.parametrize(
    "name", ["dt=2024-01-01 10%3A00%2F..%", "a+b&c?d#e;f'\"`$<é😀>*[x]{y}\\ ", "n" * 250, "10:00"]
)
def test_names_are_data(ladle, place, import_four, sqlite, name):
    target = f"{place.url}/gone/../{name}"
    if ":" in name and "hdfs" in str(place.url):
        assert "HDFS takes no colon" in ladle.fails(*import_four, target)
        assert place.contents() == {}
        return
    base = ["-D", f"mapreduce.output.basename={name[:40]}"]
    for option in ([], ["--delete-target-dir"], ["--append"]):
        ladle(*import_four, target, *option, *base)
    parts = [f"{name}/{name[:40]}-m-0000{number}" for number in range(4)]
    assert set(place.contents()) == {f"{name}/_SUCCESS", *parts}
    sqlite.sql("create table back (id int)")
    ladle("export", *sqlite.login, "--table", "back", "--export-dir", target)
    assert sqlite.sql("select count(*), sum(id) from back") == "8\t20\n"


@pytest.mark.parametrize("place", PLACES, indirect=True)
def test_a_name_that_is_not_utf8_is_kept_or_refused(ladle, place, import_four):
    name = os.fsdecode(b"caf\xe9")
    if isinstance(place.url, Path):
        ladle(*import_four, place.url / name)
        assert lines(place.url / name) == ["1", "2", "3", "4"]
    else:
        assert "not UTF-8" in ladle.fails(*import_four, f"{place.url}/{name}")
        assert place.contents() == {}
