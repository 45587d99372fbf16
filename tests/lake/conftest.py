import uuid
from contextlib import closing

import pytest

from tests.harness.gamay import Gamay
from tests.harness.s3 import Bucket
from tests.harness.services import running

# So that its failures show their values.
pytest.register_assert_rewrite("tests.lake.answers")


@pytest.fixture
def gamay(tmp_path):
    with Gamay(tmp_path / "gamay") as process:
        yield process


@pytest.fixture(scope="session")
def zookeeper(tmp_path_factory):
    with running("zookeeper", tmp_path_factory.mktemp("services")) as service:
        yield service


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with running("s3", tmp_path_factory.mktemp("services")) as service:
        yield service


@pytest.fixture
def bucket(minio):
    with closing(Bucket(minio.port, uuid.uuid4().hex)) as made:
        yield made


@pytest.fixture
def lake(gamay):
    from tests.lake.answers import Lake  # Not before register_assert_rewrite.

    return Lake(gamay)
