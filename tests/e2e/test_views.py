"""Views and logical tables: names that stand for other tables' rows."""

import shutil
from urllib.parse import quote

import pytest

from tests.harness.gamay import Gamay, run_command
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field
from tests.harness.tasks import run_until_done, with_tasks
from tests.harness.waiting import wait_for

DAY_MS = 86_400_000
STANDARD = "dialect=standard"
DIALECTS = ("", "useMultistageEngine=true", STANDARD)


def schema(name, **more_columns):
    columns = {"place": "STRING", "day": "INT"} | more_columns
    return {
        "schemaName": name,
        "dimensionFieldSpecs": [{"name": n, "dataType": t} for n, t in columns.items()],
        "dateTimeFieldSpecs": [time_field("ts")],
    }


def rows(place, days, **more):
    return [{"place": place, "day": day, "ts": day * DAY_MS} | more for day in days]


def add_offline(gamay, name, **more_columns):
    config = offline_config(name)
    config["segmentsConfig"]["timeColumnName"] = "ts"
    gamay.create_table(schema(name, **more_columns), config)


def logical(name, *tables, boundary=()):
    config = {"tableName": name, "physicalTableConfigMap": {table: {} for table in tables}}
    for kind in ("Offline", "Realtime"):
        config[f"ref{kind}TableName"] = next((t for t in tables if t.endswith(kind.upper())), None)
    if boundary:
        parameters = {"includedTables": boundary}
        config["timeBoundaryConfig"] = {"boundaryStrategy": "min", "parameters": parameters}
    return config


def add_logical(gamay, config, **more_columns):
    gamay.controller.call("POST", "/schemas", schema(config["tableName"], **more_columns))
    return gamay.controller.call("POST", "/logicalTables", config)


def error_of(gamay, sql):
    [exception] = gamay.query(sql)["exceptions"]
    return exception["message"]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("views"), "--serialize-rpc") as gamay:
        add_offline(gamay, "us", price="INT")
        gamay.add_segment("us", rows("us", range(1, 9), price=5))
        add_offline(gamay, "eu")
        gamay.add_segment("eu", rows("eu", range(1, 6)))
        gamay.create_table(
            schema("live"), realtime_config("live", "ts", local_stream(segment_rows=4))
        )
        gamay.append("live", rows("live", range(3, 10)))
        gamay.wait_for_count("live", 7)
        yield gamay


def test_a_view_is_made_read_replaced_and_dropped(shared):
    create = "CREATE VIEW Late (d) AS SELECT day FROM us WHERE day > 6"
    assert shared.rows(create) == [["view Late created"]]
    for options in DIALECTS:
        assert shared.rows("SELECT * FROM late ORDER BY d", options) == [[7], [8]]
    assert shared.rows("SELECT COUNT(*) FROM late JOIN live ON d = day") == [[2]]
    assert "Late" in shared.controller.call("GET", "/views")
    assert shared.controller.call("GET", "/views/late")["sql"] == create.partition(" AS ")[2]

    assert "view Late already exists" in error_of(shared, "CREATE VIEW late AS SELECT 1")
    assert shared.rows("CREATE VIEW IF NOT EXISTS late AS SELECT 1") == [
        ["view late already exists"]
    ]
    replace = {"sql": "SET dialect = 'standard'; CREATE OR REPLACE VIEW late AS SELECT 1.50 AS x;"}
    assert shared.controller.call("POST", "/sql", replace)["exceptions"] == []
    assert shared.rows("SELECT x FROM late") == shared.rows("SELECT 1.50", STANDARD)

    assert shared.rows("DROP VIEW late") == [["view late dropped"]]
    assert "unknown table" in error_of(shared, "SELECT * FROM late")
    assert "no view 'late'" in error_of(shared, "DROP VIEW late")
    assert shared.rows("DROP VIEW IF EXISTS late") == [["view late does not exist"]]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("CREATE VIEW v AS SELECT nothing FROM us", "unknown column"),
        ("CREATE VIEW v AS SELECT day, 1 AS DAY FROM us", "two columns named"),
        ("CREATE VIEW v (a, b) AS SELECT 1", "column"),
        ("CREATE VIEW v AS SELECT * FROM v", "reads itself"),
        ("CREATE OR REPLACE VIEW US AS SELECT 1", "table us_OFFLINE already exists"),
        ("CREATE VIEW v_offline AS SELECT 1", "may end in _OFFLINE"),
        ('CREATE VIEW "../v" AS SELECT 1', "name"),
        (f"CREATE VIEW v AS SELECT '{'x' * 300_000}'", "at most"),
        ("DROP VIEW us", "no view"),
    ],
    ids=range(9),
)
def test_a_bad_view_is_refused(shared, statement, message):
    before = shared.controller.call("GET", "/views")
    assert message in error_of(shared, statement)
    assert shared.controller.call("GET", "/views") == before


