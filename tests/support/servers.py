"""Throw-away MariaDB, MySQL and PostgreSQL servers for tests and benchmarks.

    with MariaDB() as db:
        db.sql("create table t (id int)")
        print(db.url, db.user, db.password, db.port)

A server lives in a temporary folder, listens on a free loopback port, speaks
UTF-8, runs in UTC, and is stopped and removed on leaving the block.
"""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from support import tools

START_SECONDS = 120


class ServerError(Exception):
    """A server did not start, or refused some SQL."""


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    return port


def program(name: str) -> str:
    """Find a program on PATH or where Debian keeps database servers."""
    versions = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [*map(str, versions), os.environ.get("PATH", ""), "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(folders))
    if found is None:
        raise ServerError(f"{name} is not installed")
    return found


def call(argv: list[str], stdin: str = "", **options: Any) -> str:
    done = subprocess.run(argv, input=stdin.encode(), capture_output=True, **options)
    if done.returncode != 0:
        raise ServerError(done.stderr.decode(errors="replace").strip())
    return done.stdout.decode(errors="backslashreplace")


class Server(ABC):
    """`user`, who needs `password`, may do anything in `database`."""

    host = "127.0.0.1"
    user = "ladle"
    password = "s3cret-Pw"
    database = "shop"
    scheme: str  # of the JDBC URL
    account: str  # the system account that runs the server when we are root
    stop_signal: signal.Signals

    def __init__(self, *settings: str) -> None:
        """`settings` go last on the server's command line."""
        self.settings = settings

    @property
    def login(self) -> list[str]:
        """Ladle's arguments for this database."""
        return ["--connect", self.url, "--username", self.user, "--password", self.password]

    def __enter__(self) -> Self:
        self.port = free_port()
        self.url = f"jdbc:{self.scheme}://{self.host}:{self.port}/{self.database}"
        self.folder = Path(tempfile.mkdtemp(prefix=f"ladle-{self.scheme}-"))
        self._process: subprocess.Popen[bytes] | None = None
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._process is not None:
            self._process.send_signal(self.stop_signal)
            self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _start(self) -> None:
        self._options: dict[str, Any] = {"cwd": self.folder}
        if os.geteuid() == 0 and self.account != "root":
            shutil.chown(self.folder, self.account)
            self._options |= {"user": self.account, "group": self.account, "extra_groups": []}
        call(self._install_command(), **self._options)
        self.serve()
        self._create_user()
        self.reset()

    def stop(self, how: signal.Signals) -> None:
        """Ends the server and keeps its data, for `serve`."""
        assert self._process is not None
        self._process.send_signal(how)
        self._process.wait()

    def serve(self) -> None:
        log = self.folder / "server.log"
        with log.open("wb") as out:
            self._process = subprocess.Popen(
                [*self._serve_command(), *self.settings],
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                **self._options,
            )
        deadline = time.monotonic() + START_SECONDS
        while True:
            try:
                self._admin("select 1")
                break
            except ServerError:
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise ServerError(log.read_text(errors="replace")) from None
                time.sleep(0.05)

    @abstractmethod
    def sql(self, text: str) -> str:
        """Run statements as `user`; return rows as lines of tab-separated values or NULL."""

    @abstractmethod
    def reset(self) -> None:
        """Replace `database` with an empty one."""

    @abstractmethod
    def _install_command(self) -> list[str]: ...

    @abstractmethod
    def _serve_command(self) -> list[str]: ...

    @abstractmethod
    def _create_user(self) -> None: ...

    @abstractmethod
    def _admin(self, text: str) -> str: ...


class MariaDB(Server):
    scheme = "mysql"
    account = "mysql"
    stop_signal = signal.SIGKILL  # the data is thrown away

    def sql(self, text: str) -> str:
        login = [f"--host={self.host}", f"--port={self.port}", f"--user={self.user}"]
        return self._client([*login, f"--password={self.password}", self.database], text)

    def reset(self) -> None:
        self._admin(f"drop database if exists {self.database}; create database {self.database}")

    def _settings(self) -> list[str]:
        return [
            "--no-defaults",
            f"--datadir={self.folder}/data",
            f"--tmpdir={self.folder}",  # a starting server deletes temporary tables it finds here
            "--innodb-log-file-size=8M",
            "--innodb-flush-log-at-trx-commit=0",
            "--skip-name-resolve",
        ]

    def _install_command(self) -> list[str]:
        root_login = "--auth-root-authentication-method=normal"
        return [program("mariadb-install-db"), *self._settings(), root_login, "--skip-test-db"]

    def _serve_command(self) -> list[str]:
        return [
            program("mariadbd"),
            *self._settings(),
            f"--bind-address={self.host}",
            f"--port={self.port}",
            f"--socket={self.folder}/socket",
            "--character-set-server=utf8mb4",
            "--collation-server=utf8mb4_general_ci",
            "--default-time-zone=+00:00",
        ]

    def _create_user(self) -> None:
        self._admin(
            "drop user if exists root@'127.0.0.1', root@'::1';"
            f"create user {self.user}@'%' identified by '{self.password}';"
            f"grant all on *.* to {self.user}@'%'"
        )

    def _admin(self, text: str) -> str:
        return self._client([f"--socket={self.folder}/socket", "--user=root"], text)

    def _client(self, login: list[str], text: str) -> str:
        style = ["--default-character-set=utf8mb4", "--batch", "--raw", "--skip-column-names"]
        return call([program("mariadb"), "--no-defaults", *style, *login], text)


class MySQL(MariaDB):
    """MySQL from conda-forge, with its default authentication and its self-signed certificate."""

    account = "root"  # its programs lie in a home folder

    def _program(self) -> str:
        return str(tools.conda_prefix("mysql", ["mysql-server>=8"]) / "bin" / "mysqld")

    def _settings(self) -> list[str]:
        return [
            "--no-defaults",
            *(["--user=root"] if os.geteuid() == 0 else []),
            f"--datadir={self.folder}/data",
            f"--tmpdir={self.folder}",
            "--innodb-flush-log-at-trx-commit=0",
            "--innodb-redo-log-capacity=16M",
            "--skip-innodb-doublewrite",
            "--sync-binlog=0",
            "--skip-name-resolve",
            "--mysqlx=OFF",
        ]

    def _install_command(self) -> list[str]:
        return [self._program(), *self._settings(), "--initialize-insecure"]

    def _serve_command(self) -> list[str]:
        return [self._program(), *super()._serve_command()[1:]]


class PostgreSQL(Server):
    scheme = "postgresql"
    account = "postgres"
    stop_signal = signal.SIGQUIT  # immediate shutdown, children included

    def sql(self, text: str) -> str:
        return self._client(self.host, self.user, self.database, text)

    def reset(self) -> None:
        self._admin(
            f"drop database if exists {self.database} with (force);"
            f"create database {self.database} owner {self.user}"
        )

    def _install_command(self) -> list[str]:
        return [
            program("initdb"),
            f"--pgdata={self.folder}/data",
            "--username=postgres",
            "--auth-local=trust",
            "--auth-host=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--no-sync",
        ]

    def _serve_command(self) -> list[str]:
        return [
            program("postgres"),
            f"-D{self.folder}/data",
            f"--listen_addresses={self.host}",
            f"--port={self.port}",
            f"--unix_socket_directories={self.folder}",
            "--timezone=UTC",
            "--fsync=off",
        ]

    def _create_user(self) -> None:
        self._admin(f"create role {self.user} login password '{self.password}'")

    def _admin(self, text: str) -> str:
        return self._client(str(self.folder), "postgres", "postgres", text)

    def _client(self, host: str, user: str, database: str, text: str) -> str:
        style = ["-XqAt", "-F\t", "-Pnull=NULL", "-vON_ERROR_STOP=1"]
        login = [f"-h{host}", f"-p{self.port}", f"-U{user}", database]
        env = {"PGPASSWORD": self.password, "PGCLIENTENCODING": "UTF8"}
        return call([program("psql"), *style, *login], text, env=env)
