"""The benchmarks' comparison allows what SQL leaves open, and nothing else."""

from decimal import Decimal

import pytest

from bench.answers import difference

ALL_ROWS = [(Decimal("3.50"), "a", 0.1), (Decimal("2.00"), "b", 0.2), (Decimal("2.00"), "c", 0.3)]
A, B, C = ["3.5", "a", 0.1], ["2", "b", 0.2], ["2", "c", "0.30000000000001"]


class Duck:
    def rows(self, sql):
        return ALL_ROWS[:2] if "LIMIT" in sql else ALL_ROWS


@pytest.mark.parametrize(
    ("ending", "rows", "agrees"),
    [
        ("", [C, A, B], True),
        ("", [A, B], False),
        ("", [A, B, B], False),
        ("", [["3.5000000000001", "a", 0.1], B, C], False),
        ("", [["3.5", "a", 0.100001], B, C], False),
        ("", [["3.5", None, 0.1], B, C], False),
        ("ORDER BY t.price DESC;", [A, C, B], True),
        ("ORDER BY price DESC", [B, A, C], False),
        ("ORDER BY 1 DESC, name", [A, C, B], False),
        ("ORDER BY -price", [A, C, B], False),
        ("ORDER BY price DESC LIMIT 2;", [A, C], True),
        ("ORDER BY price DESC LIMIT 2", [A, ["2", "d", 0.3]], False),
    ],
)
def test_difference(ending, rows, agrees):
    result = {"dataSchema": {"columnNames": ["price", "name", "share"]}, "rows": rows}
    assert (difference(result, Duck(), f"SELECT * FROM t {ending}") is None) == agrees
