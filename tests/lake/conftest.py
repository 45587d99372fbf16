import pytest

from tests.e2e.conftest import bucket, minio, zookeeper
from tests.harness.gamay import Gamay

__all__ = ["bucket", "minio", "zookeeper"]  # Fixtures of these tests too.

# So that its failures show their values.
pytest.register_assert_rewrite("tests.lake.answers")


@pytest.fixture
def gamay(tmp_path):
    with Gamay(tmp_path / "gamay") as process:
        yield process


@pytest.fixture
def lake(gamay):
    from tests.lake.answers import Lake  # Not before register_assert_rewrite.

    return Lake(gamay)
