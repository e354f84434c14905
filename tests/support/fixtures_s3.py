"""An S3 server, started once, when a test first needs it."""

import pytest

from support.s3 import Minio


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def bucket(minio, ladle):
    """A new bucket, at whose server `ladle` is pointed."""
    ladle.env |= minio.environment
    return minio.bucket()
