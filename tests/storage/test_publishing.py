"""Two runs on one target, a disk that fails, and targets that are refused."""

import resource
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.places import FILL_BIG, tree
from support.program import lines

OLD = {"out/part-m-00000": b"9\n"}
SHORT_TIMEOUT = ["-D", "fs.ladle.lock.timeout=1s"]


@pytest.fixture(scope="session")
def faults(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("faults.inc")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library, "-xc", source], check=True
    )
    return {"LD_PRELOAD": str(library)}


@pytest.fixture
def held_run(ladle, faults):
    """Starts a run and holds it just before its commit. Gives it, and a function that ends it."""
    gate = Path(ladle.env["HOME"], "gate")

    @contextmanager
    def hold(*arguments, **variables):
        env = faults | {"FAULT": "wait", "GATE": str(gate)} | variables
        with ladle.start(*arguments, "--where", "id = 4", env=env) as process:

            def finish():
                while process.poll() is None:
                    gate.unlink(missing_ok=True)
                    time.sleep(0.005)
                return process.returncode, process.stderr.read()

            try:
                while not gate.exists():
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.005)
                yield process, finish
            finally:
                process.kill()

    return hold


@pytest.mark.parametrize("first", ["--append", "--delete-target-dir"])
@pytest.mark.parametrize("second", ["--append", "--delete-target-dir"])
def test_a_second_run_is_turned_away(ladle, place, import_four, held_run, first, second):
    place.fill(OLD)
    out = place.root / "out"
    with held_run(*import_four, out, first) as (_, finish):
        assert "another run is writing" in ladle.fails(*import_four, out, second)
        assert lines(out) == ["9"]
        assert finish()[0] == 0
    assert lines(out) == (["4", "9"] if first == "--append" else ["4"])
    assert not list(place.root.rglob(".*"))


def test_a_live_run_on_another_machine_keeps_the_target(ladle, import_four, held_run, tmp_path):
    command = [*import_four, "out", "-D", "fs.ladle.lock.timeout=6s"]
    with held_run(*command, OTHER_HOST="elsewhere") as (_, finish):
        assert "another run is writing" in ladle.fails(*command)
        assert finish()[0] == 0
    assert lines(tmp_path / "out") == ["4"]
    assert not list(tmp_path.rglob(".*"))


def test_a_silent_run_on_another_machine_loses_it(ladle, place, import_four, held_run):
    place.fill(OLD)
    command = [*import_four, place.root / "out", "--append", *SHORT_TIMEOUT]
    with held_run(*command, OTHER_HOST="elsewhere") as (process, finish):
        process.send_signal(signal.SIGSTOP)
        ladle(*command, "--where", "id < 3")
        process.send_signal(signal.SIGCONT)
        assert finish()[0] == 1
    assert lines(place.root / "out") == ["1", "2", "9"]
    assert not list(place.root.rglob(".*"))


@pytest.mark.parametrize("place", ["local", "s3", "hdfs"], indirect=True)
def test_runs_that_start_together_never_mix(ladle, place, import_four):
    command = [*import_four, f"{place.url}/a/out", "--append", "--where"]
    runs = {row: ladle.start(*command, f"id = {row}") for row in (1, 2, 3, 4)}
    errors = {row: run.communicate(timeout=120)[1] for row, run in runs.items()}
    done = [row for row, run in runs.items() if run.returncode == 0]
    assert done and all("another run" in errors[row] for row in runs if row not in done), errors
    files = place.contents()
    assert all(name.startswith("a/out/part-m-") for name in files)
    assert sorted(map(int, b"".join(files.values()).split())) == done


def test_an_interrupt_leaves_no_trace(import_four, held_run, tmp_path):
    with held_run(*import_four, "a/b/out") as (process, finish):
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


@pytest.mark.parametrize("place", ["local", "s3", "hdfs"], indirect=True)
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


@pytest.mark.parametrize("place", ["local", "s3"], indirect=True)
@pytest.mark.parametrize("name", ["dt=2024-01-01 10%3A00", "a+b&c?d#e'\"<é>*[x]{y}", "n" * 250])
def test_names_are_data(ladle, place, import_four, name):
    for option in ([], ["--delete-target-dir"], ["--append"]):
        ladle(*import_four, f"{place.url}/{name}", *option)
    parts = [f"{name}/part-m-0000{number}" for number in range(4)]
    assert sorted(place.contents()) == [f"{name}/_SUCCESS", *parts]
