"""Empty databases. Each server starts when a test first needs it."""

import pytest

from support.servers import MariaDB, MySQL, PostgreSQL
from support.sqlite import SQLite


@pytest.fixture(scope="session")
def mariadb_server():
    with MariaDB("--max-allowed-packet=1G") as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with MySQL("--max-allowed-packet=1G") as server:
        yield server


@pytest.fixture(scope="session")
def postgres_server():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def mariadb(mariadb_server):
    mariadb_server.reset()
    return mariadb_server


@pytest.fixture
def mysql(mysql_server):
    mysql_server.reset()
    return mysql_server


@pytest.fixture
def postgres(postgres_server):
    postgres_server.reset()
    return postgres_server


@pytest.fixture
def sqlite(tmp_path_factory):
    return SQLite(tmp_path_factory.mktemp("sqlite") / "shop.db")


@pytest.fixture(params=["mariadb", "mysql", "postgres", "sqlite"])
def db(request):
    """Each database in turn. Narrow it with parametrize("db", [...], indirect=True)."""
    return request.getfixturevalue(request.param)
