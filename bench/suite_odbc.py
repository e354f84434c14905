"""Import to Parquet through ODBC, beside a bare array-fetch loop and odbc2parquet."""

import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet

from harness import LADLE, PROGRAMS, Bench, Contender
from support import odbc, tools
from support.servers import Server

PEER_VERSION = "11.0.1"
# What Ladle asks of the drivers for streaming, given to the others too.
STREAMING = {"postgresql": "UseDeclareFetch=1;Fetch=8192;CommLog=0", "mysql": "FORWARDONLY=1"}


def odbc2parquet() -> Path | None:
    """Built on first use, where there is a Rust compiler."""
    root = tools.CACHE / f"odbc2parquet-{PEER_VERSION}"
    program = root / "bin" / "odbc2parquet"
    if not program.exists():
        if shutil.which("cargo") is None:
            print("odbc2parquet is left out: building it needs cargo")
            return None
        install = ["cargo", "install", "-j1", "--locked", "--root", str(root)]
        subprocess.run(["nice", "-n", "19", *install, f"odbc2parquet@{PEER_VERSION}"], check=True)
    return program


def compare(bench: Bench, server: Server, driver: str, peer: Path | None) -> None:
    rows = bench.rows(1_000_000)
    table = bench.table(server, "lineitem", rows)
    query = f"select * from {table}"
    settings = f"UID={server.user};PWD={server.password};{STREAMING[server.scheme]}"
    bare = f"{odbc.connection_string(server, driver)};{settings}"

    def check() -> None:
        written = sum(
            pyarrow.parquet.read_metadata(f).num_rows for f in bench.out.glob("*.parquet")
        )
        assert written == rows, f"{written} of {rows} rows"

    ladle = [LADLE, "import", *odbc.login(server, driver), "--table", table, "-m", "1"]
    contenders = [
        Contender("bare array fetch", [PROGRAMS / "odbc_fetch", bare, query]),
        Contender("ladle", [*ladle, "--as-parquetfile", "--target-dir", bench.out], check=check),
    ]
    if peer is not None:
        options = ["--connection-string", bare, "--column-compression-default", "snappy"]
        command = [str(peer), "query", *options, str(bench.out / "all.parquet"), query]
        contenders.append(Contender("odbc2parquet", command, bench.out.mkdir, check))
    bench.compare(f"{driver}: {rows:,} rows to Parquet", contenders)


def run(bench: Bench) -> None:
    peer = odbc2parquet()
    for server in (bench.postgres, bench.mariadb):
        compare(bench, server, odbc.DRIVERS[server.scheme], peer)
