"""A dimension's column, by which the fact table is sorted and pruned; and answers from metadata."""

import json

import pytest

from tests.e2e import star
from tests.e2e.star import SHOPS, STANDARD, checked, sales
from tests.harness.waiting import wait_for

BY_KIND = "SELECT COUNT(*), SUM(units) FROM sales JOIN shops ON shop = id WHERE kind = 'kind1'"
KIND = {"table": "shops", "column": "kind", "on": {"shop": "id"}, "sorted": True}


def associated(*columns):
    return f"associatedColumns = JSON '{json.dumps(columns)}'"


def scan_of_sales(gamay):
    plan = [row[0] for row in gamay.rows(f"EXPLAIN {BY_KIND}", STANDARD)]
    return " ".join(plan)


def test_a_filter_on_the_dimension_skips_segments_and_rows(gamay):
    star.create_dimensions(gamay)
    star.create_sales(gamay, associated(KIND))
    # Both segments have the same range of keys, so only the associated column tells them apart.
    gamay.add_segment("sales", [row for row in sales(0, 6000) if row["shop"] % 3 != 1])
    gamay.add_segment("sales", sales(6000, 6000))

    def is_skipped():
        return checked(gamay, BY_KIND)["numSegmentsPrunedByValue"] == 1

    wait_for("the column", is_skipped)
    wait_for("the order", lambda: "FILTER_SORTED_INDEX" in scan_of_sales(gamay))

    star.replace_rows(gamay, "shops", [shop | {"kind": f"kind{shop['id'] % 2}"} for shop in SHOPS])
    assert not is_skipped()
    star.replace_rows(gamay, "shops", [*SHOPS, {"id": 0, "kind": "kind1"}])
    checked(gamay, BY_KIND)
    star.replace_rows(gamay, "shops", SHOPS)
    wait_for("the column again", is_skipped)
    gamay.reload("sales")
    wait_for("the column after a reload", is_skipped)
    assert gamay.query("SELECT * FROM sales")["resultTable"]["dataSchema"]["columnNames"] == [
        "n",
        "shop",
        "ts",
        "units",
    ]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"table": "nowhere"}, "no table 'nowhere'"),
        ({"column": "nothing"}, "no single-value column 'nothing'"),
        ({"on": {"shop": "kind"}}, "shop is INT, but kind is STRING"),
        ({"on": {}}, "name the join's keys"),
        ({"indexes": ["text"]}, "inverted"),
    ],
)
def test_a_column_that_cannot_be_associated_is_refused(gamay, change, reason):
    star.create_dimensions(gamay)
    sql = f"CREATE TABLE sales (shop INT) WITH ({associated(KIND | change)})"
    assert reason in gamay.query(sql)["exceptions"][0]["message"]


def test_count_min_and_max_of_whole_segments_read_no_value(gamay):
    star.create_sales(gamay)
    for first in (0, 3000):
        gamay.add_segment("sales", sales(first, 3000))
    sql = "SELECT COUNT(*), MIN(n), MAX(ts) FROM sales"
    assert checked(gamay, sql)["numEntriesScannedPostFilter"] == 0
    assert "SEGMENT_METADATA" in str(gamay.rows(f"EXPLAIN {sql}", STANDARD))
    # The filter takes all of one segment, and ten rows of the other.
    assert checked(gamay, f"{sql} WHERE n >= 2990")["numEntriesScannedPostFilter"] <= 2 * 10
