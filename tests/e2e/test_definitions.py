"""CREATE TABLE and its kin, databases, and the system tables."""

import json

import pytest

from tests.harness.gamay import Gamay, json_lines
from tests.harness.paths import SHARED
from tests.harness.tables import offline_config
from tests.harness.waiting import wait_for

STANDARD = "dialect=standard"
ORDERS = """
    CREATE TABLE orders (
      id BIGINT PRIMARY KEY, "<b>'na""me" VARCHAR(9) NOT NULL DEFAULT 'it''s', tags TEXT[],
      total DECIMAL(10, 2) METRIC, huge NUMERIC(30, 2), seen TIMESTAMP DIMENSION, at TIMESTAMP,
      day INT DATETIME FORMAT 'EPOCH|DAYS' GRANULARITY '1:DAYS'
    ) WITH (
      streamType = 'local', realtime.segment.flush.threshold.segment.rows = 2,
      tableIndexConfig.invertedIndexColumns = JSON '["tags"]',
      schema.enableColumnBasedNullHandling = TRUE)"""


def error_of(gamay, sql):
    [exception] = gamay.query(sql)["exceptions"]
    return exception["errorCode"], exception["message"]


def check_round_trip(gamay, name):
    before = gamay.controller.call("GET", f"/tableConfigs/{name}")
    statements = gamay.rows(f'SHOW CREATE TABLE "{name}"')
    gamay.rows(f'DROP TABLE "{name}"')
    for [statement] in statements:
        gamay.rows(statement)
    assert gamay.rows(f'SHOW CREATE TABLE "{name}"') == statements
    return before, gamay.controller.call("GET", f"/tableConfigs/{name}")


def test_a_created_table_is_described_and_can_be_made_again(gamay):
    assert gamay.rows(ORDERS) == [["table orders created"]]
    assert gamay.rows("DESCRIBE Orders") == [
        ["id", "LONG", "DIMENSION"],
        ["<b>'na\"me", "STRING", "DIMENSION"],
        ["tags", "STRING_ARRAY", "DIMENSION"],
        ["huge", "BIG_DECIMAL", "DIMENSION"],
        ["seen", "TIMESTAMP", "DIMENSION"],
        ["total", "DECIMAL", "METRIC"],
        ["at", "TIMESTAMP", "DATETIME"],
        ["day", "INT", "DATETIME"],
    ]
    gamay.append("orders", [{"id": 1, "total": 1.5, "at": 1_700_000_000_000}])
    assert gamay.rows("SELECT total FROM orders") == [["1.50"]]
    before, after = check_round_trip(gamay, "orders")
    assert before == after
    assert before["realtime"]["segmentsConfig"]["timeColumnName"] == "at"
    assert gamay.count("orders") == 0


@pytest.mark.skipif(not SHARED.exists(), reason="needs Pinot's examples")
def test_pinots_examples_survive_show_create_table(gamay):
    count = 0
    for path in sorted(SHARED.glob("pinot-examples/**/*_offline_table_config.json")):
        schemas = list(path.parent.glob("*_schema.json"))
        config = json.loads(path.read_text())
        name = config["tableName"]
        bundle = {"tableName": name, "offline": config}
        if (
            len(schemas) == 1
            and gamay.controller.send(
                "POST", "/tableConfigs", bundle | {"schema": json.loads(schemas[0].read_text())}
            ).status
            == 200
        ):
            columns = gamay.rows(f'DESCRIBE "{name}"')
            check_round_trip(gamay, name)
            assert gamay.rows(f'DESCRIBE "{name}"') == columns
            gamay.rows(f'DROP TABLE "{name}"')
            count += 1
    assert count >= 8


def test_a_name_is_taken_once_and_a_suffix_makes_a_half(gamay):
    gamay.rows("CREATE TABLE t (ts TIMESTAMP) WITH (segmentsConfig.timeColumnName = 'ts')")
    stream = "(ts TIMESTAMP) WITH (streamType = 'local')"
    assert error_of(gamay, f"CREATE TABLE T {stream}") == (700, "table T already exists")
    assert gamay.rows(f"CREATE TABLE IF NOT EXISTS t {stream}") == [["table t already exists"]]
    gamay.rows(f"CREATE TABLE t_REALTIME {stream}")
    assert gamay.rows("SHOW TABLES") == [["t", "HYBRID"]]
    before, after = check_round_trip(gamay, "t")
    assert before == after
    gamay.rows("DROP TABLE t_OFFLINE")
    assert gamay.rows("SHOW TABLES") == [["t", "REALTIME"]]
    gamay.rows("DROP TABLE t")
    assert gamay.controller.call("GET", "/schemas") == []
    assert error_of(gamay, "DROP TABLE t")[0] == 190
    assert gamay.rows("DROP TABLE IF EXISTS t") == [["table t does not exist"]]


def test_a_bad_definition_names_its_fault_and_stores_nothing(gamay):
    for sql, words in [
        ("CREATE TABLE t (a BLOB)", "line 1, column 17: unknown type 'BLOB'"),
        ("CREATE TABLE t (a INT, A INT)", "declared twice"),
        ("CREATE TABLE t (a INT DEFAULT 'x')", "defaultNullValue"),
        ("CREATE TABLE t (a STRING METRIC)", "a metric cannot be STRING"),
        ("CREATE TABLE t (a INT) WITH (a = 1, a.b = 2)", "'a.b' is set twice"),
        ("CREATE TABLE t (a INT) WITH (a = JSON '[')", "not valid JSON"),
        ("CREATE TABLE t (a INT) WITH (streamType = 'local')", "needs a time column"),
        ("CREATE TABLE t (a INT, PRIMARY KEY (b))", "'b' is not in the schema"),
        ('CREATE TABLE "a/b" (a INT)', "not a valid name"),
        ("CREATE TABLE t AS SELECT 1", "not supported"),
        ("SHOW ROWS", "expected DATABASES"),
    ]:
        assert words in error_of(gamay, sql)[1], sql
    assert gamay.controller.call("GET", "/schemas") == []
    assert "/offline/typo is ignored" in gamay.rows("CREATE TABLE t (a INT) WITH (typo = 1)")[1][0]


