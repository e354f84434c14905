"""A run with nothing new, beside the database's own client running one indexed query."""

from harness import LADLE, Bench, Contender
from support.servers import Server, call, program


def client(server: Server, sql: str) -> Contender:
    if server.scheme == "mysql":
        login = ["--no-defaults", f"-P{server.port}", f"-u{server.user}", f"-p{server.password}"]
        command = [program("mariadb"), *login, f"-h{server.host}", server.database, "-e", sql]
    else:
        login = ["-X", f"-p{server.port}", f"-U{server.user}"]
        command = [program("psql"), *login, f"-h{server.host}", server.database, "-c", sql]
    return Contender("the database's client", command, env={"PGPASSWORD": server.password})


def run(bench: Bench) -> None:
    rows = bench.rows(1_000_000)
    for server in bench.mariadb, bench.postgres:
        is_mysql = server.scheme == "mysql"
        numbers = f"seq_1_to_{rows}" if is_mysql else f"generate_series(1, {rows}) seq"
        time = "datetime" if is_mysql else "timestamp"
        server.sql(
            f"create table quiet (id bigint primary key, changed {time});"
            f"insert into quiet select seq, timestamp '2020-01-01 00:00:00' from {numbers};"
            f"create index quiet_changed on quiet (changed); analyze {'table' * is_mysql} quiet"
        )
        target = bench.folder / f"quiet-{server.scheme}"
        target.mkdir()
        source = ["import", *server.login, "--table", "quiet", "--target-dir", str(target)]
        modes = {
            "append": ["--check-column", "id", "--last-value", str(rows)],
            "lastmodified": ["--check-column", "changed", "--last-value", "2021-01-01", "--append"],
        }
        contenders = [client(server, "select max(id) from quiet")]
        for mode, bounds in modes.items():
            command, job = [*source, "--incremental", mode, *bounds], f"{server.scheme}-{mode}"
            record = "-Dsqoop.metastore.client.record.password=true"
            call([LADLE, "job", record, "--create", job, "--", *command], env=bench.env)
            contenders += [
                Contender(f"ladle import, {mode}", [LADLE, *command]),
                Contender(f"ladle job --exec, {mode}", [LADLE, "job", "--exec", job]),
            ]
        title = f"Nothing new in {rows:,} rows of {type(server).__name__}"
        bench.compare(title, contenders, turns=bench.turns * 7)
        if any(target.iterdir()):
            raise SystemExit(f"a run with nothing new wrote to {target}")
        server.sql("drop table quiet")
