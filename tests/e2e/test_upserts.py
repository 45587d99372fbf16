"""Upsert and dedup tables in a standalone, which the tests share."""

import json
import time

import pytest

from tests.e2e import upserts
from tests.e2e.upserts import (
    compact,
    compacting,
    latest,
    polling,
    row,
    seal,
    segments,
    stored_count,
)
from tests.harness.gamay import Gamay, json_lines
from tests.harness.paths import SHARED
from tests.harness.tables import local_stream
from tests.harness.waiting import wait_for

EXAMPLES = SHARED / "pinot-examples/stream"


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("upserts"), "--serialize-rpc") as process:
        yield process


def create(gamay, table, segment_rows=1000, schema=None, **members):
    config = upserts.config(table, local_stream(segment_rows=segment_rows), **members)
    gamay.create_table(schema or upserts.schema(table), config)
    return config


def assert_refused(reply, status, words):
    assert (reply.status, words in reply.json()["error"]) == (status, True), reply.body


def test_ten_keys_updated_in_a_loop_always_count_ten(gamay):
    create(gamay, "loop", segment_rows=25, upsertConfig={"mode": "FULL"})
    gamay.append("loop", [row(f"k{k}", 0) for k in range(10)])
    with polling(gamay, "SELECT COUNT(*), DISTINCTCOUNT(k) FROM loop") as answers:
        for ts in range(1, 60):
            gamay.append("loop", [row(f"k{k}", ts) for k in range(10)])
    assert all(answer == [[10, 10]] for answer in answers)
    assert latest(gamay, "loop") == [[f"k{k}", 59] for k in range(10)]
    assert (stored_count(gamay, "loop"), len(segments(gamay, "loop")) >= 24) == (600, True)


def test_a_tombstone_outlives_every_older_version(gamay):
    upsert = {"deleteRecordColumn": "gone", "deletedKeysTTL": 10}
    task = compacting(invalidRecordsThresholdPercent="50", invalidRecordsThresholdCount="1")
    create(gamay, "tombstone", upsertConfig=upsert, task=task)
    # The rows of b keep the first segment under the threshold.
    gamay.append("tombstone", [row("a", 1), row("b", 1), row("b2", 1)])
    seal(gamay, "tombstone")
    gamay.append("tombstone", [row("a", 2, gone=True), row("c", 100)])
    seal(gamay, "tombstone")
    expected = [["b", 1], ["b2", 1], ["c", 100]]
    with polling(gamay, "SELECT k, ts FROM tombstone ORDER BY k") as answers:
        assert compact(gamay, "tombstone")
    assert all(answer == expected for answer in answers)

    upserts.restart_without_local_state(gamay)
    assert latest(gamay, "tombstone") == expected
    stored = gamay.rows("SET skipUpsert=true; SELECT k, ts FROM tombstone ORDER BY k")
    assert stored == [["a", 1], *expected], "the tombstone has gone, and the old row has not"


def test_compaction_drops_only_what_a_sealed_row_replaced(gamay):
    config = create(gamay, "shrink", segment_rows=100, upsertConfig={}, task=compacting())
    now = int(time.time() * 1000)
    for round_number in range(5):
        gamay.append("shrink", [row(f"k{k}", now + round_number, f"s{k % 7}") for k in range(80)])
    seal(gamay, "shrink")
    gamay.append("shrink", [row(f"k{k}", now + 5) for k in range(30)])
    expected = [[80, 80, 4 * 50 + 5 * 30]]

    gamay.controller.call(
        "PUT", "/tables/shrink", config | {"task": compacting(bufferTimePeriod="1d")}
    )
    assert not compact(gamay, "shrink")
    gamay.controller.call("PUT", "/tables/shrink", config)
    # Those updates sealed the last rows, so these are the ones that are not.
    seal(gamay, "shrink")
    gamay.append("shrink", [row(f"k{k}", now + 5) for k in range(30)])
    totals = f"SELECT COUNT(*), DISTINCTCOUNT(k), SUM(ts - {now}) FROM shrink"
    with polling(gamay, totals) as answers:
        while compact(gamay, "shrink"):
            pass
    assert all(answer == expected for answer in answers)
    wait_for("the smaller files", lambda: stored_count(gamay, "shrink"), lambda n: n == 80 + 30)
    listed = gamay.controller.call("GET", "/segments/shrink?excludeReplacedSegments=true")
    assert len(listed[0]["REALTIME"]) == 3, "two with live rows, and the consuming one"

    upserts.restart_without_local_state(gamay)
    gamay.append("shrink", [row("k79", now), row("k78", now + 5)])
    assert gamay.rows(totals) == [[80, 80, expected[0][2] + 1]]


