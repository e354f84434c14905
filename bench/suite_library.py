"""A transform that passes rows through, and a table read into pyarrow."""

import sys

from floor import floor, shares
from harness import PROGRAMS, Bench, Contender
from suite_import import ROWS, ladle, plain_url
from support.program import BUILD, ROOT

WITH_LADLE = """import sys, ladle_arrow
table = ladle_arrow.Ladle(sys.argv[2]).read(*sys.argv[3:]).read_all()
assert table.num_rows == int(sys.argv[1])"""
WITH_CONNECTORX = """import sys, connectorx
table = connectorx.read_sql(sys.argv[2], sys.argv[3:], return_type="arrow")
assert table.num_rows == int(sys.argv[1])"""


def run(bench: Bench) -> None:
    rows = bench.rows(ROWS["lineitem"])
    for name, server in ("MariaDB", bench.mariadb), ("PostgreSQL", bench.postgres):
        table = bench.table(server, "lineitem", rows)
        plain = ladle(bench, server, table, "text")
        passing = Contender("with a transform", [PROGRAMS / "passthrough", *plain.command[1:]])
        bench.compare(f"{name}, lineitem, {rows:,} rows, -m 2", [plain, passing], 5)
        ours = [str(BUILD / "libladle.so"), "import", *server.login, "--table", table, "-m", "2"]
        theirs = [plain_url(server), *shares(server, table, 2)]
        bench.compare(
            f"{name}, the same into pyarrow",
            [
                floor(bench, server, table, 2),
                Contender(
                    "libladle",
                    [sys.executable, "-c", WITH_LADLE, str(rows), *ours],
                    env={"PYTHONPATH": str(ROOT / "examples")},
                ),
                Contender(
                    "ConnectorX", [sys.executable, "-c", WITH_CONNECTORX, str(rows), *theirs]
                ),
            ],
        )
