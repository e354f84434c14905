"""HDFS clusters and a Kerberos realm, each started once, when a test first needs it."""

import pytest

from support.hadoop import Cluster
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
