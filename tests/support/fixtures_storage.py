"""A small table, and an empty folder on each file system."""

import pytest

from support.places import HdfsPlace, LocalPlace, S3Place


@pytest.fixture
def import_four(sqlite):
    """Arguments that import the rows 1 to 4 into two files. The target follows."""
    sqlite.sql("create table t (id integer primary key); insert into t values (1), (2), (3), (4)")
    return ["import", *sqlite.login, "--table", "t", "-m", "2", "--target-dir"]


@pytest.fixture
def place(request, ladle):
    """Choose with parametrize("place", ["local", "hdfs", "webhdfs", "s3"], indirect=True)."""
    kind = getattr(request, "param", "local")
    if kind == "local":
        made = LocalPlace(ladle)
    elif kind == "s3":
        made = S3Place(ladle, request.getfixturevalue("bucket"))
    else:
        cluster = request.getfixturevalue("hadoop")
        made = HdfsPlace(ladle, cluster, cluster.url.replace("hdfs", kind, 1))
    made.fill({})
    return made
