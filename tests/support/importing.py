"""Short ways to import the table t and look at the result."""

import json

import pytest

from support.program import lines

MYSQLS = pytest.mark.parametrize("db", ["mariadb", "mysql"], indirect=True)
SERVERS = pytest.mark.parametrize("db", ["mariadb", "mysql", "postgres"], indirect=True)
PROTOCOLS = pytest.mark.parametrize("db", ["mariadb", "postgres"], indirect=True)


def command(db, *more, url=""):
    what = [] if "--query" in more or "--table" in more else ["--table", "t"]
    target = ["--target-dir", "out", "--delete-target-dir", "--report", "report.json"]
    return ["import", "--connect", db.url + url, *db.login[2:], *what, *more, *target]


def imported(program, db, *more, url="", **options):
    """The sorted lines of an import of t."""
    program(*command(db, *more, url=url), **options)
    return lines(program.folder / "out")


def refused(program, db, *more, url="", **options):
    """The message of an import that must leave everything as it was."""
    before = sorted(p for p in program.folder.rglob("*") if p.name != "report.json")
    message = program.fails(*command(db, *more, url=url), **options)
    assert sorted(p for p in program.folder.rglob("*") if p.name != "report.json") == before
    return message


def report(program):
    return json.loads((program.folder / "report.json").read_text())


def fill(db, count, values, columns="id bigint primary key, v int", before=""):
    """Makes t, with `values` of n from 1 to `count`; `before` sets up the session."""
    digits = " union all ".join(f"select {d} as d" for d in range(10))
    places = range(len(str(count - 1)))
    number = " + ".join(f"d{i}.d * {10**i}" for i in places)
    counter = f"select 1 + {number} as n from " + ", ".join(f"({digits}) d{i}" for i in places)
    db.sql(f"create table t ({columns});")
    rows = f"select {values} from ({counter}) c where n <= {count} order by n"
    db.sql(f"{before and before + ';'} insert into t {rows};")
    db.sql("analyze table t" if db.scheme == "mysql" else "analyze t")