def test_a_get_changes_no_view(shared):
    sql = quote("CREATE VIEW linked AS SELECT 1")
    assert shared.broker.send("GET", f"/query/sql?sql={sql}").status == 400
    assert shared.controller.send("GET", f"/sql?sql={sql}").status == 400
    assert shared.controller.send("GET", "/views/linked").status == 404


def test_views_that_read_each_other_and_a_table_that_goes(shared):
    add_offline(shared, "brief")
    shared.rows("CREATE VIEW a AS SELECT day FROM brief")
    shared.rows("CREATE VIEW b AS SELECT day FROM a")
    assert "a -> b -> a" in error_of(shared, "CREATE OR REPLACE VIEW a AS SELECT day FROM b")
    shared.controller.call("POST", "/schemas", schema("A"))
    assert shared.controller.send("POST", "/tables", offline_config("A")).status == 409

    shared.controller.call("DELETE", "/tables/brief")
    assert "unknown table 'brief'" in error_of(shared, "SELECT * FROM b")
    add_offline(shared, "brief")
    shared.add_segment("brief", rows("here", [4]))
    assert shared.rows("SELECT * FROM b") == [[4]]


def test_a_logical_table_is_the_union_of_its_tables(shared):
    config = logical("world", "us_OFFLINE", "eu_OFFLINE")
    reply = add_logical(shared, config | {"quota": {"maxQueriesPerSecond": 5}}, price="LONG")
    assert reply["status"] == "world logical table successfully added."
    assert list(reply["unrecognizedProperties"]) == ["/quota"]
    assert "world" in shared.controller.call("GET", "/logicalTables")
    assert shared.controller.call("GET", "/logicalTables/world")["brokerTenant"] == "DefaultTenant"

    by_place = "SELECT place, COUNT(*) FROM world WHERE day > 2 GROUP BY place ORDER BY place"
    for options in DIALECTS:
        assert shared.rows(by_place, options) == [["eu", 3], ["us", 6]]
    assert len(shared.rows("SELECT * FROM world")) == 10  # Still the single-stage dialect.
    prices = "SELECT price FROM world WHERE day = 1 ORDER BY place"
    assert shared.rows(prices) == [[-(2**63)], [5]]
    assert shared.rows(prices, STANDARD) == [[None], [5]]
    assert shared.rows("SELECT COUNT(DISTINCT $segmentName) FROM world") == [[2]]
    assert shared.rows("SELECT COUNT(*) FROM world a JOIN world b USING (day)") == [[23]]

    for path in ("/tables/eu", "/tableConfigs/eu", "/schemas/world"):
        assert shared.controller.send("DELETE", path).status == 409
    assert "logical table world already exists" in error_of(shared, "CREATE VIEW World AS SELECT 1")
    shared.controller.call("PUT", "/logicalTables/world", logical("world", "eu_OFFLINE"))
    assert shared.count("world") == 5
    shared.controller.call("DELETE", "/logicalTables/world")
    assert shared.controller.send("GET", "/logicalTables/world").status == 404
    assert "unknown table" in error_of(shared, "SELECT * FROM world")


