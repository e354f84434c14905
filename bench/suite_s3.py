"""Writing lineitem to a MinIO on this machine, against writing it locally and uploading it."""

import subprocess
import sys

from harness import LADLE, Bench, Contender, folder_bytes
from support.s3 import Minio, texts

UPLOAD = """
import os, sys
from pyarrow import fs
store = fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], region="us-east-1")
fs.copy_files(sys.argv[1], sys.argv[2], destination_filesystem=store)
"""


def run(bench: Bench) -> None:
    minio = bench.stack.enter_context(Minio(bench.folder / "minio"))
    bucket, database, kept = minio.bucket(), bench.postgres, bench.folder / "kept"
    rows = bench.rows(2_000_000)
    table = bench.table(database, "lineitem", rows)
    command = [LADLE, "import", *database.login, "--table", table, "-m", "2"]
    command += ["--escaped-by", "\\", "--target-dir"]
    subprocess.run([*command, str(kept)], env=bench.env, check=True, capture_output=True)

    def check() -> None:
        sizes = texts(bucket.call("GET", query={"list-type": "2"}).body, "Contents/Size")
        assert sum(map(int, sizes)) == folder_bytes(kept), "the sizes differ"
        for key in bucket.names():
            bucket.call("DELETE", key)

    env = minio.environment
    upload = [sys.executable, "-c", UPLOAD, str(kept), f"{bucket.name}/out"]
    bench.compare(
        f"{rows:,} rows, {folder_bytes(kept) / 1e6:.0f} MB of text, to S3",
        [
            Contender("ladle import to S3", [*command, f"{bucket.url}/out"], check=check, env=env),
            Contender("ladle import to a local folder", [*command, bench.out]),
            Contender("pyarrow, uploading the finished files", upload, check=check, env=env),
        ],
    )
