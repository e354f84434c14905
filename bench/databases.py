"""The databases that the benchmark starts, and a slow link to them."""

import copy
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from shapes import Database
from support import tools
from support.program import BUILD
from support.servers import MariaDB, MySQL, PostgreSQL, Server, call
from support.sqlite import SQLite

MAIN = ("MariaDB", "PostgreSQL")
BASE = "PostgreSQL"  # for rows that vary something else; its peers are the strongest
ROUND_TRIP_MS = 20

# Tables stay in memory, and no housekeeping starts in the middle of a turn.
INNODB = ("--innodb-buffer-pool-size=4G", "--max-allowed-packet=1G")
MARIADB = (*INNODB, "--innodb-log-file-size=1G", "--skip-innodb-doublewrite")
MYSQL = (*INNODB, "--innodb-redo-log-capacity=1G", "--skip-log-bin")
MYSQL_WITHOUT_TLS = (
    "--tls-version=",
    "--mysql-native-password=ON",
    "--authentication-policy=mysql_native_password",
)
POSTGRES = (
    "--shared_buffers=4GB",
    "--maintenance_work_mem=1GB",
    "--max_wal_size=8GB",
    "--checkpoint_timeout=1h",
    "--autovacuum=off",
    "--wal_level=minimal",
    "--max_wal_senders=0",
)


class MySQL8(MySQL):
    def _program(self) -> str:
        return str(tools.conda_prefix("mysql8", ["mysql-server=8.4"]) / "bin" / "mysqld")


@contextmanager
def sqlite() -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="ladle-sqlite-") as folder:
        yield SQLite(Path(folder) / "shop.db")


@contextmanager
def tls_only(kind: type[Server], *settings: str) -> Iterator[Database]:
    """A server that refuses plain connections, so that no contender can use one."""
    with tempfile.TemporaryDirectory(prefix="ladle-tls-") as name:
        folder = Path(name)
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost"
        call([*request.split(), "-keyout", "key", "-out", "cert"], cwd=folder)
        (folder / "hba").write_text("local all all trust\nhostssl all all all scram-sha-256\n")
        if folder.owner() == "root":
            for path in folder, folder / "key":
                shutil.chown(path, kind.account)
        if kind is PostgreSQL:
            own = f"--ssl=on --ssl_cert_file={name}/cert --ssl_key_file={name}/key"
            own += f" --hba_file={name}/hba"
        else:
            own = f"--require-secure-transport=ON --ssl-cert={name}/cert --ssl-key={name}/key"
        with kind(*settings, *own.split()) as server:
            yield server


def uses_tls(db: Database) -> bool:
    return isinstance(db, Server) and any(each.startswith("--ssl") for each in db.settings)


KINDS: dict[str, Callable[[], AbstractContextManager[Database]]] = {
    "MariaDB": lambda: MariaDB(*MARIADB),
    "PostgreSQL": lambda: PostgreSQL(*POSTGRES),
    "MySQL 8": lambda: MySQL8(*MYSQL, *MYSQL_WITHOUT_TLS),
    "SQLite": sqlite,
    "PostgreSQL with TLS": lambda: tls_only(PostgreSQL, *POSTGRES),
    "MySQL 8 with TLS": lambda: tls_only(MySQL8, *MYSQL),
}


@contextmanager
def delayed(server: Database) -> Iterator[Database]:
    """The same server, reached through delay.c."""
    assert isinstance(server, Server)
    command = [str(BUILD / "bench" / "delay"), str(server.port), str(ROUND_TRIP_MS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as relay:
        try:
            assert relay.stdout
            distant = copy.copy(server)
            distant.port = int(relay.stdout.readline())
            distant.url = server.url.replace(f":{server.port}/", f":{distant.port}/")
            yield distant
        finally:
            relay.kill()
