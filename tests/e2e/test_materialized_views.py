"""Materialized views: when they answer, what keeps them right, and what is refused."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from tests.e2e import star
from tests.e2e.star import (
    DAY_MS,
    JOINS,
    SHOPS,
    STANDARD,
    checked,
    listed,
    materialize,
    refresh,
    remarks,
    sales,
    views_of,
)
from tests.e2e.test_stored_formats import COLUMNS, rows, schema
from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay, QueryError
from tests.harness.tables import offline_config
from tests.harness.waiting import wait_for

ROLLUP = f"""
    SELECT kind, country, DATETRUNC('HOUR', ts) AS hour_ms, COUNT(*) AS c, SUM(units) AS total,
           MAX(units) AS most, DISTINCTCOUNTHLL(n) AS buyers
    FROM sales {JOINS} GROUP BY 1, 2, 3"""
BY_KIND = "SELECT kind, SUM(units) FROM sales JOIN shops ON shop = shops.id GROUP BY kind"
TOTAL = "SELECT SUM(units * 1), COUNT(*) FROM sales"


def error_of(gamay, sql):
    [exception] = gamay.query(sql, STANDARD)["exceptions"]
    return exception["message"]


def create_offline_star(gamay, settings=""):
    star.create_dimensions(gamay)
    star.create_sales(gamay, settings)
    for first in (0, 1000):
        gamay.add_segment("sales", sales(first, 1000))


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("materialized"), "--serialize-rpc") as gamay:
        star.create_dimensions(gamay)
        star.create_sales(gamay, star.streamed())
        star.stream(gamay, sales(0, 4300), sealed_count=4)
        materialize(gamay, "rollup", ROLLUP)
        materialize(gamay, "large", "SELECT n, shop, units FROM sales WHERE units >= 3")
        yield gamay


@pytest.mark.parametrize(
    ("view", "sql"),
    [
        ("rollup", "SELECT kind, c, total, buyers FROM rollup"),
        ("rollup", BY_KIND),
        ("rollup", f"SELECT AVG(units), MAX(units) FROM sales {JOINS} WHERE country = 'IT'"),
        ("rollup", "SELECT DATETRUNC('DAY', ts), DISTINCTCOUNTHLL(n) FROM sales GROUP BY 1"),
        ("rollup", f"SELECT SUM(units) FROM sales WHERE ts >= {DAY_MS} AND ts < {3 * DAY_MS}"),
        ("rollup", f"SELECT COUNT(DISTINCT kind) FROM sales {JOINS} HAVING COUNT(*) > 1"),
        ("large", "SELECT n FROM sales WHERE units = 4 AND shop < 2"),
        ("large", "SELECT shop, MIN(n) FROM sales WHERE units > 3 GROUP BY shop"),
    ],
)
def test_a_view_answers_with_the_consuming_rows_too(shared, view, sql):
    assert views_of(shared, sql) == [view]
    assert any(each.startswith(f"VIEW_USED(name:{view},") for each in remarks(shared, sql))
    assert views_of(shared, sql, STANDARD + ";useMaterializedViews=false") == []


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        ("SELECT MIN(units) FROM sales WHERE ts > 0", "name:rollup,it "),
        (
            "SELECT kind, MIN(units) FROM sales JOIN shops ON shop = id GROUP BY 1",
            "min does not follow",
        ),
        (f"SELECT SUM(units) FROM sales WHERE ts >= {DAY_MS + 1}", "name:rollup,"),
        ("SELECT n FROM sales WHERE units >= 2", "name:large,"),
    ],
)
def test_explain_says_why_each_view_is_not_used(shared, sql, reason):
    assert views_of(shared, sql) == []
    found = remarks(shared, sql)
    assert [each.partition("(")[0] for each in found] == ["VIEW_NOT_USED"] * 2
    assert any(reason in each for each in found), found


def test_views_are_listed_and_their_tables_are_not(shared):
    rollup = listed(shared)["rollup"]
    assert (rollup["fact_table"], rollup["covered_segments"], rollup["error"]) == ("sales", 4, "")
    assert rollup["record_preserving_joins"] == "shops, cities"
    assert ["rollup", "MATERIALIZED VIEW"] in shared.rows("SHOW TABLES")
    assert "gamay_views" not in str(shared.rows("SHOW DATABASES"))
    assert shared.controller.call("GET", "/views/rollup")["materialized"]
    assert shared.query(BY_KIND, STANDARD)["tablesQueried"] == ["sales", "shops"]


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("AS SELECT n FROM sales LIMIT 5", "LIMIT"),
        ("AS SELECT n, RAND() AS r FROM sales", "not deterministic"),
        ("AS SELECT n FROM sales WHERE ts > NOW()", "not deterministic"),
        ("AS SELECT n FROM sales UNION ALL SELECT id FROM shops", "without unions"),
        ("AS SELECT n, kind FROM sales, shops", "not joined to the others"),
        ("AS SELECT a.n FROM sales a JOIN sales b ON a.n = b.shop", "reads a stream"),
        ("AS SELECT table_name FROM system.tables", "system table"),
        ("AS SELECT nothing FROM sales", "unknown column"),
        ("WITH (isDimTable = true) AS SELECT n FROM sales", "no setting '/isDimTable'"),
        ("""WITH (tableIndexConfig.sortedColumn = JSON '["x"]') AS SELECT n FROM sales""", "'x'"),
    ],
)
def test_a_view_that_cannot_be_kept_is_refused(shared, statement, reason):
    assert reason in error_of(shared, f"CREATE MATERIALIZED VIEW bad {statement}")
    assert "bad" not in listed(shared)


def test_statements_name_the_right_kind(shared):
    assert "use DROP MATERIALIZED VIEW" in error_of(shared, "DROP VIEW rollup")
    assert "no materialized view" in error_of(shared, "REFRESH MATERIALIZED VIEW sales")
    assert "already exists" in error_of(
        shared, "CREATE MATERIALIZED VIEW shops AS SELECT n FROM sales"
    )
    assert "change those with SQL" in error_of(shared, "CREATE TABLE gamay_views.mine (a INT)")


def test_a_view_has_its_settings_survives_a_crash_and_leaves_nothing(gamay):
    create_offline_star(gamay)
    gamay.rows(
        "CREATE VIEW wide AS SELECT kind, units FROM sales JOIN shops ON shop = id", STANDARD
    )
    setting = """WITH (tableIndexConfig.invertedIndexColumns = JSON '["kind"]')"""
    materialize(gamay, "v", "SELECT 1 AS one, units FROM sales")
    create = (
        f"MATERIALIZED VIEW v {setting} AS SELECT kind, SUM(units) AS s FROM wide GROUP BY kind"
    )
    gamay.rows(f"CREATE OR REPLACE {create}", STANDARD)
    assert gamay.rows("SHOW CREATE MATERIALIZED VIEW v") == [
        [f"SET dialect = 'standard';\nCREATE {create}"]
    ]
    refresh(gamay, "v")
    [storage] = wait_for(
        "one table", lambda: star.storage_tables(gamay), lambda seen: len(seen) == 1
    )
    assert ("kind", "inverted_index") in gamay.stored_indexes(storage)

    gamay.crash_and_restart()
    wait_for("the view", lambda: views_of(gamay, BY_KIND) == ["v"])
    assert gamay.rows("DROP MATERIALIZED VIEW v") == [["materialized view v dropped"]]
    assert views_of(gamay, BY_KIND) == []
    wait_for("its table to go", lambda: star.storage_tables(gamay) == [])


def test_a_view_follows_segments_as_they_come_go_and_are_replaced(gamay):
    create_offline_star(gamay)
    materialize(gamay, "v", BY_KIND.replace("SUM(units)", "SUM(units) AS s"))

    def settles_at(segment_count):
        checked(gamay, BY_KIND)
        wait_for(
            "one part",
            lambda: listed(gamay)["v"],
            lambda v: (v["covered_segments"], v["stored_rows"]) == (segment_count, 3),
        )
        wait_for("its use", lambda: checked(gamay, BY_KIND)["numDocsScanned"] == 3)

    gamay.add_segment("sales", sales(5000, 700))
    settles_at(3)
    [names] = gamay.controller.call("GET", "/segments/sales")
    gamay.controller.call("DELETE", f"/segments/sales/{names['OFFLINE'][0]}")
    settles_at(2)
    purge = {
        "taskType": "PurgeTask",
        "tableName": "sales",
        "taskConfigs": {"predicate": "units = 4"},
    }
    gamay.controller.call("POST", "/tasks/execute", purge)
    wait_for("the purge", lambda: gamay.rows("SELECT MAX(units) FROM sales") == [[3]])
    settles_at(2)
    star.replace_rows(gamay, "shops", [shop | {"kind": f"new{shop['id'] // 4}"} for shop in SHOPS])
    settles_at(2)


def test_each_row_counts_once_while_parts_are_built_and_merged(gamay):
    star.create_sales(gamay, star.streamed(50))
    materialize(gamay, "v", "SELECT shop, SUM(n * 1) AS s FROM sales GROUP BY shop")

    def write():
        for first in range(0, 3000, 100):
            gamay.append("sales", sales(first, 100))
            gamay.controller.call("POST", "/sql", {"sql": "REFRESH MATERIALIZED VIEW v"})

    rewritten_count = 0
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        while not writing.done():
            response = gamay.query("SELECT COUNT(*), SUM(n * 1) FROM sales", "dialect=standard")
            [[count, total]] = response["resultTable"]["rows"]
            assert (total or 0) == sum(range(count))
            rewritten_count += "viewsQueried" in response
        writing.result()
    assert rewritten_count > 10
    wait_for(
        "one part",
        lambda: listed(gamay)["v"],
        lambda v: (v["covered_segments"], v["stored_rows"]) == (60, 12),
    )


def test_a_cached_plan_serves_only_the_constants_that_the_view_can(gamay):
    create_offline_star(gamay)
    gamay.add_segment("sales", sales(-1500, 1500))  # Before 1970.
    view = """SELECT DATETRUNC('HOUR', ts) AS h, units, SUM(n) AS s
              FROM sales WHERE units >= 2 GROUP BY 1, 2"""
    materialize(gamay, "v", view)
    sql = "SELECT DAYOFWEEK(ts), SUM(n) FROM sales WHERE units >= {} AND ts >= {} GROUP BY 1"
    for units, ts in [(3, DAY_MS), (1, DAY_MS), (2, DAY_MS + 1), (4, -DAY_MS), (2, 7), (2, 0)] * 2:
        is_served = units >= 2 and ts % DAY_MS == 0
        assert views_of(gamay, sql.format(units, ts)) == ["v"] * is_served


def test_a_lost_row_and_a_doubled_one_do_not_cancel_out(gamay):
    star.create_dimensions(gamay)
    star.create_sales(gamay)
    materialize(gamay, "early", "SELECT n, kind FROM sales JOIN shops ON shop = id")
    assert listed(gamay)["early"]["fact_table"] == "sales"  # Though it is still the smaller.
    gamay.rows("DROP MATERIALIZED VIEW early")
    gamay.add_segment("sales", sales(0, 1200))
    star.replace_rows(gamay, "shops", [*SHOPS[1:], SHOPS[1]])
    assert gamay.rows("SELECT COUNT(*) FROM sales JOIN shops ON shop = id") == [[1200]]
    materialize(
        gamay, "v", "SELECT kind, SUM(units * 1) AS s FROM sales JOIN shops ON shop = id GROUP BY 1"
    )

    assert listed(gamay)["v"]["record_preserving_joins"] == ""
    assert views_of(gamay, BY_KIND.replace("(units)", "(units * 1)")) == ["v"]
    assert views_of(gamay, TOTAL) == []
    assert "shops matches each row" in remarks(gamay, TOTAL)[0]
    star.replace_rows(gamay, "shops", SHOPS)
    refresh(gamay, "v")
    assert views_of(gamay, TOTAL) == ["v"]


def test_one_view_of_left_joins_serves_any_subset_of_20_dimensions(gamay):
    names = [f"d{i}" for i in range(20)]
    for name in names:
        gamay.rows(f"CREATE TABLE {name} (id INT, a_{name} INT)")
        gamay.add_segment(name, [{"id": i, f"a_{name}": i % 2} for i in range(5)])
    gamay.rows(f"CREATE TABLE facts ({', '.join(f'k_{name} INT' for name in names)}, m INT)")
    # Key 5 has no match.
    facts = [
        {f"k_{name}": (n % 30 + i * (n % 3)) % 6 for i, name in enumerate(names)} | {"m": n}
        for n in range(3000)
    ]
    gamay.add_segment("facts", facts)

    def query(joins):
        keys = ", ".join(f"a_{name}" for name in joins)
        tables = " ".join(f"{kind} {name} ON k_{name} = {name}.id" for name, kind in joins.items())
        return f"SELECT {keys}, SUM(m) AS s FROM facts {tables} GROUP BY {keys}"

    materialize(gamay, "v", query(dict.fromkeys(names, "LEFT JOIN")))
    random = Random(1)
    for size in [1, 2, 3, 5, 8, 13, 19, 20]:
        joins = {name: random.choice(["JOIN", "LEFT JOIN"]) for name in random.sample(names, size)}
        assert views_of(gamay, query(joins)) == ["v"]


def test_only_the_parts_that_upserts_outdate_are_left_out(gamay):
    star.create_sales(gamay, star.streamed() + ", upsertConfig.mode = 'FULL'", key="PRIMARY KEY")
    star.stream(gamay, sales(0, 3000), sealed_count=3)
    materialize(gamay, "v", "SELECT shop, SUM(units * 1) AS s FROM sales GROUP BY shop")
    assert checked(gamay, TOTAL)["numDocsScanned"] == 3 * 12

    gamay.append("sales", [{"n": 1500, "shop": 1, "units": 1000, "ts": 9 * DAY_MS}])
    response = checked(gamay, TOTAL)
    assert (response["viewsQueried"], response["numDocsScanned"]) == (["v"], 2 * 12 + 1000)
    refresh(gamay, "v")
    assert checked(gamay, TOTAL)["numDocsScanned"] == 3 * 12 + 1


def test_a_hybrid_table_keeps_its_time_boundary(gamay):
    star.create_sales(gamay, "segmentsConfig.timeColumnName = 'ts'")
    for first in (0, 1000, 2000):
        gamay.add_segment("sales", sales(first, 1000))
    config = gamay.controller.call("GET", "/tables/sales")["OFFLINE"] | {
        "tableName": "sales",
        "tableType": "REALTIME",
    }
    config["tableIndexConfig"] = {
        "streamConfigs": {
            "streamType": "local",
            "realtime.segment.flush.threshold.segment.rows": "1000",
        }
    }
    gamay.controller.call("POST", "/tables", config)
    star.stream(gamay, sales(1500, 3200), sealed_count=6)
    materialize(gamay, "v", "SELECT shop, SUM(units * 1) AS s FROM sales GROUP BY shop")
    assert views_of(gamay, TOTAL) == ["v"]
    assert gamay.rows(TOTAL, STANDARD)[0][1] == 4700

    gamay.add_segment("sales", sales(3000, 1000))
    checked(gamay, TOTAL)
    refresh(gamay, "v")
    assert views_of(gamay, TOTAL) == ["v"]


def test_a_failed_refresh_says_why_and_leaves_answers_right(gamay):
    create_offline_star(gamay)
    view = "SELECT shop, SUM(units * 1) AS s, SUM(100 / (n + 1)) AS odd FROM sales GROUP BY shop"
    materialize(gamay, "v", view)
    gamay.add_segment("sales", [{"n": -1, "shop": 1, "units": 1000, "ts": 0}])
    with pytest.raises(QueryError, match=r"could not be built: .*zero"):
        refresh(gamay, "v")
    assert "zero" in listed(gamay)["v"]["error"]
    assert views_of(gamay, TOTAL) == ["v"]

    gamay.rows("DROP TABLE sales")
    assert "unknown table" in error_of(gamay, "REFRESH MATERIALIZED VIEW v")
    star.create_sales(gamay)
    gamay.add_segment("sales", sales(7, 500))
    checked(gamay, TOTAL)
    refresh(gamay, "v")
    assert (views_of(gamay, TOTAL), listed(gamay)["v"]["error"]) == (["v"], "")


def test_every_type_and_its_nulls_are_stored(gamay):
    gamay.create_table(schema("t") | {"enableColumnBasedNullHandling": True}, offline_config("t"))
    gamay.add_segment("t", [*rows(300), {"id": 1000, "ts": 0}])
    names = ", ".join(f'"{name}"' for name in COLUMNS)
    computed = "CAST(id AS DECIMAL(9, 2)) AS scaled, -amount AS negated, NULLIF(city, '') AS named"
    query = f"SELECT {names}, {computed} FROM t WHERE id % 10 = 0"
    materialize(gamay, "plain", query)
    assert views_of(gamay, query) == ["plain"]

    calls = """SUM(exact), MIN(moment), MAX(note), AVG(single), BOOL_OR(flag), VAR_POP(id % 2),
               PERCENTILE(amount, 50), COUNT(DISTINCT digest), SUMMV(sizes), MODE(id % 7 / 5)"""
    query = f"SELECT city, {calls} FROM t GROUP BY city"
    gamay.rows(
        f"CREATE MATERIALIZED VIEW grouped ({', '.join('abcdefghijk')}) AS {query}", STANDARD
    )
    refresh(gamay, "grouped")
    assert views_of(gamay, query.replace("VAR_POP(id % 2)", "ROUND(VAR_POP(id % 2), 6)")) == [
        "grouped"
    ]


def test_a_view_in_a_cluster_outlasts_a_server_the_leader_and_the_minion(tmp_path, zookeeper):
    with Cluster(tmp_path, zookeeper.port, servers=2, query_flags=["--drain-ms", "0"]) as cluster:
        twice = "segmentsConfig.replication = '2'"
        cluster.rows(f"CREATE TABLE shops (id INT, kind STRING) WITH ({twice})")
        cluster.add_segment("shops", SHOPS)
        star.create_sales(cluster, twice)
        cluster.add_segment("sales", sales(0, 1000))
        materialize(cluster, "v", BY_KIND.replace("SUM(units)", "SUM(units) AS s"))
        assert views_of(cluster, BY_KIND) == ["v"]

        cluster.controller = cluster.follower().endpoint
        cluster.leader().stop()
        cluster.add_segment("sales", sales(1000, 1000))
        refresh(cluster, "v")
        assert listed(cluster)["v"]["covered_segments"] == 2

        cluster.servers[0].stop()
        assert views_of(cluster, BY_KIND) == ["v"]
        cluster.minions[0].stop()
        cluster.rows("CREATE MATERIALIZED VIEW w AS SELECT n FROM sales")
        assert "no minion is running" in error_of(cluster, "REFRESH MATERIALIZED VIEW w")
