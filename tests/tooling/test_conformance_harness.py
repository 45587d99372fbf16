"""The list of exceptions can excuse only what it names, and cannot go stale."""

from tests.harness.conformance import faults_of_list, faults_of_run


def test_a_failure_needs_an_exception_and_an_exception_needs_a_failure():
    failures = {"passes": None, "fails": "wrong", "excused": "wrong", "mended": None}
    faults = faults_of_run(failures, {"excused": "why", "mended": "why"})
    assert [fault.partition(":")[0] for fault in faults] == ["fails", "mended"]


def test_exceptions_name_cases_and_stay_under_one_percent():
    ids = [str(i) for i in range(200)]
    assert faults_of_list({"1": "why"}, ids) == []
    assert "is no case" in faults_of_list({"gone": "why"}, ids)[0]
    assert "not under 1%" in faults_of_list({"1": "why", "2": "why"}, ids)[0]
