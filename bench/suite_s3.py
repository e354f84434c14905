"""Parquet and text to MinIO on this machine, and Parquet from it."""

import imports
import stores
from databases import BASE
from formats import FORMATS, PARQUET
from harness import Bench, Trial
from support.s3 import Minio

SERVERS = (BASE,)


def new_store(bench: Bench) -> stores.Store:
    minio = bench.service("MinIO", lambda: Minio(bench.new_folder()))
    bucket = minio.bucket()

    def clear() -> None:
        for key in bucket.names():
            bucket.call("DELETE", key)

    def download() -> None:
        for key in bucket.names("rows/part"):
            (bench.out / key.removeprefix("rows/")).write_bytes(bucket.read(key))

    return stores.Store(f"{bucket.url}/rows", minio.environment, clear, download)


def to_store(bench: Bench, layout: str) -> Trial:
    store = new_store(bench)
    job = imports.Import(bench, bench.table(BASE, "lineitem"), FORMATS[layout])
    peers = {tool: job.script(tool, store.url) for tool in ("ADBC", "ConnectorX")}
    return stores.import_trial(job, store, peers)


def from_store(bench: Bench) -> Trial:
    store = new_store(bench)
    return stores.export_trial(bench, store, PARQUET, lambda job: job.script("ADBC", store.url))


def run(bench: Bench) -> None:
    for layout in "text", "Parquet":
        bench.row(f"{BASE}, lineitem to {layout} on S3", to_store, layout)
    bench.row(f"Parquet on S3 to {BASE}", from_store)