def test_the_least_boundary_cuts_all_the_tables(shared):
    tables = ["us_OFFLINE", "eu_OFFLINE", "live_REALTIME", "empty_OFFLINE"]
    add_offline(shared, "empty")
    add_logical(shared, logical("mixed", *tables, boundary=["empty_OFFLINE"]))
    spans = "SELECT place, MIN(day), MAX(day) FROM mixed GROUP BY place ORDER BY place"
    assert shared.rows(spans) == [["live", 3, 9]]
    for boundary, expected in [
        (["us_OFFLINE"], [["eu", 1, 5], ["live", 8, 9], ["us", 1, 7]]),
        (
            ["us_OFFLINE", "eu_OFFLINE", "empty_OFFLINE"],
            [["eu", 1, 4], ["live", 5, 9], ["us", 1, 4]],
        ),
    ]:
        config = logical("mixed", *tables, boundary=boundary)
        shared.controller.call("PUT", "/logicalTables/mixed", config)
        for options in (*DIALECTS, "accelerate=false", "waitForStream=true"):
            assert shared.rows(spans, options) == expected
    assert shared.rows("SELECT COUNT(*) FROM mixed a JOIN eu b USING (day)") == [[9]]
    assert sorted(shared.query(spans)["tablesQueried"]) == ["empty", "eu", "live", "us"]


def test_moving_rows_offline_changes_no_answer(shared):
    move = "RealtimeToOfflineSegmentsTask"
    add_offline(shared, "asia")
    stream = realtime_config("asia", "ts", local_stream(segment_rows=3))
    shared.controller.call("POST", "/tables", with_tasks(stream, **{move: {}}))
    shared.append("asia", rows("stream", [2, 5, 6, 9]))
    shared.add_segment("asia", rows("pushed", [1, 7]))
    wait_for("a seal", lambda: shared.segment_counts("asia_REALTIME") == (1, 1))
    tables = ["asia_OFFLINE", "asia_REALTIME", "eu_OFFLINE"]
    add_logical(shared, logical("moving", *tables, boundary=["eu_OFFLINE"]))
    sql = "SELECT place, day FROM moving WHERE place <> 'eu' ORDER BY day"
    expected = [["pushed", 1], ["stream", 5], ["stream", 6], ["stream", 9]]
    assert shared.rows(sql, "waitForStream=true") == expected
    run_until_done(shared, move, "asia")
    wait_for("the move", lambda: shared.count("asia_REALTIME") == 1)
    assert shared.rows(sql) == expected


@pytest.mark.parametrize(
    ("config", "status", "message"),
    [
        (logical("bad"), 400, "physicalTableConfigMap"),
        (logical("bad", "us"), 400, "_OFFLINE or _REALTIME"),
        (logical("bad", "none_OFFLINE"), 400, "does not exist"),
        (logical("bad", "us_OFFLINE") | {"refOfflineTableName": "eu_OFFLINE"}, 400, "not one of"),
        (logical("bad", "us_OFFLINE") | {"brokerTenant": "other"}, 400, "brokerTenant"),
        (logical("bad", "us_OFFLINE", "live_REALTIME"), 400, "timeBoundaryConfig"),
        (logical("bad", "us_OFFLINE", "live_REALTIME", boundary=["eu_OFFLINE"]), 400, "not one of"),
        (logical("unschemed", "us_OFFLINE"), 400, "needs a schema"),
        (logical("eu", "us_OFFLINE"), 409, "already exists"),
    ],
)
def test_a_bad_logical_table_is_refused(shared, config, status, message):
    shared.controller.call("POST", "/schemas", schema("bad"))
    reply = shared.controller.send("POST", "/logicalTables", config)
    assert (reply.status, message in reply.json()["error"]) == (status, True), reply.body


def test_both_outlive_a_crash_and_the_loss_of_the_metadata(gamay):
    add_offline(gamay, "us")
    gamay.add_segment("us", rows("us", range(3)))
    add_logical(gamay, logical("world", "us_OFFLINE"))
    gamay.rows("CREATE VIEW days AS SELECT day FROM world")
    gamay.crash_and_restart()
    assert gamay.count("days") == 3
    gamay.controller.call("POST", "/backups")
    gamay.kill()
    shutil.rmtree(gamay.data_dir / "metadata")
    assert run_command("restore", "--data-dir", gamay.data_dir).returncode == 0
    gamay.start()
    assert gamay.count("days") == 3