def test_no_shortcut_shows_a_row_that_was_replaced(gamay):
    schema = upserts.schema("shortcuts")
    vector = {"name": "v", "dataType": "FLOAT", "singleValueField": False}
    schema["dimensionFieldSpecs"].append(vector)
    config = create(gamay, "shortcuts", schema=schema, upsertConfig={"deleteRecordColumn": "gone"})
    old = [row(f"k{k}", 1, "old", 1000 + k) | {"v": [0, k]} for k in range(300)]
    gamay.append("shortcuts", old)
    seal(gamay, "shortcuts")
    new = [row(f"k{k}", 2, "new", 1) | {"v": [9, 9]} for k in range(1, 299)]
    gamay.append("shortcuts", [*new, row("k0", 2, "old", 0, gone=True) | {"v": [0, 0]}])

    expected = {
        "SELECT COUNT(*) FROM shortcuts": [[299]],
        "SELECT MIN(n), MAX(n), DISTINCTCOUNT(n) FROM shortcuts": [[1, 1299, 2]],
        "SELECT s, SUM(n) FROM shortcuts GROUP BY s ORDER BY s": [["new", 298], ["old", 1299]],
        "SELECT k FROM shortcuts WHERE s = 'old'": [["k299"]],
        "SELECT k FROM shortcuts WHERE n > 999": [["k299"]],
        "SELECT DISTINCT n FROM shortcuts ORDER BY n": [[1], [1299]],
        "SELECT n FROM shortcuts ORDER BY n DESC LIMIT 2": [[1299], [1]],
        "SELECT ts FROM shortcuts ORDER BY ts LIMIT 2": [[1], [2]],
        "SELECT k FROM shortcuts WHERE TEXT_MATCH(s, 'old')": [["k299"]],
        "SELECT k FROM shortcuts WHERE ts = 1 AND VECTOR_SIMILARITY(v, ARRAY[0.0, 1.0], 1)": [
            ["k299"]
        ],
    }
    assert {sql: gamay.rows(sql) for sql in expected} == expected

    tree = {"dimensionsSplitOrder": ["s"], "functionColumnPairs": ["SUM__n", "COUNT__*"]}
    config["tableIndexConfig"] |= {
        "starTreeIndexConfigs": [tree],
        "invertedIndexColumns": ["s"],
        "rangeIndexColumns": ["n"],
    }
    hnsw = {
        "vectorIndexType": "HNSW",
        "vectorDimension": "2",
        "vectorDistanceFunction": "EUCLIDEAN",
    }
    config["fieldConfigList"] = [
        {"name": "s", "indexTypes": ["TEXT"]},
        {"name": "v", "indexTypes": ["VECTOR"], "properties": hnsw},
    ]
    gamay.controller.call("PUT", "/tables/shortcuts", config)
    seal(gamay, "shortcuts")
    gamay.reload("shortcuts")
    assert ("s", "inverted_index") in gamay.stored_indexes("shortcuts")
    assert {sql: gamay.rows(sql) for sql in expected} == expected
    gamay.crash_and_restart()
    assert {sql: gamay.rows(sql) for sql in expected} == expected


def test_a_restart_reads_keys_from_segments_only_if_it_has_lost_its_index(gamay):
    create(gamay, "restart", upsertConfig=upserts.PARTIAL)
    before = set(gamay.data_dir.glob("key-index/*/0/*.sst"))
    gamay.append("restart", [row("a", 1, "x", 1), row("b", 1, "y", 1)])
    seal(gamay, "restart")
    wait_for("a checkpoint", lambda: set(gamay.data_dir.glob("key-index/*/0/*.sst")) - before)
    gamay.append("restart", [row("a", 2, n=10)])

    gamay.stop()
    gamay.start()
    assert latest(gamay, "restart", "k, s, n") == [["a", "x", 11], ["b", "y", 1]]
    assert "reading the keys of restart__" not in gamay.log()
    upserts.restart_without_local_state(gamay)
    gamay.append("restart", [row("b", 2, n=20)])
    assert latest(gamay, "restart", "k, s, n") == [["a", "x", 11], ["b", "y", 21]]
    assert "reading the keys of restart__0__0" in gamay.log()


def test_a_new_column_and_a_pause_keep_the_keys(gamay):
    create(gamay, "growing", upsertConfig=upserts.PARTIAL)
    gamay.append("growing", [row("a", 1, "x", 1)])
    schema = upserts.schema("growing")
    schema["dimensionFieldSpecs"].append({"name": "added", "dataType": "STRING"})
    gamay.controller.call("PUT", "/schemas/growing", schema)
    gamay.append("growing", [row("a", 2, n=1) | {"added": "y"}])
    gamay.controller.call("POST", "/tables/growing/pauseConsumption")
    wait_for(
        "the pause",
        lambda: (
            not gamay.controller.call("GET", "/tables/growing/pauseStatus")["consumingSegments"]
        ),
    )
    gamay.crash_and_restart()
    assert gamay.rows("SELECT n, added FROM growing") == [[2, "y"]]
    gamay.controller.call("POST", "/tables/growing/resumeConsumption")
    gamay.append("growing", [row("a", 3, n=1)])
    assert latest(gamay, "growing", "s, n, added") == [["x", 3, "y"]]


