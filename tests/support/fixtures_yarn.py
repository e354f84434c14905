"""YARN over the test HDFS, with and without Kerberos."""

import pytest

from support.yarn import Yarn


@pytest.fixture(scope="module")
def yarn_cluster(tmp_path_factory, hadoop):
    with Yarn(tmp_path_factory.mktemp("yarn"), hadoop) as cluster:
        yield cluster


@pytest.fixture
def yarn(yarn_cluster, ladle):
    """Makes `ladle` find the cluster, as the user etl."""
    ladle.env |= yarn_cluster.environment | {"HADOOP_USER_NAME": "etl"}
    return yarn_cluster


@pytest.fixture
def secure_yarn(tmp_path_factory, secure_hadoop, kdc, ladle):
    """The same for alice, who has a ticket."""
    with Yarn(tmp_path_factory.mktemp("secure-yarn"), secure_hadoop) as cluster:
        ladle.env |= cluster.environment | {"KRB5CCNAME": kdc.ticket_cache("alice")}
        yield cluster
