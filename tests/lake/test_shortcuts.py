"""Materialized views and associated columns, where the facts or the dimensions are in a lake."""

from collections import Counter
from random import Random

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake

from tests.e2e import star
from tests.e2e.star import SHOPS, checked, listed, materialize, refresh, sales, views_of
from tests.e2e.test_associated_columns import KIND, associated
from tests.harness.waiting import wait_for
from tests.lake.parquet_tables import (
    EACH_QUERY,
    ask,
    create,
    restart_cold,
    wait_until_indexed,
    write,
)

BY_KIND = "SELECT kind, SUM(units) AS s FROM sales JOIN shops ON shop = id GROUP BY kind"
OF_ONE_KIND = BY_KIND.replace("GROUP", "WHERE kind = 'kind1' GROUP")
OTHER_SHOPS = [shop | {"kind": f"kind{shop['id'] % 2}"} for shop in SHOPS]


def arrow(rows):
    """With the types that the star's native tables have."""
    types = {"kind": pa.string(), "ts": pa.int64()}
    return pa.Table.from_pylist(rows, pa.schema({n: types.get(n, pa.int32()) for n in rows[0]}))


def answer(gamay, sql, facts, shops=SHOPS):
    """The response, once its rows are known to be those that the facts give."""
    units = Counter()
    for fact in facts:
        units[shops[fact["shop"]]["kind"]] += fact["units"]
    response = checked(gamay, sql)
    expected = units if sql == BY_KIND else {"kind1": units["kind1"]}
    assert dict(response["resultTable"]["rows"]) == expected
    return response


def test_a_view_follows_the_commits_of_its_fact_table(gamay, tmp_path):
    lake, facts = tmp_path / "sales", sales(0, 2000)
    star.create_dimensions(gamay)
    for part in (facts[:1000], facts[1000:]):
        write_deltalake(lake, arrow(part), mode="append")
    create(gamay, "sales", lake, "delta", **EACH_QUERY)
    materialize(gamay, "v", BY_KIND)
    assert (listed(gamay)["v"]["fact_table"], listed(gamay)["v"]["error"]) == ("sales", "")

    def settles_at(facts):
        answer(gamay, BY_KIND, facts)
        refresh(gamay, "v")
        response = answer(gamay, BY_KIND, facts)
        assert response["viewsQueried"] == ["v"]
        assert response["numDocsScanned"] < 100

    settles_at(facts)
    write_deltalake(lake, arrow(sales(2000, 700)), mode="append")
    settles_at(facts := sales(0, 2700))
    DeltaTable(lake).delete("n < 500")
    settles_at(facts := facts[500:])
    DeltaTable(lake).optimize.compact()
    settles_at(facts)

    gamay.crash_and_restart()
    wait_for("the view", lambda: "viewsQueried" in gamay.query(BY_KIND, star.STANDARD))
    settles_at(facts)


def test_a_view_follows_the_commits_of_its_dimension(gamay, tmp_path):
    lake, facts = tmp_path / "shops", sales(0, 2000)
    write_deltalake(lake, arrow(SHOPS))
    create(gamay, "shops", lake, "delta", **EACH_QUERY)
    star.create_sales(gamay)
    gamay.add_segment("sales", facts)
    materialize(gamay, "v", BY_KIND)
    assert answer(gamay, BY_KIND, facts)["viewsQueried"] == ["v"]

    write_deltalake(lake, arrow(OTHER_SHOPS), mode="overwrite")
    answer(gamay, BY_KIND, facts, OTHER_SHOPS)
    refresh(gamay, "v")
    assert answer(gamay, BY_KIND, facts, OTHER_SHOPS)["viewsQueried"] == ["v"]

    gamay.crash_and_restart()
    wait_for("the view", lambda: views_of(gamay, BY_KIND) == ["v"])
    answer(gamay, BY_KIND, facts, OTHER_SHOPS)


def sales_without_kind1(count):
    """They have the same range of shops as all sales, so only the associated column tells."""
    return [row for row in sales(0, count) if row["shop"] % 3 != 1]


def test_a_native_table_is_pruned_by_a_column_of_a_lake_dimension(gamay, tmp_path):
    lake = tmp_path / "shops"
    write_deltalake(lake, arrow(SHOPS))
    create(gamay, "shops", lake, "delta", **EACH_QUERY)
    star.create_sales(gamay, associated(KIND))
    first, second = sales_without_kind1(6000), sales(6000, 6000)
    for part in (first, second):
        gamay.add_segment("sales", part)

    def is_skipped(shops):
        return answer(gamay, OF_ONE_KIND, first + second, shops)["numSegmentsPrunedByValue"] == 1

    wait_for("the column", lambda: is_skipped(SHOPS))
    write_deltalake(lake, arrow(OTHER_SHOPS), mode="overwrite")
    assert not is_skipped(OTHER_SHOPS)
    write_deltalake(lake, arrow(SHOPS), mode="overwrite")
    wait_for("the column again", lambda: is_skipped(SHOPS))


def test_a_lake_table_is_pruned_by_a_column_of_its_dimension(gamay, tmp_path):
    lake, shops = tmp_path / "sales", tmp_path / "shops"
    write_deltalake(shops, arrow(SHOPS))
    create(gamay, "shops", shops, "delta", **EACH_QUERY)
    others, facts = sales_without_kind1(60_000), sales(0, 1000)
    Random(1).shuffle(others)  # So that they do not compress.
    for number, part in enumerate([arrow(facts), *[arrow(others)] * 5]):
        write(lake / f"part{number}.parquet", part)
    facts += others * 5
    column = {key: KIND[key] for key in ("table", "column", "on")}
    create(gamay, "sales", lake, associatedColumns=[column], **EACH_QUERY)
    create(gamay, "plain", lake)
    [index] = wait_until_indexed(gamay, "sales", 6).values()
    assert index["index_type"] == "associated"
    restart_cold(gamay)
    read = answer(gamay, OF_ONE_KIND, facts)["remoteBytesRead"]
    restart_cold(gamay)
    assert read < ask(gamay, OF_ONE_KIND.replace("sales", "plain"))["remoteBytesRead"]

    write_deltalake(shops, arrow(OTHER_SHOPS), mode="overwrite")
    answer(gamay, OF_ONE_KIND, facts, OTHER_SHOPS)
    write(lake / "part6.parquet", arrow(added := sales(1000, 100)))
    answer(gamay, OF_ONE_KIND, facts + added, OTHER_SHOPS)
    wait_until_indexed(gamay, "sales", 7)
    answer(gamay, OF_ONE_KIND, facts + added, OTHER_SHOPS)
