"""Materialized views and associated columns that earlier versions stored still answer.

To add a folder for a new format: scripts/env python -m tests.e2e.test_stored_views NAME
"""

import sys

from tests.e2e import star
from tests.e2e.star import checked, sales, views_of
from tests.e2e.test_associated_columns import BY_KIND, KIND, associated
from tests.harness.fixtures import gamay_on_fixture, write_fixture
from tests.harness.waiting import wait_for

ROLLUP = f"""
    SELECT country, COUNT(*) AS c, AVG(units) AS mean, DISTINCTCOUNTHLL(n) AS buyers
    FROM sales {star.JOINS} GROUP BY country"""


def test_an_older_view_answers_and_is_kept_up(tmp_path):
    with gamay_on_fixture("materialized_views_v1", tmp_path) as gamay:
        gamay.wait_for_count("sales", 1200)
        wait_for("the view", lambda: views_of(gamay, ROLLUP) == ["rollup"])
        checked(gamay, BY_KIND)
        gamay.add_segment("sales", sales(1200, 100))
        star.refresh(gamay, "rollup")
        assert star.listed(gamay)["rollup"]["covered_segments"] == 2
        assert views_of(gamay, ROLLUP) == ["rollup"]


def fill(gamay):
    star.create_dimensions(gamay)
    star.create_sales(gamay, associated(KIND))
    gamay.add_segment("sales", sales(0, 1200))
    star.materialize(gamay, "rollup", ROLLUP)


if __name__ == "__main__":
    write_fixture(sys.argv[1], fill)
