"""Objects of many parts, listings of many pages, and a store that has bad moments."""

import itertools
import signal
import threading

import pyarrow.fs
import pyarrow.parquet
import pytest

from support.places import BIG_ROWS, FILL_BIG
from support.s3 import Message, StandIn, refusal

QUICK = ["-D", "fs.s3a.retry.interval=1ms"]
SMALL_PARTS = ["-D", "fs.s3a.multipart.size=5m", "-D", "fs.s3a.fast.upload.active.blocks=2"]
SAME = "select count(*) from big join back using (id, s)"


@pytest.fixture
def big(sqlite):
    """Arguments that import 17 MB into one file, and those that export them again."""
    sqlite.sql(FILL_BIG)
    return (
        [
            "import",
            *sqlite.login,
            *QUICK,
            *SMALL_PARTS,
            "--table",
            "big",
            "-m",
            "1",
            "--target-dir",
        ],
        ["export", *sqlite.login, *QUICK, "--table", "back", "--export-dir"],
    )


def through(front):
    return {"AWS_ENDPOINT_URL": front.url}


def test_many_parts_both_ways(ladle, sqlite, bucket, big):
    ladle(*big[0], f"{bucket.url}/out")
    assert bucket.call("HEAD", "out/part-m-00000").headers["etag"].endswith('-4"')
    expected = sqlite.sql("select id || ',' || s from big order by id")
    assert bucket.read("out/part-m-00000").decode() == expected
    ladle(*big[1], f"s3://{bucket.name}/out")
    assert sqlite.sql(SAME) == f"{BIG_ROWS}\n"


def test_parquet_is_read_by_ranges_and_by_another_client(ladle, sqlite, bucket, minio, big):
    ladle(*big[0], f"{bucket.url}/out", "--as-parquetfile")
    store = pyarrow.fs.S3FileSystem(
        access_key=minio.access_key,
        secret_key=minio.secret_key,
        endpoint_override=minio.url,
        region=minio.region,
    )
    table = pyarrow.parquet.read_table(f"{bucket.name}/out", filesystem=store)
    assert table["id"].to_pylist() == list(range(1, BIG_ROWS + 1))
    ladle(*big[1], f"{bucket.url}/out")
    assert sqlite.sql(SAME) == f"{BIG_ROWS}\n"


def test_an_empty_result(ladle, import_four, sqlite, bucket):
    ladle(*import_four, f"{bucket.url}/out", "--where", "id < 0")
    assert {bucket.read(key) for key in bucket.names()} == {b""}
    ladle("export", *sqlite.login, "--table", "t", "--export-dir", f"{bucket.url}/out/part-m-00000")


def test_nothing_appears_before_the_end_and_success_is_last(ladle, import_four, bucket, minio):
    changes = []

    def note(request):
        if request.method in ("PUT", "POST") and ".ladle" not in request.target:
            appears = "partNumber" not in request.target and "uploads" not in request.target
            changes.append((appears, request.target.partition("?")[0].rpartition("/")[2]))
        return minio.send(request)

    with StandIn(note) as front:
        ladle(*import_four, f"{bucket.url}/out", env=through(front))
    assert [appears for appears, _ in changes] == [False] * 4 + [True] * 3
    assert changes[-1][1] == "_SUCCESS"


def test_listings_of_several_pages(ladle, import_four, sqlite, bucket):
    for number in range(1005):
        bucket.write(f"in/{'_' if number < 998 else 'a b+'}{number}", b"%d\n" % number)
    ladle("export", *sqlite.login, "--table", "t", "--export-dir", f"{bucket.url}/in")
    assert sqlite.sql("select count(*), max(id) from t where id > 4") == "7\t1004\n"
    ladle(*import_four, f"{bucket.url}/in", "--delete-target-dir")
    assert bucket.names() == ["in/_SUCCESS", "in/part-m-00000", "in/part-m-00001"]


def test_replace_takes_folders_and_their_markers(ladle, import_four, bucket):
    for key in ("out/", "out/day=1/", "out/day=1/x", "out/day=2/", "out2/x", "out.x"):
        bucket.write(key, b"")
    ladle(*import_four, f"{bucket.url}/out", "--delete-target-dir")
    parts = ["out/_SUCCESS", "out/part-m-00000", "out/part-m-00001"]
    assert [key for key in bucket.names() if key != "out/"] == ["out.x", *parts, "out2/x"]


