"""Minions lay an offline table out by its clustering columns, so that brokers skip segments."""

from concurrent.futures import ThreadPoolExecutor
from random import Random
from statistics import mean

import pytest

from tests.e2e.star import DAY_MS, STANDARD, checked
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field
from tests.harness.tasks import with_tasks
from tests.harness.waiting import wait_for

SEGMENT_ROWS = 250
ROW_COUNT = 64 * SEGMENT_ROWS
TYPES = {"id": "LONG", "a": "LONG", "b": "STRING", "c": "DOUBLE"}
SCHEMA = {
    "schemaName": "t",
    "dimensionFieldSpecs": [
        *({"name": name, "dataType": kind} for name, kind in TYPES.items()),
        {"name": "tags", "dataType": "INT", "singleValueField": False},
    ],
    "dateTimeFieldSpecs": [time_field("ts")],
    "primaryKeyColumns": ["id"],
}
TOTALS = "SELECT COUNT(*), SUM(a) FROM t"
# For each layout, the columns of a filter, and the least share of segments that it skips.
SKIPPED = {
    "HASH": {"abc": 0.9},
    "RANGE": {"a": 0.9},
    "ZORDER": {"a": 0.4, "b": 0.4, "c": 0.4, "abc": 0.8},
    "HILBERT": {"a": 0.4, "b": 0.4, "c": 0.4, "abc": 0.8},
}


def records(first, count):
    random = Random(first)
    return [
        {
            "id": i,
            "a": random.randint(-(10**9), 10**9),
            "b": f"customer-{random.getrandbits(24):06x}",
            "c": round(random.lognormvariate(5, 2), 3),
            "tags": [i % 3, 7],
            "ts": 19_000 * DAY_MS + random.randrange(4 * DAY_MS),
        }
        for i in range(first, first + count)
    ]


def clustered(config, layout="HILBERT", **settings):
    defaults = {"layout": layout, "columns": ["a", "b", "c"], "rowsPerSegment": SEGMENT_ROWS}
    return config | {"clustering": defaults | settings}


def load(gamay, rows, parts=4):
    for part in range(parts):
        gamay.add_segment("t", rows[part::parts])


def segment_sizes(gamay):
    return [size for [size] in gamay.rows("SELECT COUNT(*) FROM t GROUP BY $segmentName", STANDARD)]


def assert_is_laid_out(gamay, rows, layout):
    stored = gamay.rows("SELECT id, a, b, c, tags, ts FROM t ORDER BY id", STANDARD)
    assert stored == [list(row.values()) for row in rows]
    sizes = segment_sizes(gamay)
    assert 0.7 * SEGMENT_ROWS <= min(sizes) <= max(sizes) <= 1.4 * SEGMENT_ROWS
    for columns, least in SKIPPED[layout].items():
        shares = []
        for row in Random(1).sample(rows, 20):
            condition = " AND ".join(f"{name} = {row[name]!r}" for name in columns)
            response = checked(gamay, f"SELECT id FROM t WHERE {condition}")
            assert [row["id"]] in response["resultTable"]["rows"]
            shares.append(response["numSegmentsPrunedByBroker"] / len(sizes))
        assert mean(shares) >= least, columns


@pytest.mark.parametrize("layout", SKIPPED)
def test_filters_skip_segments_also_of_later_loads(gamay, layout):
    gamay.create_table(SCHEMA, clustered(offline_config("t"), layout))
    load(gamay, rows := records(0, ROW_COUNT), parts=1)
    gamay.rows("REFRESH TABLE t")
    assert_is_laid_out(gamay, rows, layout)

    load(gamay, later := records(ROW_COUNT, ROW_COUNT // 2), parts=1)
    wait_for("it to start by itself", lambda: max(segment_sizes(gamay)) < len(later))
    gamay.rows("REFRESH TABLE t")
    gamay.crash_and_restart()
    gamay.wait_for_count("t", len(rows + later))
    assert_is_laid_out(gamay, rows + later, layout)


def test_cluster_by_sets_the_config(gamay):
    gamay.rows("""CREATE TABLE t (a LONG, b STRING, c DOUBLE) CLUSTER BY HILBERT (a, b, c)
                  WITH (clustering.rowsPerSegment = 1000)""")
    settings = gamay.controller.call("GET", "/tables/t")["OFFLINE"]["clustering"]
    assert (settings["layout"], settings["columns"]) == ("HILBERT", ["a", "b", "c"])
    [[statement]] = gamay.rows("SHOW CREATE TABLE t")
    assert "HILBERT" in statement
    load(gamay, records(0, 8000))
    gamay.rows("REFRESH TABLE t")
    assert all(700 <= size <= 1400 for size in segment_sizes(gamay))


def test_totals_never_change_over_several_rounds(gamay):
    gamay.create_table(SCHEMA, offline_config("t"))
    load(gamay, rows := records(0, ROW_COUNT))
    expected = [[len(rows), sum(row["a"] for row in rows)]]

    def recluster():
        # More segments than one subtask makes.
        config = clustered(offline_config("t"), rowsPerSegment=40)
        gamay.controller.call("PUT", "/tables/t", config)
        return gamay.controller.call("POST", "/sql", {"sql": "REFRESH TABLE t"})

    with ThreadPoolExecutor() as pool:
        reclustering = pool.submit(recluster)
        while not reclustering.done():
            assert gamay.rows(TOTALS, STANDARD) == expected
        assert reclustering.result()["exceptions"] == []
    assert gamay.rows(TOTALS, STANDARD) == expected
    assert max(segment_sizes(gamay)) <= 1.4 * 40


def test_no_segment_spans_two_time_buckets(gamay):
    config = clustered(offline_config("t"), bucketTimePeriod="1d")
    config["segmentsConfig"]["timeColumnName"] = "ts"
    gamay.create_table(SCHEMA, config)
    load(gamay, records(0, ROW_COUNT))
    gamay.rows("REFRESH TABLE t")
    spans = gamay.rows("SELECT MIN(ts), MAX(ts) FROM t GROUP BY $segmentName", STANDARD)
    assert all(first // DAY_MS == last // DAY_MS for first, last in spans)
    assert len(spans) > 40
    assert gamay.count("t") == ROW_COUNT


def test_what_cannot_be_clustered_is_refused_by_name(gamay):
    gamay.controller.call("POST", "/schemas", SCHEMA)
    offline = offline_config("t")
    timed = offline | {"segmentsConfig": {"replication": "1", "timeColumnName": "ts"}}
    merge = {"1d.bucketTimePeriod": "1d", "1d.bufferTimePeriod": "1d"}
    cold = {"name": "cold", "segmentSelectorType": "time", "segmentAge": "7d"}
    cold["storageType"] = "deep_store"
    for config, reason in [
        (clustered(realtime_config("t", "ts", local_stream(segment_rows=10))), "offline"),
        (clustered(offline | {"isDimTable": True}), "dimension"),
        (clustered(with_tasks(timed, MergeRollupTask=merge)), "mergerolluptask"),
        (clustered(offline, columns=["a", "nothing"]), "nothing"),
        (clustered(offline, columns=["a", "tags"]), "tags"),
        (clustered(offline, "SPIRAL"), "layout"),
        (clustered(timed | {"tierConfigs": [cold]}), "buckettimeperiod"),
    ]:
        reply = gamay.controller.send("POST", "/tables", config)
        assert reply.status == 400, reason
        assert "clustering" in reply.json()["error"]
        assert reason in reply.json()["error"].lower()