def test_a_row_may_leave_out_the_time_if_another_column_orders_it(gamay):
    create(gamay, "orders", upsertConfig={"mode": "PARTIAL", "comparisonColumns": ["ts", "n"]})
    gamay.append("orders", [row("a", 5, "1"), row("a", None, "2", 7), row("a", 6, "3")])
    gamay.append("orders", [row("a", None, "late", 6)])
    assert latest(gamay, "orders", "s, ts, n") == [["3", 6, 7]]


def test_dedup_keeps_the_first_row_of_a_key_for_its_ttl(gamay):
    create(gamay, "dedup", segment_rows=2, dedupConfig={"metadataTTL": 10})
    gamay.append("dedup", [row("a", 1), row("a", 2), row("b", 3), row("a", 4), row("c", 5)])
    seal(gamay, "dedup")
    upserts.restart_without_local_state(gamay)
    gamay.append("dedup", [row("a", 11), row("b", 12), row("a", 12), row("a", 13)])
    assert latest(gamay, "dedup") == [["a", 1], ["a", 12], ["b", 3], ["c", 5]]


def test_segments_go_oldest_first_and_none_comes_from_outside(gamay):
    config = create(gamay, "limits", upsertConfig={})
    config["segmentsConfig"] |= {"retentionTimeUnit": "DAYS", "retentionTimeValue": "1"}
    now, long_ago = int(time.time() * 1000), 10**12
    for rows in [
        [row("a", long_ago), row("b", long_ago)],
        [row("c", long_ago), row("d", now)],
        [row("c", long_ago + 1)],
        [row("b", now)],
    ]:
        gamay.append("limits", rows)
        seal(gamay, "limits")
    names = list(segments(gamay, "limits"))
    send, call = gamay.controller.send, gamay.controller.call
    assert_refused(send("DELETE", f"/segments/limits_REALTIME/{names[2]}"), 409, "bring back")
    swap = {"segmentsFrom": names[:1], "segmentsTo": ["other"]}
    reply = send("POST", "/segments/limits/startReplaceSegments?type=REALTIME", swap)
    assert_refused(reply, 400, "upsertConfig")
    assert_refused(send("PUT", "/tables/limits", config | {"upsertConfig": None}), 400, "new table")

    call("PUT", "/tables/limits", config)
    run = call("GET", "/periodictask/run?taskname=RetentionManager&tableName=limits")
    assert run["segmentsDeleted"] == 1, "the third is old too, but hides a row of the second"
    assert latest(gamay, "limits") == [["b", now], ["c", long_ago + 1], ["d", now]]
    gamay.crash_and_restart()
    send, call = gamay.controller.send, gamay.controller.call
    gamay.append("limits", [row("a", 1)])
    assert [k for [k] in latest(gamay, "limits", "k")] == ["a", "b", "c", "d"]

    call("DELETE", f"/segments/limits?type=REALTIME&segments={names[2]}&segments={names[1]}")
    assert latest(gamay, "limits") == [["a", 1], ["b", now]]
    assert_refused(send("POST", "/deleted/segments/limits_REALTIME/restore"), 400, "upsertConfig")
    call("DELETE", "/tables/limits")


@pytest.mark.skipif(not EXAMPLES.is_dir(), reason=f"{EXAMPLES} is absent")
@pytest.mark.parametrize(
    "example", ["upsertMeetupRsvp", "upsertJsonMeetupRsvp", "upsertPartialMeetupRsvp"]
)
def test_pinots_examples_run_on_a_local_stream(gamay, example):
    schema, config = (
        json.loads((EXAMPLES / example / f"{example}_{part}.json").read_text())
        for part in ("schema", "realtime_table_config")
    )
    streams = config["ingestionConfig"]["streamIngestionConfig"]
    streams["streamConfigMaps"] = [local_stream(segment_rows=2)]
    gamay.create_table(schema, config)
    [key] = schema["primaryKeyColumns"]
    now = int(time.time() * 1000)
    rows = [{key: i % 2, "mtime": now + i, "rsvp_count": 1} for i in range(5)]
    gamay.controller.call("POST", f"/ingest/{example}", json_lines(rows))
    assert gamay.count(example) == 2
