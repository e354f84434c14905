"""A whole database of small tables, beside the database's own dump tool; and one small table."""

from harness import LADLE, Bench, Contender
from suite_import import plain_url
from support.servers import MariaDB, PostgreSQL, Server, program

TABLES = 500
ROWS = 1000


def run_on(bench: Bench, name: str, server: Server) -> None:
    first = bench.table(server, "even", ROWS)
    mysql = server.scheme == "mysql"
    like = f"like {first}" if mysql else f"(like {first} including all)"
    copies = (
        f"create table t{i} {like}; insert into t{i} select * from {first};"
        for i in range(1, TABLES)
    )
    server.sql("".join(copies) + ("" if mysql else "vacuum analyze"))
    if mysql:
        login = [
            f"-h{server.host}",
            f"-P{server.port}",
            f"-u{server.user}",
            f"-p{server.password}",
            server.database,
        ]
        dump = [
            program("mariadb-dump"),
            "--single-transaction",
            f"--result-file={bench.out}.sql",
            *login,
        ]
        client = [program("mariadb"), *login, "-e"]
    else:
        dump = [program("pg_dump"), f"--file={bench.out}.sql", plain_url(server)]
        client = [program("psql"), plain_url(server), "-Xc"]
    everything = [LADLE, "import-all-tables", *server.login, "--warehouse-dir", str(bench.out)]
    bench.compare(
        f"{name}, {TABLES} tables of {ROWS:,} rows",
        [
            Contender("dump tool", dump),
            Contender("Ladle", everything),
            Contender("Ladle -m 1", [*everything, "-m", "1"]),
        ],
    )
    one = [LADLE, "import", *server.login, "--table", first, "--target-dir", str(bench.out)]
    bench.compare(
        f"{name}, one table of {ROWS:,} rows",
        [
            Contender("own client", [*client, f"select * from {first}"]),
            Contender("Ladle to text", one),
            Contender("Ladle to Parquet", [*one, "--as-parquetfile"]),
        ],
        turns=15,
    )


def run(bench: Bench) -> None:
    with MariaDB() as mariadb:
        run_on(bench, "MariaDB", mariadb)
    with PostgreSQL() as postgres:
        run_on(bench, "PostgreSQL", postgres)
