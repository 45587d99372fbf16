"""The row pipeline, aggregation and rejected rows, through seals, restarts and replicas."""

import io
import json
from collections import defaultdict
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.e2e.streaming import WAIT
from tests.harness.gamay import Gamay, json_lines, run_command
from tests.harness.kafka import Topic
from tests.harness.paths import SHARED
from tests.harness.tables import (
    kafka_stream,
    local_stream,
    offline_config,
    realtime_config,
    time_field,
)
from tests.harness.waiting import wait_for

EXAMPLES = SHARED / "pinot-examples"
needs_examples = pytest.mark.skipif(not EXAMPLES.is_dir(), reason=f"{EXAMPLES} is absent")
TIME = 1_700_000_000_000


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("pipeline")) as process:
        yield process


def specs(columns):
    return [dict(zip(("name", "dataType"), each.split(), strict=True)) for each in columns]


def create(gamay, table, stream, dimensions, metrics=(), **ingestion):
    schema = {
        "schemaName": table,
        "dimensionFieldSpecs": specs(dimensions),
        "metricFieldSpecs": specs(metrics),
        "dateTimeFieldSpecs": [time_field("ts")],
    }
    config = realtime_config(table, "ts", stream)
    config["ingestionConfig"] |= ingestion
    gamay.create_table(schema, config)


def ingest(gamay, table, body):
    return gamay.broker.call("POST", f"/ingest/{table}", body)


def rejected(gamay, table, parameters=""):
    reply = wait_for(
        "every segment",
        lambda: gamay.controller.call("GET", f"/tables/{table}/rejectedRows{parameters}"),
        lambda reply: not reply["unavailableSegments"],
    )
    return reply["rejectedRows"]


def consumer(gamay, table):
    reply = gamay.controller.call("GET", f"/tables/{table}/consumingSegmentsInfo")
    [[only]] = reply["_segmentToConsumingInfoMap"].values()
    return only


def test_a_segment_ends_between_messages_and_each_row_is_counted_once(gamay):
    create(
        gamay,
        "orders",
        local_stream(segment_rows=5),
        ["id INT", "items.n INT"],
        complexTypeConfig={"fieldsToUnnest": ["items"]},
        filterConfig={"filterFunction": "items.n = 0"},
    )
    lists = [[1, 2, 3], [0, 0], [4, 0, 5, 6], [7, "bad"], [8] * 12, [9]]
    orders = [{"id": i, "ts": TIME, "items": [{"n": n} for n in ns]} for i, ns in enumerate(lists)]
    reply = ingest(gamay, "orders", json_lines(orders))
    assert (reply["accepted"], reply["rejected"]) == (5, 1)

    def check():
        sql = "SELECT MIN(id), COUNT(*) FROM orders GROUP BY $segmentName ORDER BY MIN(id)"
        assert gamay.rows(sql, WAIT) == [[0, 6], [4, 12], [5, 1]]
        assert consumer(gamay, "orders")["alteredValues"]["rowsFiltered"] == 3
        [row] = rejected(gamay, "orders")
        assert (row["topic"], row["offset"], json.loads(row["text"])) == (None, 3, orders[3])
        assert "items.n" in row["cause"]

    check()
    wait_for("the seals", lambda: gamay.segment_counts("orders") == (2, 1))
    gamay.crash_and_restart()
    check()


def test_aggregates_are_exact_through_seals_and_restarts(gamay):
    functions = {
        "n": "COUNT(*)",
        "total": "SUM(v)",
        "low": "MIN(v)",
        "users": "DISTINCTCOUNTHLL(u)",
    }
    create(
        gamay,
        "sums",
        local_stream(segment_rows=4),
        ["k INT"],
        ["n LONG", "total LONG", "low INT", "users BYTES"],
        aggregationConfigs=[
            {"columnName": c, "aggregationFunction": f} for c, f in functions.items()
        ],
    )
    seen = defaultdict(list)

    def send(keys, value):
        ingest(
            gamay, "sums", json_lines({"k": k, "v": value, "u": value, "ts": TIME} for k in keys)
        )
        for k in keys:
            seen[k].append(value)

    def check(row_count):
        sql = "SELECT k, SUM(n), SUM(total), MIN(low), DISTINCTCOUNTHLL(users) FROM sums GROUP BY k"
        expected = [[k, len(vs), sum(vs), min(vs), len(set(vs))] for k, vs in sorted(seen.items())]
        assert gamay.rows(f"{sql} ORDER BY k") == expected
        assert gamay.count("sums") == row_count

    for value in (5, 3, 9):
        send([0, 1, 0, 2], value)
        check(3)
    assert gamay.rows("SELECT MIN(n), MAX(low) FROM sums") == [[3, 3]]  # No earlier version shows.
    gamay.crash_and_restart()
    check(3)
    send([0, 3, 0, 1], 1)  # The fourth key fills the segment.
    check(6)
    wait_for("the seal", lambda: gamay.segment_counts("sums") == (1, 1))
    check(6)
    gamay.crash_and_restart()
    check(6)


