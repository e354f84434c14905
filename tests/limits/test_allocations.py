"""A failed allocation ends in an error or in the right result: never in a crash, or in between.

Each scenario fails a sample of its allocations; `make starve` fails each, and adds the servers.
"""

import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from support.incremental import BY_ID
from support.program import data_files, lines

THOROUGH = "LADLE_STARVE" in os.environ
SAMPLE = int(os.environ.get("LADLE_STARVE", "16"))
DATABASES = ["sqlite", "mariadb", "postgres"] if THOROUGH else ["sqlite"]
FORMATS = ["textfile", "parquetfile", "avrodatafile", "orcfile", "sequencefile"]
ROWS = "(1, 'one', 1.5, '2020-02-29'), (2, null, null, null), (3, 'three', -2, '1999-12-31')"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    made = tmp_path_factory.mktemp("starve") / "starve.so"
    source = Path(__file__).with_name("starve.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", made, source], check=True)
    return made


@pytest.fixture
def table(db):
    columns = "id integer primary key, word varchar(20), price decimal(9, 2), day date"
    db.sql(f"create table t ({columns}); create table u ({columns}); insert into t values {ROWS}")
    return [*db.login, "--table", "t"]


@pytest.fixture
def starve(ladle, db, library, tmp_path_factory):
    """`state` describes the target, and `reset` undoes what a run did to the database."""
    preload = {"LD_PRELOAD": str(library)}
    if db.scheme != "sqlite":  # glibc's name service and MariaDB's connector crash by themselves
        preload["STARVE_OWN"] = "1"
    saved = tmp_path_factory.mktemp("saved")
    folders = {ladle.folder: saved / "work", Path(ladle.env["HOME"]): saved / "home"}

    def run(command, state, reset=lambda: None):
        def attempt(**settings):
            reset()
            for folder, copy in folders.items():
                shutil.rmtree(folder)
                shutil.copytree(copy, folder)
            return ladle.run(*command, env=preload | settings, timeout=60)

        for folder, copy in folders.items():
            shutil.copytree(folder, copy)
        before = state()
        assert attempt(STARVE_COUNT=str(saved / "count")).returncode == 0
        after, count = state(), int((saved / "count").read_text())
        assert before != after
        faults, refusals = [], 0
        for number in sorted(random.Random(1).sample(range(1, count + 1), min(SAMPLE, count))):
            for more in [{}, {"STARVE_ALL": "1"}]:
                done = attempt(STARVE_AT=str(number), **more)
                refusals += done.returncode == 1
                if done.returncode == 0:
                    good = state() == after
                elif done.returncode == 1 and "until the next run" in done.stderr:
                    good = ladle.run(*command).returncode == 0 and state() == after
                else:
                    said = done.returncode == 1 and "error: " in done.stderr
                    good = said and state() in (before, after)
                if not good:
                    faults.append(f"{number} {more}: {done.returncode}: {done.stderr[-200:]}")
        print(f"{count} allocations, {refusals} refusals")
        assert not faults, "\n".join(faults)
        assert refusals > 0

    return run


def files(folder):
    """Avro's and SequenceFile's markers are random, so their sizes stand for them."""
    return lambda: (
        folder.exists()
        and [
            (path.name, path.stat().st_size if is_marked(path) else path.read_bytes())
            for path in data_files(folder)
        ]
    )


def is_marked(path):
    return path.read_bytes()[:3] in (b"Obj", b"SEQ")


def each_format_and_database(test):
    cases = [("sqlite", kind) for kind in FORMATS] + [(db, "textfile") for db in DATABASES[1:]]
    return pytest.mark.parametrize(("db", "kind"), cases, indirect=["db"])(test)


@each_format_and_database
def test_import(starve, table, kind, tmp_path):
    command = ["import", *table, "-m", "2", f"--as-{kind}", "-z", "--target-dir", "out"]
    starve(command, files(tmp_path / "out"))


@each_format_and_database
def test_export(starve, ladle, db, table, kind):
    ladle("import", *table, "-m", "2", f"--as-{kind}", "-z", "--target-dir", "in")
    command = ["export", *db.login, "--table", "u", "--export-dir", "in"]
    starve(command, lambda: db.sql("select * from u order by id"), lambda: db.sql("delete from u"))


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
@pytest.mark.parametrize("kind", ["textfile", "parquetfile"])
def test_merge(starve, ladle, db, table, kind, tmp_path):
    command = ["import", *table, "-m", "1", f"--as-{kind}", "--target-dir", "out"]
    ladle(*command)
    db.sql("update t set word = 'changed' where id = 3")
    starve([*command, "--where", "id = 3", "--merge-key", "id"], files(tmp_path / "out"))


@pytest.mark.parametrize("db", ["sqlite"], indirect=True)
def test_saved_job(starve, ladle, db, table, tmp_path):
    ladle("job", "--create", "j", "--", "import", *table, *BY_ID, "--target-dir", "out")
    ladle("job", "--exec", "j")
    db.sql("insert into t (id) values (4)")

    def rows_now_and_after_another_run():
        now = lines(tmp_path / "out")
        if started:
            ladle("job", "--exec", "j")
            assert [line[0] for line in lines(tmp_path / "out")] == list("1234")
        return now

    started = []
    starve(["job", "--exec", "j"], rows_now_and_after_another_run, lambda: started.append(True))
