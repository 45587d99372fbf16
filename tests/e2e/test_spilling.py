"""Each operator spills under a small --memory, with no query option that asks for it."""

import pytest

from tests.harness.gamay import Gamay
from tests.harness.tables import offline_config

ROWS = 200_000
# Together these texts are larger than the whole budget.
TEXT = "lpad(CAST(id AS VARCHAR), 200, '0')"
TEXTS = f"(SELECT id, {TEXT} AS s FROM numbers)"
QUERIES = {
    "join": f"SELECT COUNT(*) FROM {TEXTS} a JOIN {TEXTS} b ON a.s = b.s",
    "aggregation": f"SELECT SUM(n) FROM (SELECT s, COUNT(*) AS n FROM {TEXTS} GROUP BY s)",
    "distinct": f"SELECT COUNT(DISTINCT {TEXT}) FROM numbers",
    "sets": f"SELECT COUNT(DISTINCT {TEXT}) FROM numbers HAVING AVG(id) > 0",
    "sort": f"SELECT id FROM {TEXTS} ORDER BY s LIMIT 1 OFFSET {ROWS - 1}",
    "window": f"SELECT MAX(n) FROM (SELECT s, COUNT(*) OVER () AS n FROM {TEXTS}) WHERE s > '0'",
}


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("spilling"), "--memory", "32M") as process:
        fields = [{"name": "id", "dataType": "INT"}]
        schema = {"schemaName": "numbers", "dimensionFieldSpecs": fields}
        process.create_table(schema, offline_config("numbers"))
        process.add_segment("numbers", [{"id": i + 1} for i in range(ROWS)])
        process.wait_for_count("numbers", ROWS)
        yield process


@pytest.mark.parametrize("operator", QUERIES)
def test_it_spills(gamay, operator):
    response = gamay.query(QUERIES[operator], "dialect=standard;timeoutMs=120000")
    assert response["exceptions"] == []
    assert response["resultTable"]["rows"] == [[ROWS]]
    assert response["spilledBytes"] > 0


LONG_TEXT = "lpad(CAST(id AS VARCHAR), 100000, '0')"
ONE_ROW = f"(SELECT MAX({LONG_TEXT}) AS s FROM numbers WHERE id = 1)"
REPEATS = {
    "join": f"SELECT id, s FROM numbers, {ONE_ROW} t",
    "window": "SELECT id, FIRST_VALUE(s) OVER (ORDER BY id) AS s "
    f"FROM (SELECT id, CASE WHEN id = 1 THEN {LONG_TEXT} END AS s FROM numbers)",
    "unnest": f"SELECT id, s FROM (SELECT MAX(CASE WHEN id = 1 THEN {LONG_TEXT} END) AS s, "
    "arrayAgg(id, 'INT') AS ids FROM numbers WHERE id < 5000) t CROSS JOIN UNNEST(ids) AS u(id)",
}


@pytest.mark.parametrize("operator", REPEATS)
def test_a_batch_that_repeats_a_long_text_is_refused_before_it_is_copied(gamay, operator):
    response = gamay.query(f"{REPEATS[operator]} ORDER BY id DESC", "dialect=standard")
    [error] = response["exceptions"]
    assert error["errorCode"] == 245
    assert "repeated for many rows" in error["message"]