def test_rejected_messages_are_listed_with_their_text(gamay, kafka):
    topic = Topic(kafka.port, partitions=2)
    good = json.dumps({"id": 1, "ts": TIME}).encode()
    long = "[" + "é" * 2000
    bad = [b"{oops\x7f", b"\x00\x01\xff", long.encode()]
    topic.produce([*((0, each) for each in [*bad, good]), *[(1, b"flood")] * 150])
    stream = kafka_stream(topic.brokers, topic.name, segment_rows=1)
    create(gamay, "kept", stream, ["id INT"])

    def check():
        assert gamay.rows("SELECT COUNT(*) FROM kept", WAIT) == [[1]]
        rows = rejected(gamay, "kept", "?partition=0")
        assert [(r["offset"], r["text"], r["encoding"], r["truncated"]) for r in rows] == [
            (2, long[:512], "utf-8", True),
            (1, "0001ff", "hex", False),
            (0, "{oops\x7f", "utf-8", False),
        ]
        assert (rows[0]["topic"], rows[0]["sizeBytes"]) == (topic.name, 4001)
        flood = rejected(gamay, "kept", "?partition=1&limit=1000")
        assert [row["offset"] for row in flood] == list(range(149, 49, -1))

    check()
    wait_for("the seal", lambda: gamay.segment_counts("kept") == (1, 2))
    gamay.crash_and_restart()
    check()
    config = realtime_config("kept", "ts", stream, invertedIndexColumns=["id"])
    gamay.controller.call("POST", "/tables/kept/forceCommit?partitions=1")
    wait_for("a seal without rows", lambda: gamay.segment_counts("kept") == (2, 2))
    gamay.controller.call("PUT", "/tables/kept", config)
    gamay.reload("kept")
    assert ("id", "inverted_index") in gamay.stored_indexes("kept")
    check()
    assert rejected(gamay, "kept", "?topic=other") == []
    assert len(rejected(gamay, "kept", "?limit=7")) == 7
    assert gamay.controller.send("GET", "/tables/kept/rejectedRows?limit=0").status == 400

    listed = run_command("rejected", "kept", "--partition", 0, "--controller", gamay.controller.url)
    assert listed.returncode == 0, listed.stdout
    assert f"{topic.name}, partition 0, offset 1: " in listed.stdout
    for shown in ("hex: 0001ff\n", "{oops\\x7f\n", "é... (4001 bytes)\n", "(3 rows)"):
        assert shown in listed.stdout


def test_a_chain_of_derived_columns_computes_each_link_once(gamay):
    """Each link reads the two before it, so computing them anew would take 10^12 steps."""
    create(gamay, "chain", local_stream(segment_rows=1), ["f0 LONG", "f1 LONG"])
    gamay.append("chain", [{"f0": 0, "f1": 1, "ts": TIME}])
    schema = gamay.controller.call("GET", "/schemas/chain")
    schema["dimensionFieldSpecs"] += [
        {"name": f"f{i}", "dataType": "LONG", "transformFunction": f"f{i - 1} + f{i - 2}"}
        for i in range(2, 61)
    ]
    gamay.controller.call("PUT", "/schemas/chain", schema)
    assert gamay.rows("SELECT f60 FROM chain") == [[1_548_008_755_920]]


