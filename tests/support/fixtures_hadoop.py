"""HDFS clusters and a Kerberos realm, each started once, when a test first needs it."""

import uuid

import pytest

from support.hadoop import Cluster
from support.hdfs_copies import Copier
from support.kerberos import Kdc


@pytest.fixture(scope="session")
def kdc(tmp_path_factory):
    with Kdc(tmp_path_factory.mktemp("kdc")) as realm:
        yield realm


@pytest.fixture(scope="session")
def hadoop(tmp_path_factory):
    """Two NameNodes and four DataNodes, without Kerberos. Anyone may write in /tmp and /user."""
    with Cluster(tmp_path_factory.mktemp("hadoop"), namenodes=2, datanodes=4) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def secure_hadoop(tmp_path_factory, kdc):
    """One NameNode and two DataNodes that demand Kerberos and take any level of protection."""
    settings = {"dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding"}
    folder = tmp_path_factory.mktemp("secure-hadoop")
    with Cluster(folder, datanodes=2, kdc=kdc, settings=settings) as cluster:
        yield cluster


@pytest.fixture
def hdfs_folder(hadoop):
    """A new folder on `hadoop` that belongs to the user etl."""
    folder = f"/tmp/{uuid.uuid4().hex}"
    hadoop.dfs("-mkdir", folder)
    hadoop.dfs("-chown", "etl", folder)
    return folder


@pytest.fixture
def etl(hadoop, ladle):
    """Copies files on `hadoop` as the user etl, and makes `ladle` run as that user."""
    ladle.env |= hadoop.environment | {"HADOOP_USER_NAME": "etl"}
    return Copier(ladle.env)
