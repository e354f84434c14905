"""Hive 4 over the test HDFS and S3, and a Hive 2.3 metastore over local files. Each starts once."""

import itertools

import pytest

from support.hive import Hive, OldMetastore

_numbers = itertools.count()


@pytest.fixture(scope="session")
def hive_server(tmp_path_factory, hadoop, minio):
    server = Hive(tmp_path_factory.mktemp("hive"), hadoop, minio)
    yield server
    server.stop()


@pytest.fixture
def hive(hive_server, ladle, sqoop):
    """Hive with a new database as its current one. `ladle` and `sqoop` find it as on a cluster."""
    hive_server.use(f"db{next(_numbers)}")
    for program in (ladle, sqoop):
        program.env |= hive_server.environment
    return hive_server


@pytest.fixture(scope="session")
def old_metastore(tmp_path_factory):
    server = OldMetastore(tmp_path_factory.mktemp("hive2"))
    try:
        server.wait()
        yield server
    finally:
        server.stop()