def test_nested_parquet_values_keep_their_meaning(gamay):
    item = pa.struct(
        {"at": pa.timestamp("us", "UTC"), "price": pa.decimal128(30, 2), "tag": pa.binary()}
    )
    at = datetime.fromtimestamp(TIME // 1000, UTC)
    price = Decimal("1234567890123456789012345.67")
    items = pa.array([[{"at": at, "price": price, "tag": b"\xff"}] * 2, [], None], pa.list_(item))
    content = io.BytesIO()
    parquet.write_table(pa.table({"kind": ["a", "b", "test"], "items": items}), content)
    schema = {
        "schemaName": "nested",
        "dimensionFieldSpecs": specs(["kind STRING", "items.price BIG_DECIMAL", "items.tag BYTES"]),
        "dateTimeFieldSpecs": [time_field("items.at") | {"format": "1:SECONDS:EPOCH"}],
    }
    ingestion = {
        "complexTypeConfig": {"fieldsToUnnest": ["items"]},
        "filterConfig": {"filterFunction": "kind = 'test'"},
    }
    gamay.create_table(schema, offline_config("nested") | {"ingestionConfig": ingestion})
    reply = gamay.send_file("nested", content.getvalue(), "parquet")
    assert reply.status == 200, reply.body
    sql = 'SELECT kind, "items.price", "items.tag", "items.at" FROM nested ORDER BY kind'
    full = ["a", str(price), "ff", TIME // 1000]
    assert gamay.rows(sql) == [full, full, ["b", "0", "", -(2**63)]]


def read_json(path):
    return json.loads(path.read_text())


def run_stream_example(gamay, name, body):
    """On the local stream, and with no retention, since the data is old."""
    folder = EXAMPLES / "stream" / name
    config = read_json(folder / f"{name}_realtime_table_config.json")
    config["ingestionConfig"]["streamIngestionConfig"]["streamConfigMaps"] = [
        {"streamType": "local"}
    ]
    del (
        config["segmentsConfig"]["retentionTimeUnit"],
        config["segmentsConfig"]["retentionTimeValue"],
    )
    gamay.create_table(read_json(folder / f"{name}_schema.json"), config)
    assert ingest(gamay, name, body)["errors"] == []


@needs_examples
def test_pinots_daily_sales(gamay):
    body = (EXAMPLES / "stream/dailySales/rawdata/dailySales.json").read_bytes()
    run_stream_example(gamay, "dailySales", body)
    prices = defaultdict(list)
    for sale in map(json.loads, body.splitlines()):
        prices[sale["product_name"], sale["timestamp"] // 86_400_000].append(sale["price"])
    rows = gamay.rows(
        "SELECT product_name, daysSinceEpoch, sales_count, total_sales FROM dailySales"
    )
    assert sorted(rows) == sorted([*key, len(each), sum(each)] for key, each in prices.items())


@needs_examples
def test_pinots_meetup_tables(gamay):
    topics = [{"urlkey": "wine", "topic_name": "Wine"}, {"urlkey": "sql", "topic_name": "SQL"}]
    group = {"group_id": 7, "group_lon": 4.83, "group_topics": topics}
    body = json_lines([{"rsvp_id": 1, "mtime": TIME, "group": group, "event": {"time": 5}}])
    run_stream_example(gamay, "meetupRsvpComplexType", body)
    columns = '"group.group_topics.urlkey", "group.group_id", "group.group_lon", mtime'
    assert sorted(gamay.rows(f"SELECT {columns} FROM meetupRsvpComplexType")) == [
        ["sql", 7, 4.83, TIME],
        ["wine", 7, 4.83, TIME],
    ]
    run_stream_example(gamay, "meetupRsvpJson", body)
    [row] = gamay.rows("SELECT group_json, event_json FROM meetupRsvpJson")
    assert [json.loads(each) for each in row] == [group, {"time": 5}]


@needs_examples
def test_pinots_unnested_parquet(gamay):
    folder = EXAMPLES / "batch/testUnnest"
    config = read_json(folder / "testUnnest_offline_table_config.json")
    gamay.create_table(read_json(folder / "testUnnest_schema.json"), config)
    reply = gamay.send_file(
        "testUnnest", (folder / "rawdata/output.parquet").read_bytes(), "parquet"
    )
    assert reply.status == 200, reply.body
    assert gamay.rows('SELECT "key", "recordArray||name" FROM testUnnest ORDER BY 2') == [
        ["value", f"record{i}"] for i in (1, 2, 3)
    ]
