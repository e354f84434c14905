"""Exports beside the servers' own loaders and the peers, into tables with a primary key."""

import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from harness import LADLE, Bench, Contender
from suite_import import plain_url
from support.servers import Server, program

INSERT_ROWS = 600_000
UPSERT_ROWS = 1_000_000
TABS = ["--fields-terminated-by", "\\t"]


class Trial:
    """The rows of a narrow table in files, and a table `loaded` like it."""

    def __init__(self, bench: Bench, server: Server, rows: int) -> None:
        self.bench, self.server, self.rows = bench, server, rows
        self.mysql = server.scheme == "mysql"
        self.source = bench.table(server, "even", rows)
        like = f"like {self.source}" if self.mysql else f"(like {self.source} including all)"
        server.sql(f"drop table if exists loaded; create table loaded {like}")

    def files(self, name: str, parts: int, *options: str) -> list[Path]:
        folder = self.bench.folder / f"{self.server.scheme}-{self.rows}-{name}"
        what = ["--table", self.source, "-m", str(parts), "--target-dir", str(folder), *options]
        command = [LADLE, "import", *self.server.login, *what]
        subprocess.run(command, env=self.bench.env, capture_output=True, check=True)
        return sorted(folder.glob("part*"))

    def contender(self, name: str, command: Sequence[str | Path], stale: bool = False) -> Contender:
        """With `stale`, the table starts with every other row, in an older state."""
        totals = "select count(*), sum(quantity), sum(price), max(sold), sum(length(note)) from "

        def prepare() -> None:
            self.server.sql("truncate loaded")
            if stale:
                old = f"select id, -1, 0, sold, note from {self.source} where id % 2 = 0"
                settle = "analyze table" if self.mysql else "vacuum analyze"
                self.server.sql(f"insert into loaded {old}; {settle} loaded")

        def check() -> None:
            assert self.server.sql(totals + "loaded") == self.server.sql(totals + self.source), name

        return Contender(name, command, prepare, check)

    def client(self, sql: str) -> str:
        server = self.server
        if not self.mysql:
            return shlex.join(
                [program("psql"), plain_url(server), "-Xq", "-vON_ERROR_STOP=1", "-c", sql]
            )
        login = [f"-h{server.host}", f"-P{server.port}", f"-u{server.user}", f"-p{server.password}"]
        return shlex.join([program("mariadb"), "--no-defaults", *login, server.database, "-e", sql])

    def own_loader(self, files: list[Path]) -> Contender:
        load = (
            "load data local infile '{}' into table loaded"
            if self.mysql
            else "\\copy loaded from '{}'"
        )
        script = " ".join(self.client(load.format(path)) + " &" for path in files) + " wait"
        name = "LOAD DATA" if self.mysql else "\\copy"
        return self.contender(f"{name} on {len(files)}", ["sh", "-c", script])

    def ladle(self, name: str, files: list[Path], *options: str) -> Contender:
        what = ["--table", "loaded", "--export-dir", str(files[0].parent), *TABS, *options]
        command = [LADLE, "export", *self.server.login, *what]
        return self.contender(f"Ladle {name}", command, stale="--update-key" in options)

    def peer(self, name: str, parquet: Path) -> Contender:
        script = Path(__file__).with_name("export_peers.py")
        what = [name.lower(), plain_url(self.server), str(parquet), "loaded"]
        return self.contender(f"{name} from Parquet", [sys.executable, script, *what])

    def single_upserts(self, text: Path) -> Contender:
        """One statement a row, sent a thousand at a time, all in one transaction."""
        names = ["quantity", "price", "sold", "note"]
        head, new = (
            ("on duplicate key update", "values({})")
            if self.mysql
            else ("on conflict (id) do update set", "excluded.{}")
        )
        tail = head + " " + ", ".join(f"{name} = {new.format(name)}" for name in names)
        between, end = (";", "//") if self.mysql else ("\\;", ";")
        script = self.bench.folder / "upserts.sql"
        with text.open() as lines, script.open("w") as out:
            out.write("begin;\n" + "delimiter //\n" * self.mysql)
            for number, line in enumerate(lines, 1):
                values = line.rstrip("\n").replace("\t", "','")
                ending = between if number % 1000 else end
                out.write(f"insert into loaded values ('{values}') {tail}{ending}\n")
            out.write(f"commit{end}\n")
        command = self.client(f"source {script}" if self.mysql else f"\\i {script}")
        return self.contender("batched single-row upserts", ["sh", "-c", command], stale=True)


def compare_inserts(bench: Bench, name: str, server: Server) -> None:
    trial = Trial(bench, server, bench.rows(INSERT_ROWS))
    text, halves = trial.files("text", 1, *TABS), trial.files("halves", 2, *TABS)
    parquet = trial.files("parquet", 1, "--as-parquetfile")
    title = f"{name}: insert of {trial.rows:,} narrow rows"
    own = trial.own_loader(text)
    bench.compare(
        title, [own, trial.ladle("from text", text), trial.ladle("from Parquet", parquet)]
    )
    peers = [
        trial.peer(peer, parquet[0]) for peer in ["DuckDB", *([] if trial.mysql else ["ADBC"])]
    ]
    if bench.with_peers:
        bench.compare(f"{name}: the same by peers", [own, *peers], turns=1)
    steps = trial.ladle("with --commit-every", halves, "--commit-every", "100000", "-m", "2")
    bench.compare(f"{name}: the same on two connections", [trial.own_loader(halves), steps])


def compare_upserts(bench: Bench, name: str, server: Server) -> None:
    trial = Trial(bench, server, bench.rows(UPSERT_ROWS))
    text = trial.files("upserts", 1, *TABS)
    upsert = trial.ladle("upsert", text, "--update-key", "id", "--update-mode", "allowinsert")
    title = f"{name}: upsert of {trial.rows:,} rows, half new"
    bench.compare(title, [upsert, trial.single_upserts(text[0])], turns=1)


def run(bench: Bench) -> None:
    for name, server in [("MariaDB", bench.mariadb), ("PostgreSQL", bench.postgres)]:
        compare_inserts(bench, name, server)
        compare_upserts(bench, name, server)
