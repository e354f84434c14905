"""ODBC on one connection: lineitem to Parquet, and an export."""

import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import exports
import imports
from databases import BASE, MAIN
from formats import PARQUET
from harness import PROGRAMS, Bench, Table, Trial
from results import Target
from support import odbc, tools
from timing import Contender, expect

SERVERS = MAIN
ROWS = 500_000
EXPORT_ROWS = 100_000
PEER_VERSION = "11.0.1"
# What Ladle asks of the drivers for streaming, given to the others too.
STREAMING = {"postgresql": "UseDeclareFetch=1;Fetch=8192;CommLog=0", "mysql": "FORWARDONLY=1"}


def odbc2parquet(bench: Bench) -> Path:
    """Built on first use, where there is a Rust compiler. Without one, it is left out."""
    root = tools.CACHE / f"odbc2parquet-{PEER_VERSION}"
    program = root / "bin" / "odbc2parquet"
    if bench.with_peers and not program.exists() and shutil.which("cargo"):
        install = ["cargo", "install", "--locked", "--root", str(root)]
        subprocess.run([*install, f"odbc2parquet@{PEER_VERSION}"], check=False)
    return program


def connection_string(table: Table) -> str:
    user, password = table.db.login[3::2]
    settings = f"UID={user};PWD={password};{STREAMING[table.db.scheme]}"
    return f"{odbc.connection_string(table.db)};{settings}"


def through_odbc(ladle: Contender, table: Table) -> Contender:
    url = odbc.login(table.db)[1]
    return replace(ladle, command=[url if word == table.db.url else word for word in ladle.command])


def to_parquet(bench: Bench, kind: str) -> Trial:
    table = bench.table(kind, "lineitem", ROWS)
    job, login = imports.Import(bench, table, PARQUET, 1), connection_string(table)
    fetch = [str(PROGRAMS / "odbc_fetch"), login, *job.queries]
    lowest = Contender("floor", fetch, lambda output: expect(int(output), table.rows))
    command = [str(odbc2parquet(bench)), "query", "--connection-string", login]
    command += ["--column-compression-default", "snappy", f"{bench.out}/all.parquet", *job.queries]
    peer = Contender("odbc2parquet", command, job.check_files, bench.out.mkdir)
    ours = through_odbc(job.ladle(), table)
    return Trial(table.rows, ours, lowest, Target(1.25, workers=1), [peer])


def from_parquet(bench: Bench) -> Trial:
    table = bench.table(BASE, "even", EXPORT_ROWS)
    job = exports.Export(bench, table, PARQUET)
    command = [str(odbc2parquet(bench)), "insert", "--connection-string", connection_string(table)]
    peer = job.contender("odbc2parquet", [*command, *job.folder.glob("part*"), "loaded"])
    trial = job.trial(through_odbc(job.ladle(job.folder), table), [peer])
    return replace(trial, target=Target(workers=1))  # ODBC has no way to the bulk loader


def run(bench: Bench) -> None:
    for kind in MAIN:
        bench.row(f"{kind} through ODBC to Parquet", to_parquet, kind)
    bench.row(f"Parquet through ODBC to {BASE}", from_parquet)
