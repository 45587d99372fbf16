import pytest

pytest.register_assert_rewrite("tests.chaos.faults", "tests.chaos.workload")

from tests.chaos import rig  # noqa: E402


@pytest.fixture
def services(tmp_path):
    with rig.running_services(tmp_path) as running:
        yield running


@pytest.fixture
def cluster(tmp_path, services):
    with rig.cluster_on(services, tmp_path) as started:
        yield started
