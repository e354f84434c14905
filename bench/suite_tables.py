"""A whole database of small tables."""

import shlex
from pathlib import Path

import clients
import shapes
from databases import MAIN
from harness import LADLE, Bench, Trial
from results import Target
from shapes import Database
from support.servers import MariaDB, PostgreSQL, Server, program
from timing import Command, Contender, expect

TABLES = 500
ROWS = 1000


def filled(bench: Bench, kind: str, tables: int) -> Database:
    """A server of its own, which holds nothing else."""
    db: Server = bench.service(f"{kind} of tables", MariaDB if kind == "MariaDB" else PostgreSQL)
    shapes.create(db, "even", "t0", ROWS)
    like = "like t0" if db.scheme == "mysql" else "(like t0 including all)"
    copy = f"create table t{{0}} {like}; insert into t{{0}} select * from t0;"
    settle = "" if db.scheme == "mysql" else "vacuum analyze"
    db.sql("".join(map(copy.format, range(1, tables))) + settle)
    return db


def dump_tools(db: Database, out: Path) -> dict[str, Command]:
    assert isinstance(db, Server)
    if db.scheme == "mysql":
        dump = [program("mariadb-dump"), "--no-defaults", *clients.mysql_login(db), db.database]
        dump += ["--single-transaction"]
        return {
            "mariadb-dump": clients.together([f"{shlex.join(dump)} >{out}/all"], f"mkdir {out}"),
            "mydumper": clients.mydumper(db, 4, out),
        }
    dump = [program("pg_dump"), clients.plain_url(db)]
    return {
        "pg_dump": clients.together([f"{shlex.join(dump)} >{out}/all"], f"mkdir {out}"),
        "pg_dump -j 4": [*dump, "-Fd", "-j4", "-Z0", "--no-sync", f"--file={out}"],
    }


def all_tables(bench: Bench, db: Database, tables: int) -> Trial:
    def check(_output: str) -> None:
        files = (path for path in bench.out.rglob("[!._]*") if path.is_file())
        lines = sum(path.read_bytes().count(b"\n") for path in files)
        expect(min(lines, tables * ROWS), tables * ROWS)

    ours = [LADLE, "import-all-tables", *db.login, "--warehouse-dir", str(bench.out)]
    # In one message, so that it waits for the server once.
    queries = ";".join(f"copy t{number} to stdout" for number in range(tables))
    if db.scheme == "mysql":
        queries = " union all ".join(f"select * from t{number}" for number in range(tables))
    client = clients.client(db, queries)
    lowest = Contender("floor", client, lambda output: expect(output.count("\n"), tables * ROWS))
    peers = [Contender(name, each, check) for name, each in dump_tools(db, bench.out).items()]
    return Trial(tables * ROWS, Contender("Ladle", ours, check), lowest, Target(workers=4), peers)


def nearby(bench: Bench, kind: str) -> Trial:
    tables = max(2, round(TABLES * bench.scale))
    return all_tables(bench, filled(bench, kind, tables), tables)


def run(bench: Bench) -> None:
    for kind in MAIN:
        bench.row(f"{kind}, tables of {ROWS:,} rows to text", nearby, kind)
        bench.stop_services()
