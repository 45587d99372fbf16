"""EXPLAIN, and the virtual columns: what tells where rows are and how they are found."""

import socket

import pytest

from tests.harness.gamay import Gamay
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field

ROWS = 20_000
FIELDS = [{"name": name, "dataType": "INT"} for name in ("id", "device", "shard")]


def schema(name):
    return {
        "schemaName": name,
        "dimensionFieldSpecs": FIELDS,
        "dateTimeFieldSpecs": [time_field("ts")],
    }


def record(i):
    return {"id": i, "device": i * 7919 % 5003, "shard": i // ROWS, "ts": i}


@pytest.fixture(scope="module", params=[(), ("--serialize-rpc",)], ids=["direct", "rpc"])
def gamay(request, tmp_path_factory):
    """Three segments, of which the broker can prune by shard and the servers by id."""
    partitions = {"shard": {"functionName": "Modulo", "numPartitions": 4}}
    config = offline_config(
        "hits",
        sortedColumn=["id"],
        invertedIndexColumns=["device"],
        segmentPartitionConfig={"columnPartitionMap": partitions},
    ) | {"routing": {"segmentPrunerTypes": ["partition"]}}
    with Gamay(tmp_path_factory.mktemp("explain"), *request.param) as process:
        process.create_table(schema("hits"), config)
        for first in range(0, 3 * ROWS, ROWS):
            process.add_segment("hits", [record(i) for i in range(first, first + ROWS)])
        process.create_table(
            schema("live"), realtime_config("live", "ts", local_stream(segment_rows=1000))
        )
        process.append("live", [record(i) for i in range(10)])
        yield process


def operators(gamay, sql):
    return [row[0] for row in gamay.rows(f"EXPLAIN PLAN FOR {sql}")]


def test_the_plan_is_a_table_of_operators_and_reads_no_row(gamay):
    response = gamay.query(
        "EXPLAIN PLAN FOR SELECT device, COUNT(*) FROM hits "
        "WHERE shard IN (0, 1) AND id < 100 GROUP BY device ORDER BY 2 DESC"
    )
    assert response["resultTable"]["dataSchema"] == {
        "columnNames": ["Operator", "Operator_Id", "Parent_Id"],
        "columnDataTypes": ["STRING", "INT", "INT"],
    }
    assert response["resultTable"]["rows"] == [
        ["BROKER_REDUCE(servers:1)", 1, 0],
        ["LIMIT(limit:10)", 2, 1],
        ["SORT(sort:[count(*) DESC],limit:10)", 3, 2],
        ["MERGE_GROUPS", 4, 3],
        ["COMBINE_GROUP_BY", 5, 4],
        ["GROUP_BY(groupKeys:device, aggregations:count(*))", 6, 5],
        ["PROJECT(device)", 7, 6],
        ["DOC_ID_SET(table:hits,segments:1,prunedByBroker:1,prunedByServer:1,notReached:0)", 8, 7],
        ["PLAN_START(numSegmentsForThisPlan:1)", -1, -1],
        ["FILTER_SORTED_INDEX(predicate:id < 100)", 9, 8],
    ]
    assert response["numDocsScanned"] == 0


def test_segments_are_counted_by_the_way_that_they_take(gamay):
    assert operators(gamay, "SELECT id FROM hits WHERE id > 5")[-4:] == [
        "PLAN_START(numSegmentsForThisPlan:2)",
        f"FILTER_MATCH_ENTIRE_SEGMENT(docs:{2 * ROWS})",
        "PLAN_START(numSegmentsForThisPlan:1)",
        "FILTER_SORTED_INDEX(predicate:id > 5)",
    ]


def test_it_names_what_really_serves_each_predicate(gamay):
    def last(condition, table="hits"):
        return operators(gamay, f"SELECT id FROM {table} WHERE {condition}")[-1]

    assert last("device = 7") == "FILTER_INVERTED_INDEX(predicate:device = 7)"
    assert last("device > 7") == "FILTER_FULL_SCAN(reads:packedCodes,predicate:device > 7)"
    assert last("NOT id = device") == "FILTER_FULL_SCAN(reads:values,predicate:NOT(id = device))"
    assert last("id > 3", "live") == "FILTER_FULL_SCAN(reads:codes,predicate:id > 3)"

    plain = "SELECT id FROM hits WHERE device = 7 OR id < 3 OPTION(accelerate=false)"
    assert operators(gamay, plain)[-4:] == [
        "PLAN_START(numSegmentsForThisPlan:3)",
        "FILTER_OR",
        "FILTER_FULL_SCAN(reads:values,predicate:device = 7)",
        "FILTER_FULL_SCAN(reads:values,predicate:id < 3)",
    ]


def test_analyze_adds_rows_and_time(gamay):
    rows = gamay.rows("EXPLAIN ANALYZE SELECT shard, MAX(id) FROM hits WHERE id >= 100 GROUP BY 1")
    work = {row[0].split("(")[0]: row[3:5] for row in rows}
    assert work["PROJECT"][0] == 3 * ROWS - 100
    assert work["GROUP_BY"][0] == work["COMBINE_GROUP_BY"][0] >= 3
    assert work["MERGE_GROUPS"][0] == work["LIMIT"][0] == 3
    assert work["PROJECT"][1] > 0
    assert all(time is None or time >= 0 for _, time in work.values())
    assert work["FILTER_SORTED_INDEX"] == [None, None]


def test_analyze_gives_estimates_from_sealed_and_consuming_segments(gamay):
    def scanned(sql):
        (row,) = (row for row in gamay.rows(f"EXPLAIN ANALYZE {sql}") if "PROJECT" in row[0])
        return row[3], row[5]

    assert scanned("SELECT MAX(id) FROM live WHERE id < 4") == (4, 4)
    actual, estimated = scanned("SELECT MAX(id) FROM hits WHERE device < 500")
    assert estimated == pytest.approx(actual, rel=0.2)


def test_a_join_shows_its_sides_and_key_filters_whatever_the_order_of_tables(gamay):
    def plan(tables):
        sql = f"EXPLAIN SELECT MAX(h.ts) FROM {tables} WHERE h.device = l.id"
        return [line.strip() for (line,) in gamay.rows(sql, "dialect=standard")]

    lines = plan("live l, hits h")
    assert lines == plan("hits h, live l")
    assert [line for line in lines if line.startswith(("JOIN", "DOC_ID_SET"))] == [
        "JOIN_INNER(keys:[device = id],keyFilters:[#0 of id]) [estimated:120]",
        "DOC_ID_SET(table:hits,segments:3,spread:whole,keyFilters:[#0 on device])",
        "DOC_ID_SET(table:live,segments:1,spread:whole)",
    ]


def test_only_analyze_computes(gamay):
    for sql in ("SELECT 1 / COUNT(*) FROM hits WHERE id < 0", "SELECT 1 / 0"):
        assert gamay.query(f"EXPLAIN {sql}", "dialect=standard")["exceptions"] == []
        (error,) = gamay.query(f"EXPLAIN ANALYZE {sql}", "dialect=standard")["exceptions"]
        assert error["errorCode"] == 160


def test_the_other_dialects_get_text(gamay):
    sql = "EXPLAIN PLAN FOR SELECT id FROM live"
    lines = [
        "BROKER_REDUCE(servers:1)",
        "  COMBINE_SELECT",
        "    PROJECT(id)",
        "      DOC_ID_SET(table:live,segments:1,prunedByBroker:0,prunedByServer:0,notReached:0)",
        "        PLAN_START(numSegmentsForThisPlan:1)",
        "          FILTER_MATCH_ENTIRE_SEGMENT(docs:10)",
    ]
    assert gamay.rows(sql, "dialect=standard") == [[line] for line in lines]
    table = gamay.query(sql, "useMultistageEngine=true")["resultTable"]
    assert table["dataSchema"]["columnNames"] == ["SQL", "PLAN"]
    assert table["rows"] == [[sql, "\n".join(["Execution Plan", *lines, ""])]]
    measured = gamay.rows("EXPLAIN ANALYZE SELECT id FROM live", "dialect=standard")
    assert measured[2][0].startswith("    PROJECT(id) [rows:10,timeMs:")


def test_virtual_columns_name_the_segment_and_its_partitions(gamay):
    def listed(table):
        (halves,) = gamay.controller.call("GET", f"/segments/{table}")
        return sorted(*halves.values())

    rows = gamay.rows(
        "SELECT $segmentName, $partitionId, $hostName, id FROM hits WHERE $docId = 2 ORDER BY id"
    )
    assert sorted(row[0] for row in rows) == listed("hits")
    host = socket.gethostname()
    assert [row[1:] for row in rows] == [[[f"shard_{i}"], host, i * ROWS + 2] for i in range(3)]
    assert gamay.rows("SELECT DISTINCT $segmentName FROM live") == [listed("live")]

    response = gamay.query(f"SELECT MIN(id) FROM hits WHERE $segmentName = '{rows[1][0]}'")
    assert response["resultTable"]["rows"] == [[ROWS]]
    assert response["numSegmentsPrunedByServer"] == 2
