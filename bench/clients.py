"""Shell commands for the databases' own programs."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from databases import uses_tls
from shapes import Database
from support.servers import Server, program
from support.sqlite import SQLite

NAMES = {"mysql": "mariadb", "postgresql": "psql", "sqlite": "sqlite3"}


def plain_url(db: Database) -> str:
    if isinstance(db, SQLite):
        return f"sqlite://{db.path}"
    url = f"{db.scheme}://{db.user}:{db.password}@{db.host}:{db.port}/{db.database}"
    if db.scheme == "postgresql":  # says so at once, which saves a round trip
        return url + ("?sslmode=require" if uses_tls(db) else "?sslmode=disable")
    return url


def mysql_login(db: Server) -> list[str]:
    return ["-h", db.host, "-P", str(db.port), "-u", db.user, f"--password={db.password}"]


def client(db: Database, *statements: str) -> list[str]:
    """Runs them in one session, and prints rows as lines of tab-separated values."""
    if isinstance(db, SQLite):
        return ["sqlite3", "-bail", "-tabs", str(db.path), *statements]
    if db.scheme == "mysql":
        style = ["--no-defaults", "--default-character-set=utf8mb4", "--quick", "-BN"]
        return [
            program("mariadb"),
            *style,
            *mysql_login(db),
            db.database,
            "-e",
            ";".join(statements),
        ]
    each = (f"--command={statement}" for statement in statements)
    return [program("psql"), "-XqAt", "-F\t", "-vON_ERROR_STOP=1", plain_url(db), *each]


def dump(db: Database, query: str) -> str:
    """Prints a query's rows in the fastest way, a line each."""
    return shlex.join(
        client(db, f"copy ({query}) to stdout" if db.scheme == "postgresql" else query)
    )


def load_statement(db: Database, table: str, path: str | Path) -> str:
    """Loads what `dump` prints. On MySQL and SQLite, that holds only without NULLs and blobs."""
    return {
        "mysql": f"load data local infile '{path}' into table {table} character set utf8mb4",
        "postgresql": f"\\copy {table} from '{path}'",
        "sqlite": f".import {path} {table}",
    }[db.scheme]


def mydumper(db: Server, threads: int, out: Path) -> list[str]:
    how = ["-t", str(threads), "--no-locks", *["--ssl"] * uses_tls(db)]
    return ["mydumper", *mysql_login(db), *how, "-B", db.database, "-o", str(out)]


def together(scripts: Iterable[str], first: str = ":") -> list[str]:
    """Runs shell commands side by side."""
    return ["sh", "-c", f"{first}; {' '.join(f'{script} &' for script in scripts)} wait"]
