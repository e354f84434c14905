"""Stops an import at each step that changes the file system, and runs it again."""

import random
import time

import pytest

from support.places import calls, traced

OLD = {"a/b/out/part-m-00000": b"8\n", "a/b/out/part-m-00005": b"9\n", "a/b/out/_SUCCESS": b""}
ROWS = [1, 2, 3, 4]
# The files before, the option, the rows before and the rows after.
WAYS = {
    "new": ({}, [], [], ROWS),
    "replace": (OLD, ["--delete-target-dir"], [8, 9], ROWS),
    "append": (OLD, ["--append"], [8, 9], [*ROWS, 8, 9]),
    "first append": ({}, ["--append"], [], ROWS),
}


def rows(contents):
    data = (bytes_ for name, bytes_ in contents.items() if name.startswith("a/b/out/part"))
    return sorted(map(int, b"".join(data).split()))


def litter(contents):
    return [name for name in contents if not name.startswith(("a/b/out/part", "a/b/out/_SUCCESS"))]


def is_committing(contents):
    return any(name.endswith("/intent") for name in contents)


def check_retry(ladle, place, command, way, left):
    """A run that was killed after its commit has happened, like one that was not killed."""
    _, _, before, after = WAYS[way]
    had_committed = rows(left) == after and not is_committing(left)
    again = ladle.run(*command)
    final = place.contents()
    if had_committed and way == "new":
        assert again.returncode == 1 and "exists" in again.stderr
    else:
        assert again.returncode == 0, again.stderr
    assert rows(final) == (sorted(after + ROWS) if had_committed and "append" in way else after)
    assert litter(final) == []
    assert is_committing(left) or rows(left) in (before, after)


@pytest.mark.parametrize(
    ("place", "way"),
    [(kind, way) for kind in ("local", "s3", "hdfs") for way in ("new", "replace", "append")]
    + [("local", "first append"), ("webhdfs", "replace")],
    indirect=["place"],
)
def test_kill_at_each_step(ladle, place, import_four, way, request):
    files, option, before, after = WAYS[way]
    kind = request.node.callspec.params["place"]
    is_one_step = {"new": kind != "s3", "replace": kind == "local"}.get(way, way == "first append")
    command = [*import_four, f"{place.url}/a/b/out", *option]
    place.fill(files)
    steps = place.steps(command)
    seen = []
    for step in steps:
        place.fill(files)
        place.kill(command, step)
        left = place.contents()
        seen.append(rows(left))
        if is_one_step or (way != "append" and "a/b/out/_SUCCESS" in left):
            assert rows(left) in (before, after), step
        check_retry(ladle, place, command, way, left)
    assert before in seen and after in seen


@pytest.mark.parametrize("place", ["local", "hdfs"], indirect=True)
def test_kills_at_random_moments(ladle, place, import_four):
    """Each run has to clear up after those before it."""
    command = [*import_four, f"{place.url}/a/b/out", "--delete-target-dir"]
    start = time.monotonic()
    ladle(*command)
    duration, chance = time.monotonic() - start, random.Random(1)
    place.fill(OLD)
    for _ in range(12):
        with ladle.start(*command) as process:
            time.sleep(chance.uniform(0, duration))
            process.kill()
        left = place.contents()
        assert rows(left) in ([8, 9], ROWS) or (rows(left) == [] and is_committing(left))
    check_retry(ladle, place, command, "replace", left)


def killed_while_moving(ladle, place, command, moves, step=None):
    """An append whose first `moves` files of two have appeared. Returns the step of the kill."""
    if step is None:
        place.fill(OLD)
        _, trace = traced(ladle, command, "--trace=renameat2,unlink")
        step = calls(trace, r'^renameat2.*/out/part|^unlink.*/intent"')[moves]
    place.fill(OLD)
    place.kill(command, step)
    assert len(rows(place.contents())) == 2 + 2 * moves
    return step


def test_kill_at_each_step_of_the_recovery(ladle, place, import_four):
    command = [*import_four, f"{place.url}/a/b/out", "--append"]
    first_kill = killed_while_moving(ladle, place, command, 1)
    for step in place.steps(command):
        killed_while_moving(ladle, place, command, 1, first_kill)
        place.kill(command, step)
        check_retry(ladle, place, command, "append", place.contents())


@pytest.mark.parametrize(("moves", "kept"), [(1, []), (2, ROWS)])
def test_another_command_keeps_only_a_whole_result(ladle, place, import_four, moves, kept):
    command = [*import_four, f"{place.url}/a/b/out", "--append"]
    killed_while_moving(ladle, place, command, moves)
    assert "interrupted" in ladle(*command, "--where", "id = 1").stderr
    assert rows(place.contents()) == sorted([1, 8, 9, *kept])
    assert litter(place.contents()) == []


def test_undo_spares_files_of_others(ladle, place, import_four):
    command = [*import_four, f"{place.url}/a/b/out", "--append"]
    killed_while_moving(ladle, place, command, 1)
    (place.root / "a/b/out/part-m-00007").write_text("70\n7\n")
    ladle(*command)
    assert rows(place.contents()) == [*ROWS, 7, 8, 9, 70]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"version":1', '"version":2', "newer version"),
        ('"added"', '"add', "damaged"),
        ('"name":"part-m-00006"', '"name":"../other"', "it names ../other"),
    ],
)
def test_a_record_that_cannot_be_used_stops_the_run(ladle, place, import_four, old, new, complaint):
    command = [*import_four, f"{place.url}/a/b/out", "--append"]
    killed_while_moving(ladle, place, command, 1)
    (record,) = place.root.rglob("intent")
    record.write_text(record.read_text().replace(old, new))
    before = rows(place.contents())
    assert complaint in ladle.fails(*command)
    assert rows(place.contents()) == before


def test_replace_where_folders_cannot_be_exchanged(ladle, place, import_four):
    """As on NFS, which takes no flags for a rename."""
    command = [*import_four, f"{place.url}/a/b/out", "--delete-target-dir"]
    options = ["--trace=renameat2,rename", "--inject=renameat2:error=EINVAL"]
    for number in (1, 2, 3):
        place.fill(OLD)
        done, _ = traced(ladle, command, *options, f"--inject=rename:signal=KILL:when={number}")
        assert done.returncode < 0
        assert "exists" in ladle.fails(*command[:-1])
        assert place.contents() == OLD
    assert traced(ladle, command, *options)[0].returncode == 0
    assert rows(place.contents()) == ROWS


@pytest.mark.parametrize("way", WAYS)
def test_each_failing_call_leaves_the_old_state_or_succeeds(ladle, place, import_four, way):
    files, option, _, after = WAYS[way]
    command = [*import_four, f"{place.url}/a/b/out", *option]
    place.fill(files)
    _, trace = traced(ladle, command, f"--trace={place.syscalls},fsync")
    failed = set()
    for name, number in calls(trace, place.step_pattern):
        place.fill(files)
        inject = f"--inject={name}:error=EIO:when={number}"
        done, _ = traced(ladle, command, f"--trace={name}", inject)
        if done.returncode == 0:
            assert rows(place.contents()) == after
        else:
            failed.add(name)
            assert done.returncode == 1 and "Input/output error" in done.stderr
            assert place.contents() == files, (name, number)
    assert {"mkdir", "fsync", "renameat2"} <= failed
