"""Imports to text and Parquet on two connections, beside the floor and the peers."""

import shlex
import sys
from pathlib import Path

import pyarrow.parquet

from floor import floor, shares
from harness import LADLE, Bench, Contender, folder_bytes
from support.servers import Server, program

ROWS = {"lineitem": 3_000_000, "wide": 200_000, "prose": 200_000}
FORMATS = {"text": ["--fields-terminated-by", "\\t"], "parquet": ["--as-parquetfile"]}


def plain_url(server: Server) -> str:
    login = f"{server.user}:{server.password}@{server.host}:{server.port}"
    return f"{server.scheme}://{login}/{server.database}"


def ladle(bench: Bench, server: Server, table: str, kind: str, connections: int = 2) -> Contender:
    what = ["--table", table, "-m", str(connections), "--target-dir", str(bench.out)]
    return Contender(f"Ladle to {kind}", [LADLE, "import", *server.login, *what, *FORMATS[kind]])


def python_peer(bench: Bench, server: Server, table: str, kind: str, name: str) -> Contender:
    script = Path(__file__).with_name("peers.py")
    what = [name.lower(), kind, plain_url(server), str(bench.out), table, *shares(server, table, 2)]
    return Contender(f"{name} to {kind}", [sys.executable, script, *what])


def own_tool(bench: Bench, server: Server, table: str, rows: int) -> Contender:
    if server.scheme == "mysql":
        login = [
            "-h",
            server.host,
            "-P",
            str(server.port),
            "-u",
            server.user,
            "-p",
            server.password,
        ]
        what = ["-B", server.database, "-T", table, "-t", "2", "-r", str(rows // 8), "--no-locks"]
        return Contender("mydumper to SQL text", ["mydumper", *login, *what, "-o", bench.out])
    copies = [
        shlex.join([program("psql"), plain_url(server), "-Xc", f"copy ({query}) to stdout"])
        + f" > {bench.out}/{number} &"
        for number, query in enumerate(shares(server, table, 2))
    ]
    script = f"mkdir {bench.out}; {' '.join(copies)} wait"
    return Contender("two psql COPY to text", ["sh", "-c", script])


def compare_sizes(bench: Bench, server: Server, table: str) -> None:
    bench.time(ladle(bench, server, table, "parquet"))
    theirs = bench.folder / "pyarrow.parquet"
    pyarrow.parquet.write_table(pyarrow.parquet.read_table(bench.out), theirs)
    ratio = folder_bytes(bench.out) / theirs.stat().st_size
    print(f"  Ladle's Parquet files are {ratio:.2f}x the size of pyarrow's")


def compare_tenfold(bench: Bench, name: str, server: Server) -> None:
    """For the memory at ten times the rows."""
    rows = bench.rows(ROWS["lineitem"])
    ten = " union all ".join(f"select {n} as n" for n in range(10))
    table = bench.table(server, "lineitem", rows)
    server.sql(f"create view tenfold as select l.* from {table} l, ({ten}) ten")
    contenders = [ladle(bench, server, "tenfold", kind) for kind in FORMATS]
    for each in contenders:
        each.command = [*each.command, "--split-by", "id"]
    bench.compare(f"{name}, lineitem, {10 * rows:,} rows, -m 2", contenders, turns=1)


def run_on(bench: Bench, name: str, server: Server) -> None:
    peers = ["ConnectorX", "DuckDB", *(["ADBC"] if server.scheme == "postgresql" else [])]
    for shape, full in ROWS.items():
        rows = bench.rows(full)
        table = bench.table(server, shape, rows)
        contenders = [floor(bench, server, table, 2)]
        contenders += [ladle(bench, server, table, kind) for kind in FORMATS]
        if bench.with_peers:
            contenders += [own_tool(bench, server, table, rows)]
            contenders += [python_peer(bench, server, table, k, p) for k in FORMATS for p in peers]
        bench.compare(f"{name}, {shape}, {rows:,} rows, -m 2", contenders)
        compare_sizes(bench, server, table)
    rows = bench.rows(ROWS["lineitem"])
    table = bench.table(server, "lineitem", rows)
    contenders = [floor(bench, server, table, 1)]
    contenders += [ladle(bench, server, table, kind, 1) for kind in FORMATS]
    bench.compare(f"{name}, lineitem, {rows:,} rows, -m 1", contenders)
    compare_tenfold(bench, name, server)


def run(bench: Bench) -> None:
    run_on(bench, "MariaDB", bench.mariadb)
    run_on(bench, "PostgreSQL", bench.postgres)
