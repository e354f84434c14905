"""What a killed run of an earlier release left is still settled.

The files in `records` are as release 0.1.0 writes them, and never change. That for S3 gets the
ticket of an upload that the test starts.
"""

import os
from pathlib import Path

import pytest

from support.s3 import texts

WORK = "1e5021a631b9faa1-3fbf3fa8204bbc62"
OLD = {"part-m-00000": b"2\n8\n", "part-m-00005": b"9\n", "_SUCCESS": b""}


def record(name):
    return (Path(__file__).with_name("records") / f"v1-{name}.json").read_bytes()


def below(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


def test_an_append_is_known_again_by_its_command(ladle, place, import_four, sqlite):
    (ladle.folder / "s.db").symlink_to(sqlite.path)
    arrived = {"part-m-00006": b"5\n6\n", "part-m-00007": b"6\n7\n"}
    place.fill(below("out", OLD | arrived | {f".ladle/{WORK}/intent": record("append")}))
    same = ["import", "--connect", "jdbc:sqlite:s.db", "--table", "t", "-m", 1, "--append"]
    assert "its files are taken out" in ladle(*same, "--target-dir", "place/out").stderr
    assert place.contents() == below("out", OLD | {"part-m-00006": b"1\n2\n3\n4\n"})


def test_half_a_merge_is_undone(ladle, place, import_four):
    work = {"intent": record("merge"), "new/_SUCCESS": b""}
    work |= {f"old-{number}": OLD[name] for number, name in enumerate(sorted(OLD))}
    place.fill(
        below("out", below(f".ladle/{WORK}", work) | {"part-r-00000": b"8\n9\n1\n2\n3\n4\n"})
    )
    assert "exists already" in ladle.fails(*import_four, "place/out")
    assert place.contents() == below("out", OLD)


@pytest.mark.parametrize("has_arrived", [False, True])
def test_a_replace_by_two_renames(ladle, place, import_four, has_arrived):
    new = {"part-m-00000": b"1\n2\n", "part-m-00001": b"3\n4\n", "_SUCCESS": b""}
    new = below("out" if has_arrived else f".out.ladle/{WORK}/new", new)
    work = below("old-0", OLD) | {"intent": record("replace")}
    place.fill(new | below(f".out.ladle/{WORK}", work))
    for name in new:
        os.utime(place.root / name, ns=(0, 1798896894284 * 10**6))
    assert "exists already" in ladle.fails(*import_four, "place/out")
    assert place.contents() == (new if has_arrived else below("out", OLD))


@pytest.mark.parametrize("place", ["s3"], indirect=True)
def test_a_replace_on_s3_is_finished(ladle, place, bucket, import_four):
    place.fill(below("out", OLD))
    key, mark = "out/part-m-00000", {"x-amz-meta-ladle-upload": "0123456789abcdef"}
    (upload,) = texts(bucket.call("POST", key, {"uploads": ""}, headers=mark).body, "UploadId")
    part = bucket.call("PUT", key, {"partNumber": "1", "uploadId": upload}, b"1\n")
    ticket = f"{upload} {part.headers['etag']}".replace('"', '\\"')
    bucket.write(f"out/.ladle/{WORK}/intent", record("s3").replace(b"UPLOAD", ticket.encode()))
    assert "exists already" in ladle.fails(*import_four, f"{bucket.url}/out")
    assert place.contents() == {key: b"1\n", "out/_SUCCESS": b""}