def test_databases_keep_tables_of_one_name_apart(gamay):
    shop = {"database": "shop"}
    schema = {"schemaName": "t", "dimensionFieldSpecs": [{"name": "n", "dataType": "INT"}]}
    gamay.create_table(schema, offline_config("t"))
    gamay.controller.call("POST", "/schemas", schema, headers=shop)
    gamay.controller.call("POST", "/tables", offline_config("t"), headers=shop)
    gamay.add_segment("t", [{"n": 1}])
    gamay.add_segment("shop.t", [{"n": 2}])
    gamay.rows("SET database = shop; CREATE VIEW v AS SELECT t.n FROM t")

    assert gamay.controller.call("GET", "/databases") == ["default", "shop"]
    assert gamay.controller.call("GET", "/tables") == {"tables": ["t"]}
    assert gamay.controller.call("GET", "/tables", headers=shop) == {"tables": ["shop.t"]}
    assert gamay.controller.call("GET", "/tables/t/schema", headers=shop)["schemaName"] == "shop.t"
    assert gamay.controller.send("DELETE", "/tables/default.t", headers=shop).status == 400
    for endpoint, path in ((gamay.broker, "/query/sql"), (gamay.controller, "/sql")):
        for headers, n in (({}, 1), (shop, 2), ({}, 1)):
            reply = endpoint.call("POST", path, {"sql": "SELECT n FROM t"}, headers=headers)
            assert reply["resultTable"]["rows"] == [[n]]
    assert gamay.rows("SELECT * FROM shop.v, t") == [[2, 1]]
    assert gamay.rows("SHOW TABLES FROM shop") == [["t", "OFFLINE"], ["v", "VIEW"]]


def test_a_disabled_table_refuses_queries_until_it_is_enabled(gamay):
    gamay.rows("CREATE TABLE t (a INT)")
    state = "/tables/t/state?type=OFFLINE"
    gamay.controller.call("PUT", f"{state}&state=disable")
    gamay.crash_and_restart()
    assert gamay.controller.call("GET", state) == {"state": "disabled"}
    assert error_of(gamay, "SELECT * FROM t") == (191, "table t_OFFLINE is disabled")
    gamay.controller.call("PUT", f"{state}&state=enable")
    assert gamay.count("t") == 0


@pytest.mark.parametrize("flags", [[], ["--serialize-rpc"]])
def test_system_tables_tell_the_present_state(tmp_path, flags):
    with Gamay(tmp_path, *flags) as gamay:
        assert gamay.rows("SELECT COUNT(*), MAX(bytes) FROM system.segments", STANDARD) == [
            [0, None]
        ]
        gamay.rows(ORDERS)
        rows = [{"id": n, "tags": ["a"], "at": 1_700_000_000_000} for n in range(3)]
        gamay.controller.call("POST", "/ingest/orders", json_lines(rows) + b"<bad>\n")
        sealed = "SELECT state, row_count FROM system.segments ORDER BY segment_name"
        wait_for(
            "a seal", lambda: gamay.rows(sealed, STANDARD) == [["SEALED", 2], ["CONSUMING", None]]
        )
        gamay.query("SELECT nope FROM orders")

        def check(sql, expected):
            assert gamay.rows(sql, STANDARD) == expected

        check(
            "SELECT table_name, table_type, segments, sealed_rows FROM system.tables",
            [["orders", "REALTIME", 2, 2]],
        )
        check("SELECT column_name FROM system.columns WHERE is_primary_key", [["id"]])
        check("SELECT current_offset, lag, rejected_messages FROM system.consumers", [[4, 0, 1]])
        check("SELECT message_offset, message FROM system.rejected_rows", [[3, "<bad>"]])
        check("SELECT COUNT(*) FROM system.nodes WHERE is_live", [[4]])
        check(
            "SELECT sql FROM system.queries WHERE state = 'FAILED'", [["SELECT nope FROM orders"]]
        )
        check("SELECT COUNT(*) FROM system.queries WHERE state = 'RUNNING'", [[1]])
        check(
            "SELECT column_name FROM system.indexes WHERE index_type = 'inverted_index'", [["tags"]]
        )
        check(
            "SELECT ordinal FROM system.columns c JOIN orders ON c.ordinal = id ORDER BY 1",
            [[1], [2]],
        )
        gamay.rows("CREATE VIEW own AS SELECT column_name FROM system.columns")
        check("SELECT COUNT(*) FROM own", [[9]])
        assert gamay.rows("DESCRIBE system.nodes")[0][:2] == ["node_id", "STRING"]
        assert "rejected_rows" in error_of(gamay, "SELECT * FROM system.nothing")[1]

        (tmp_path / "in").mkdir()
        (tmp_path / "in/a.csv").write_text("n\n1\n")
        gamay.rows("CREATE TABLE files (n INT)")
        settings = {"inputDirURI": str(tmp_path / "in"), "inputFormat": "csv"}
        task = {
            "taskType": "SegmentGenerationAndPushTask",
            "tableName": "files",
            "taskConfigs": settings,
        }
        gamay.controller.call("POST", "/tasks/execute", task)
        tasks = "SELECT table_name, state, completed FROM system.tasks"
        wait_for("the task", lambda: gamay.rows(tasks) == [["files", "COMPLETED", 1]])