def cut_short(reply):
    return Message(reply.status, reply.headers, reply.body[: len(reply.body) // 2])


def error_inside_success(request, send):
    is_xml = request.method == "POST" or "list-type" in request.target
    body = b" \n" + refusal(200, "InternalError").body
    return Message(200, {}, body) if is_xml else send(request)


TROUBLES = {
    "503": lambda request, send: refusal(503, "SlowDown"),
    "error inside 200": error_inside_success,
    "reply lost": lambda request, send: send(request) and None,
    "reply cut short": lambda request, send: cut_short(send(request)),
}


@pytest.mark.parametrize("trouble", TROUBLES)
def test_every_request_fails_at_first(ladle, sqlite, bucket, minio, big, trouble):
    tries = {}

    def answer(request):
        key = (request.method, request.target, request.headers.get("range"))
        is_first = next(tries.setdefault(key, itertools.count())) % 3 < 2
        return TROUBLES[trouble](request, minio.send) if is_first else minio.send(request)

    bucket.write("out/old", b"old")
    with StandIn(answer) as front:
        ladle(*big[0], f"{bucket.url}/out", "--delete-target-dir", env=through(front))
        ladle(*big[1], f"{bucket.url}/out", env=through(front))
    assert bucket.names() == ["out/_SUCCESS", "out/part-m-00000"]
    assert bucket.uploads() == []
    assert sqlite.sql(SAME) == f"{BIG_ROWS}\n"


@pytest.mark.parametrize("broken", ["00002?partNumber", "00002?uploadId", "/intent"])
def test_a_lasting_503_leaves_the_old_state(ladle, import_four, bucket, minio, broken):
    def answer(request):
        fails = broken in request.target and request.method in ("PUT", "POST")
        return refusal(503, "SlowDown") if fails else minio.send(request)

    bucket.write("out/part-m-00000", b"9\n")
    with StandIn(answer) as front:
        command = [*import_four, f"{bucket.url}/out", "--append", *QUICK]
        assert "8 tries: injected (SlowDown, status 503)" in ladle.fails(
            *command, env=through(front)
        )
    assert (bucket.names(), bucket.uploads()) == (["out/part-m-00000"], [])


def test_a_replace_that_cannot_end_is_finished_by_the_next_run(ladle, import_four, bucket, minio):
    def answer(request):
        return (
            refusal(503, "SlowDown") if "00001?uploadId" in request.target else minio.send(request)
        )

    for name in ("part-m-00000", "_SUCCESS"):
        bucket.write(f"out/{name}", b"9\n")
    command = [*import_four, f"{bucket.url}/out", *QUICK]
    with StandIn(answer) as front:
        complaint = ladle.fails(*command, "--delete-target-dir", env=through(front))
    assert "may hold part of the new files" in complaint
    assert "out/_SUCCESS" not in bucket.names()
    assert "exists" in ladle.fails(*command)
    assert [bucket.read(key) for key in bucket.names()] == [b"", b"1\n2\n", b"3\n4\n"]


def test_an_interrupt_aborts_the_uploads(ladle, bucket, minio, big):
    is_uploading, has_ended = threading.Event(), threading.Event()

    def answer(request):
        if "partNumber=2" not in request.target:
            return minio.send(request)
        is_uploading.set()
        has_ended.wait()
        return None

    with StandIn(answer) as front:
        with ladle.start(*big[0], f"{bucket.url}/out", env=through(front)) as process:
            assert is_uploading.wait(60)
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
        has_ended.set()
    assert process.returncode != 0
    assert (bucket.names(), bucket.uploads()) == ([], [])


def test_a_store_that_stops_answering(ladle, import_four, bucket):
    has_ended = threading.Event()
    impatient = ["-D", "fs.s3a.connection.timeout=1s", "-D", "fs.s3a.retry.limit=0"]
    with StandIn(lambda _: has_ended.wait() and None) as front:
        complaint = ladle.fails(*import_four, f"{bucket.url}/out", *impatient, env=through(front))
        has_ended.set()
    assert "no answer for 1 s" in complaint


def test_an_interrupt_while_the_store_is_silent(ladle, bucket, minio, big):
    """Clearing up has little patience, and leaves the rest to the next run."""
    is_silent, has_ended = threading.Event(), threading.Event()

    def answer(request):
        if "partNumber=2" in request.target:
            is_silent.set()
        return has_ended.wait() and None if is_silent.is_set() else minio.send(request)

    command = [*big[0], f"{bucket.url}/out"]
    with StandIn(answer) as front:
        with ladle.start(*command, env=through(front)) as process:
            assert is_silent.wait(60)
            process.send_signal(signal.SIGINT)
            log = process.communicate(timeout=50)[1]
        has_ended.set()
    assert process.returncode == 1 and "error: interrupted" in log
    ladle(*command, "--where", "id = 1")
    assert (bucket.names(), bucket.uploads()) == (["out/_SUCCESS", "out/part-m-00000"], [])


def test_a_small_import_makes_few_requests(ladle, import_four, bucket, minio):
    asked = []
    with StandIn(lambda request: asked.append(request) or minio.send(request)) as front:
        ladle(*import_four, f"{bucket.url}/out", env=through(front))
    assert len(asked) <= 13 + 5 * 2  # five for each file


def test_a_key_that_is_too_long(ladle, import_four, bucket):
    target = f"{bucket.url}/" + "/".join(["n" * 203] * 5)
    assert "at most 1024 bytes" in ladle.fails(*import_four, target)
    assert bucket.names() == []


def test_an_object_that_changes_while_it_is_read(ladle, sqlite, bucket, minio, big):
    def answer(request):
        if "if-match" in request.headers:
            bucket.write("in/x", b"2,b\n" * 50_000)
        return minio.send(request)

    bucket.write("in/x", b"".join(b"%d,a\n" % number for number in range(20_000)))
    with StandIn(answer) as front:
        assert "was replaced" in ladle.fails(*big[1], f"{bucket.url}/in", env=through(front))
    assert sqlite.sql("select count(*) from back") == "0\n"


@pytest.mark.parametrize(
    ("step", "trouble"),
    [
        ("?uploads", TROUBLES["reply lost"]),  # on a kept connection, so that libcurl repeats it
        ("?partNumber", lambda request, send: refusal(400, "KMS.ThrottlingException")),
        ("?uploadId", lambda request, send: refusal(200, "SomethingNew")),
    ],
    ids=["start", "part", "end"],
)
def test_one_step_of_an_upload_fails_once(ladle, import_four, bucket, minio, step, trouble):
    tries = itertools.count()

    def answer(request):
        strikes = f"00000{step}" in request.target and next(tries) == 0
        return trouble(request, minio.send) if strikes else minio.send(request)

    with StandIn(answer) as front:
        ladle(*import_four, f"{bucket.url}/out", *QUICK, env=through(front))
    assert next(tries) == 2
    assert (bucket.read("out/part-m-00000"), bucket.uploads()) == (b"1\n2\n", [])
