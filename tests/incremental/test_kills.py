"""A job's data and its last value move together."""

import itertools
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.incremental import BY_ID, BY_TIME, KEEP_PASSWORD, Job, add, bodies, create_events, now
from support.program import lines
from support.sessions import Session, reader_login

SEED = os.environ.get("LADLE_SEED", "1")
SECONDS = float(os.environ.get("LADLE_SOAK_SECONDS", "3"))

# Preloaded, this kills the process before its KILL_AT-th step that makes a change last.
KILL_AT = """
#define _GNU_SOURCE
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void step(void)
{
    static atomic_long steps;
    const char *last = getenv("KILL_AT");
    if (last != NULL && ++steps == strtol(last, NULL, 10))
        (void)raise(SIGKILL);
}

/* A kill loses nothing that the kernel has, so there is no need to wait for the disk. */
int fsync(int file)
{
    (void)file;
    step();
    return 0;
}

int fdatasync(int file)
{
    return fsync(file);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags)
{
    step();
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int unlinkat(int folder, const char *name, int flags)
{
    step();
    return (int)syscall(SYS_unlinkat, folder, name, flags);
}
"""


@pytest.fixture(scope="module")
def kill_at(tmp_path_factory):
    library = tmp_path_factory.mktemp("kill") / "kill_at.so"
    command = ["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(command, input=KILL_AT, text=True, check=True)
    return lambda step: {"LD_PRELOAD": str(library), "KILL_AT": str(step)}


@pytest.mark.parametrize("kind", ["append", "merge", "a folder a day"])
def test_a_kill_at_every_step(ladle, sqlite, kill_at, kind):
    create_events(sqlite)
    job = Job(ladle, sqlite, *BY_ID, *(["--merge-key", "id"] if kind == "merge" else []))
    recovered = 0
    for step in itertools.count(1):
        days = [[], []]
        if kind == "a folder a day":
            days = [["--target-dir", job.out / f"{step}{half}"] for half in "ab"]
        sqlite.sql(add(f"{step}a"))
        killed = ladle.run(*job.command, *days[0], env=kill_at(step))
        assert killed.returncode in (0, -signal.SIGKILL), killed.stderr
        sqlite.sql(add(f"{step}b"))
        recovered += (
            "after it had published" in ladle(*job.command, *days[1], env=kill_at(0)).stderr
        )
        folders = list(job.out.glob("[0-9]*")) or [job.out]
        found = sorted(body for folder in folders for body in bodies(folder))
        assert found == sorted(sqlite.sql("select body from events").split()), step
        for folder in folders:
            assert not list(folder.glob(".ladle*")), step
        assert days[0] or not list(ladle.folder.glob(".*.ladle")), step
        if killed.returncode == 0:
            break
    assert recovered > 0
    assert "killed" in ladle("job", "--history", "nightly").stdout


def write(db, seed, updates, stop):
    """Inserts, and perhaps updates its own rows, with slow commits and some rollbacks."""
    chance, own = random.Random(seed), []
    last_id = "last_insert_id()" if db.scheme == "mysql" else "lastval()"
    with Session(db) as session:
        for number in itertools.count():
            if stop.is_set():
                return
            session("begin")
            time.sleep(chance.choice([0, 0, 0, 0.05]))
            row = int(session(f"{add(f'{seed}-{number}')}; select {last_id}"))
            if updates and own:
                change = f"body = '{seed}-{number}-again', changed = {now(db)}"
                session(f"update events set {change} where id = {chance.choice(own)}")
            time.sleep(chance.choice([0.005] * 12 + [0.1, 0.1, 0.3, 1.3]))
            if chance.random() < 0.1:
                session("rollback")
            else:
                session("commit")
                own.append(row)


MODES = {
    "append": BY_ID,
    "lastmodified": [*BY_TIME, "--append"],
    "merge": [*BY_TIME, "--merge-key", "id"],
}


def run_and_kill(ladle, name, seed, kill_at, stop):
    chance, finished = random.Random(seed), 0
    while not stop.is_set() or finished == 0:
        fate = chance.choice(["finish", "step", "step", "time"])
        step = chance.randint(1, 40) if fate == "step" else 0
        with ladle.start("job", "--exec", name, env=kill_at(step)) as process:
            if fate == "time":
                time.sleep(chance.random() * 0.15)
                process.kill()
            log = process.communicate()[1]
        assert process.returncode in (0, -signal.SIGKILL), log
        finished += process.returncode == 0


@pytest.mark.parametrize("db", ["mariadb", "mysql", "postgres"], indirect=True)
def test_writers_slow_commits_and_kills(ladle, db, kill_at):
    """All modes at once. Rows that change go only to the merge, and are told apart by name."""
    create_events(db)
    login = reader_login(db)
    for name, mode in MODES.items():
        steady = [] if name == "merge" else ["--where", "body like 's%'"]
        command = ["import", *login, "--table", "events", "--columns", "id,body,changed", "-m", "2"]
        command += [*mode, *steady, "--target-dir", name, "-Dladle.incremental.wait=150ms"]
        ladle("job", *KEEP_PASSWORD, "--create", name, "--", *command)
    stop = threading.Event()
    with ThreadPoolExecutor(8) as pool:
        work = [pool.submit(write, db, f"s{SEED}{n}", False, stop) for n in range(2)]
        work += [pool.submit(write, db, f"u{SEED}{n}", True, stop) for n in range(2)]
        work += [pool.submit(run_and_kill, ladle, m, f"{SEED}{m}", kill_at, stop) for m in MODES]
        time.sleep(SECONDS)
        stop.set()
        for each in work:
            each.result()
    table = sorted(db.sql("select id, body from events").replace("\t", ",").split())
    assert table
    for name in MODES:
        ladle("job", "--exec", name, "--", "-Dladle.incremental.wait=60")
        found = sorted(line.rsplit(",", 1)[0] for line in lines(ladle.folder / name))
        assert found == [row for row in table if name == "merge" or ",s" in row], name


@pytest.mark.xdist_group("storage")
@pytest.mark.parametrize("place", ["hdfs", "s3"], indirect=True)
def test_a_kill_at_every_step_on_other_file_systems(ladle, sqlite, place):
    create_events(sqlite)
    job = Job(ladle, sqlite, *BY_ID)
    command = [*job.command, "--target-dir", f"{place.url}/out"]
    for body in "first", "second":
        sqlite.sql(add(body))
        steps = place.steps(command)
    for number, step in enumerate(steps):
        sqlite.sql(add(number))
        place.kill(command, step)
        ladle(*command)
    contents = place.contents()
    assert [name for name in contents if ".ladle" in name or ".pending" in name] == []
    data = b"".join(v for name, v in contents.items() if name.startswith("out/part"))
    found = sorted(line.split(",")[1] for line in data.decode().splitlines())
    assert found == sorted(sqlite.sql("select body from events").split())


@pytest.mark.xdist_group("hive")
def test_a_kill_at_every_step_into_hive(ladle, sqlite, old_metastore, kill_at):
    """The run after a kill loads another partition. Only those in the metastore are read back."""
    create_events(sqlite)
    sqlite.sql("create table back (body text)")
    hive = [*sqlite.login, f"-Dhive.metastore.uris={old_metastore.uri}", "-m", "1"]
    table = ["--hive-import", "--hive-table", "by_job", "--hive-partition-key", "day"]
    source = ["--table", "events", "--columns", "body", *BY_ID, "--hive-partition-value", "0"]
    ladle("job", "--create", "j", "--", "import", *hive, *table, *source)
    for step in itertools.count():
        command = ["job", "--exec", "j", "--", "--hive-partition-value"]
        sqlite.sql(add(step))
        killed = ladle.run(*command, f"{step}a", env=kill_at(step))
        assert killed.returncode in (0, -signal.SIGKILL), killed.stderr
        ladle(*command, f"{step}b", env=kill_at(0))
        if step > 0 and killed.returncode == 0:
            break
    ladle("export", *hive, "--hcatalog-table", "by_job", "--table", "back", "--columns", "body")
    bodies_of = "select body from {} order by 1".format
    assert sqlite.sql(bodies_of("back")) == sqlite.sql(bodies_of("events"))
