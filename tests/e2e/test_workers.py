"""Joins on three servers: how rows travel between them, and what their faults leave behind."""

import http.client
import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from itertools import batched

import pytest

from tests.e2e import upserts
from tests.harness.cluster import Cluster, frozen
from tests.harness.kafka import Topic
from tests.harness.network import HOST, Endpoint
from tests.harness.tables import kafka_stream, offline_config
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

OPTIONS = "dialect=standard;timeoutMs=100000"
ORDERS = [{"id": i, "k": i * 7 % 900, "v": i % 50} for i in range(6000)]
CUSTOMERS = [{"id": i, "k": i, "v": i % 5} for i in range(100, 1000)]
REGIONS = [{"id": i, "k": i, "v": 10 * i} for i in range(4)]
EVENTS = [{"id": i, "k": i // 20_000 * 5000 + i * 7 % 5000, "v": 1} for i in range(60_000)]
PARTITIONED = {
    "tableIndexConfig": {
        "segmentPartitionConfig": {
            "columnPartitionMap": {"k": {"functionName": "Modulo", "numPartitions": 3}}
        }
    },
    "instanceAssignmentConfigMap": {
        "OFFLINE": {
            "tagPoolConfig": {"tag": "DefaultTenant_OFFLINE"},
            "replicaGroupPartitionConfig": {
                "replicaGroupBased": True,
                "partitionColumn": "k",
                "numPartitions": 3,
                "numInstancesPerPartition": 1,
            },
        }
    },
}


def dealt(rows, count, by="id"):
    return [[row for row in rows if (row[by] or 0) % count == i] for i in range(count)]


# Each table's segments, and its settings.
TABLES = {
    "orders": (dealt(ORDERS, 3), {}),
    "customers": (dealt(CUSTOMERS, 3), {}),
    "regions": ([REGIONS], {"isDimTable": True}),
    "lone": ([CUSTOMERS], {}),
    "unloaded": ([], {}),
    "doubled": (dealt(ORDERS, 3), {"segmentsConfig": {"replication": "2"}}),
    "orders_by_k": (dealt(ORDERS, 3, "k"), PARTITIONED),
    "customers_by_k": (dealt(CUSTOMERS, 3, "k"), PARTITIONED),
    "mixed_by_k": (dealt(CUSTOMERS, 2, "k"), PARTITIONED),
    "indexed": (
        list(batched(EVENTS, 20_000, strict=True)),
        {"tableIndexConfig": {"invertedIndexColumns": ["k"]}},
    ),
}


def create(cluster, table, segments, settings, **key):
    columns = [{"name": name, "dataType": "INT"} for name in ("id", "k", "v")]
    columns[1] |= key
    schema = {"schemaName": table, "dimensionFieldSpecs": columns, "primaryKeyColumns": ["k"]}
    cluster.create_table(schema, offline_config(table) | settings)
    for rows in segments:
        cluster.add_segment(table, rows)


def placement(cluster, table, view="idealstate"):
    return cluster.controller.call("GET", f"/tables/{table}/{view}").get("OFFLINE") or {}


def wait_until_served(cluster):
    def is_served(table):
        return placement(cluster, table) == placement(cluster, table, "externalview")

    wait_for("every replica", lambda: all(map(is_served, TABLES)))


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, zookeeper):
    folder = tmp_path_factory.mktemp("workers")
    with Cluster(folder, zookeeper.port, controllers=1, query_flags=("--memory", "128M")) as nodes:
        for table, (segments, settings) in TABLES.items():
            create(nodes, table, segments, settings)
        wait_until_served(nodes)
        yield nodes


@pytest.fixture(scope="module")
def oracle():
    with closing(sqlite3.connect(":memory:")) as database:
        for table, (segments, _) in TABLES.items():
            database.execute(f"CREATE TABLE {table} (id, k, v)")
            for rows in segments:
                database.executemany(f"INSERT INTO {table} VALUES (:id, :k, :v)", rows)
        yield lambda sql: [list(row) for row in database.execute(sql)]


def plan_of(cluster, sql, explain="EXPLAIN PLAN FOR"):
    return "\n".join(row[-1] for row in cluster.rows(f"{explain} {sql}", OPTIONS))


def use_of(node):
    with closing(Endpoint(node.port)) as endpoint:
        return endpoint.call("GET", "/debug/workload")


def wait_until_idle(nodes):
    def held():
        kinds = ("runningQueries", "queryMemoryBytes", "spillBytes")
        return {(node.id, kind) for node in nodes for kind in kinds if use_of(node)[kind]}

    wait_for("every node to be idle", held, lambda seen: not seen)


@contextmanager
def asking(broker, sql, options=OPTIONS):
    def ask():
        with closing(Endpoint(broker.port)) as endpoint:
            return endpoint.call("POST", "/query/sql", {"sql": sql, "queryOptions": options})

    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(ask)


def sending(broker, sql, options=OPTIONS):
    """A connection that has sent the query, and read nothing yet."""
    connection = http.client.HTTPConnection(HOST, broker.port, timeout=PATIENCE_SECONDS)
    connection.request("POST", "/query/sql", json.dumps({"sql": sql, "queryOptions": options}))
    return closing(connection)


def totals(left, right, hint="", kind="JOIN"):
    return (
        f"SELECT {hint} COUNT(*), SUM(a.id), SUM(b.id * a.v) "
        f"FROM {left} a {kind} {right} b ON a.k = b.k"
    )


SHUFFLE = "/*+ joinOptions(join_strategy='hash') */"
BROADCAST = "/*+ joinOptions(join_strategy='dynamic_broadcast') */"


@pytest.mark.parametrize(
    ("sql", "exchanges"),
    [
        (totals("orders", "customers", SHUFFLE), {"HASH"}),
        (totals("orders", "customers", kind="FULL JOIN"), {"HASH"}),
        (totals("orders", "customers", BROADCAST), {"BROADCAST"}),
        (totals("orders", "regions"), set()),
        (totals("orders_by_k", "customers_by_k"), set()),
        (totals("orders_by_k", "customers_by_k", kind="FULL JOIN"), set()),
        # Its config promises the same partitions, but its segments do not keep to them.
        (totals("orders_by_k", "mixed_by_k", kind="FULL JOIN"), {"HASH"}),
    ],
    ids=["shuffle", "full", "broadcast", "dimension", "co-located", "co-located full", "mixed"],
)
def test_each_distribution_of_a_join(cluster, oracle, sql, exchanges):
    plan = plan_of(cluster, sql)
    assert {kind for kind in ("HASH", "BROADCAST") if f"EXCHANGE_{kind}" in plan} == exchanges, plan
    response = cluster.query(sql, OPTIONS)
    assert (response["exceptions"], response["resultTable"]["rows"]) == ([], oracle(sql))
    assert response["numServersQueried"] == response["numServersResponded"] == 3


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT a.id, b.v FROM orders a JOIN customers b ON a.k = b.k ORDER BY b.v, a.id DESC",
        "SELECT id, RANK() OVER (PARTITION BY k ORDER BY v), SUM(v) OVER (ORDER BY id) "
        "FROM orders ORDER BY id",
        "WITH t AS (SELECT k, SUM(v) AS s FROM orders GROUP BY k) "
        "SELECT k FROM t WHERE s = (SELECT MAX(s) FROM t) ORDER BY k",
        "SELECT k FROM orders EXCEPT SELECT k FROM customers ORDER BY k",
        "SELECT COUNT(*) FROM orders WHERE k NOT IN (SELECT k FROM customers WHERE v = 1)",
        "SELECT COUNT(*) FROM orders a LEFT JOIN unloaded b ON a.k = b.k",
        "SELECT COUNT(*) FROM unloaded a JOIN unloaded b ON a.k = b.k",
    ],
)
def test_answers_agree_with_sqlite(cluster, oracle, sql):
    for options in ("", "operatorMemoryBytes=20000", "accelerate=false"):
        assert cluster.rows(sql, f"{OPTIONS};{options}") == oracle(sql)


def test_counters_and_profiles_add_up_over_the_workers(cluster, oracle):
    sql = totals("orders", "customers", SHUFFLE) + " WHERE b.k BETWEEN 200 AND 205"
    response = cluster.query(sql, OPTIONS)
    [[joined_count, _, _]] = expected = oracle(sql)
    assert response["resultTable"]["rows"] == expected
    assert (response["totalDocs"], response["numSegmentsQueried"]) == (6900, 6)
    [join] = [
        line for line in plan_of(cluster, sql, "EXPLAIN ANALYZE").splitlines() if "JOIN_" in line
    ]
    assert f"rows:{joined_count}," in join

    spilling = cluster.query(totals("orders", "doubled"), f"{OPTIONS};operatorMemoryBytes=1000")
    assert spilling["resultTable"]["rows"] == oracle(totals("orders", "doubled"))
    assert spilling["spilledBytes"] > 0


def test_a_key_filter_is_merged_from_every_worker(cluster, oracle):
    sql = totals("orders", "customers", SHUFFLE) + " WHERE b.id IN (300, 601, 899)"
    assert "merged" in plan_of(cluster, sql)
    response = cluster.query(sql, OPTIONS)
    assert response["resultTable"]["rows"] == oracle(sql)
    assert response["numDocsScanned"] < len(ORDERS) / 10


def test_a_key_filter_prunes_segments_and_uses_an_index(cluster, oracle):
    sql = totals("indexed", "customers") + " WHERE b.id IN (300, 601, 899)"
    response = cluster.query(sql, OPTIONS)
    assert response["resultTable"]["rows"] == oracle(sql)
    assert response["numSegmentsPrunedByServer"] >= 2
    assert "FILTER_INVERTED_INDEX" in plan_of(cluster, sql, "EXPLAIN ANALYZE")


def test_explain_shows_fragments_and_exchanges_with_estimated_and_actual_rows(cluster):
    plan = plan_of(cluster, totals("orders", "customers", kind="FULL JOIN"), "EXPLAIN ANALYZE")
    pattern = r"EXCHANGE_(\w+)\(fragment:\d,on:workers.*\[rows:(\d+),.*estimated:(\d+)\]"
    gather, *shuffles = re.findall(pattern, plan)
    assert gather[0] == "GATHER"
    assert shuffles == [("HASH", "6000", "6000"), ("HASH", "900", "900")]


def test_an_int_key_meets_a_long_one(cluster, oracle):
    create(cluster, "long_by_k", dealt(CUSTOMERS, 3, "k"), PARTITIONED, dataType="LONG")
    for hint in ("", SHUFFLE, BROADCAST):
        sql = totals("orders_by_k", "long_by_k", hint)
        assert cluster.rows(sql, OPTIONS) == oracle(totals("orders", "customers"))


def test_null_keys_meet_though_their_partitions_differ(cluster):
    for table, default in (("null_as_0", 0), ("null_as_1", 1)):
        segments = [[{"id": k, "k": k, "v": 1}] for k in (3, 4, 5)]
        segments[default].append({"id": 9, "k": None, "v": 1})
        create(cluster, table, segments, PARTITIONED, defaultNullValue=default)
    sql = "SELECT COUNT(*) FROM null_as_0 a JOIN null_as_1 b ON a.k IS NOT DISTINCT FROM b.k"
    assert cluster.rows(sql, OPTIONS) == [[4]]
    # The workers refuse to take these as co-located, and the query is planned again.
    sql = "SELECT COUNT(*) FROM null_as_0 a FULL JOIN null_as_1 b ON a.k = b.k"
    assert "EXCHANGE_HASH" in plan_of(cluster, sql)
    assert cluster.rows(sql, OPTIONS) == [[5]]


def test_a_lookup_runs_on_the_workers(cluster, oracle):
    joined = "FROM orders a JOIN customers b ON a.k = b.k"
    sql = f"SELECT SUM(LOOKUP('regions', 'v', 'k', b.v) * a.v) {joined} WHERE b.v < 4"
    assert cluster.rows(sql, OPTIONS) == oracle(
        f"SELECT SUM(10 * b.v * a.v) {joined} WHERE b.v < 4"
    )


def test_an_upsert_stream_is_joined_as_far_as_it_was_written(cluster, kafka):
    topic = Topic(kafka.port, partitions=3)
    stream = kafka_stream(topic.brokers, topic.name, segment_rows=50)
    config = upserts.config("latest", stream, upsertConfig={"mode": "FULL"})
    cluster.create_table(upserts.schema("latest"), config)
    sql = (
        "SELECT COUNT(*), MIN(a.ts), MAX(b.ts) "
        "FROM latest a JOIN latest b ON a.k = b.k JOIN customers c ON a.n = c.k"
    )
    for ts in (1, 2, 3):
        for partition in range(3):
            keys = range(100 + partition, 190, 3)
            upserts.produce(topic, [upserts.row(str(k), ts, n=k) for k in keys], partition)
        assert cluster.rows(sql, f"{OPTIONS};waitForStream=true") == [[90, ts, ts]]
    assert cluster.rows(sql, f"{OPTIONS};skipUpsert=true") == [[810, 1, 3]]


def test_a_hybrid_table_is_joined_without_the_rows_that_its_boundary_hides(cluster, kafka):
    def day(number):
        return [upserts.row(f"{number}/{n}", number * 86_400_000, n=n) for n in range(100, 110)]

    topic = Topic(kafka.port, partitions=3)
    stream = kafka_stream(topic.brokers, topic.name, segment_rows=15)
    realtime = upserts.config("halves", stream)
    offline = offline_config("halves") | {"segmentsConfig": realtime["segmentsConfig"]}
    cluster.create_table(upserts.schema("halves"), offline)
    cluster.controller.call("POST", "/tables", realtime)
    for number in (1, 2, 3):
        cluster.add_segment("halves", day(number))
    for number in (2, 3, 4, 5):
        upserts.produce(topic, day(number), number % 3)
    for hint in (SHUFFLE, BROADCAST):
        sql = (
            f"SELECT {hint} COUNT(*), COUNT(DISTINCT b.k) "
            "FROM halves a JOIN halves b ON a.k = b.k JOIN customers c ON a.n = c.k"
        )
        assert cluster.rows(sql, f"{OPTIONS};waitForStream=true") == [[50, 50]]


def test_one_workers_error_is_the_one_reported(cluster):
    sql = (
        f"SELECT {SHUFFLE} SUM(a.v) FROM orders a JOIN customers b ON a.k = b.k "
        "WHERE CAST(CASE WHEN b.id = 500 THEN 'oops' ELSE '1' END AS INT) > 0"
    )
    for _ in range(10):
        [error] = cluster.query(sql, OPTIONS)["exceptions"]
        assert (error["errorCode"], "oops" in error["message"]) == (160, True)
    wait_until_idle(cluster.servers + cluster.brokers)


def test_a_limit_ends_an_endless_join_on_every_server(cluster):
    sql = "SELECT a.id, b.id, c.id FROM orders a, orders b, orders c LIMIT 3"
    response = cluster.query(sql, OPTIONS)
    assert (len(response["resultTable"]["rows"]), response["numServersResponded"]) == (3, 3)
    wait_until_idle(cluster.servers + cluster.brokers)


RUNAWAY = (
    "SELECT COUNT(*) FROM (SELECT DISTINCT a.id, b.id AS x, c.id AS y "
    "FROM orders a, orders b, orders c WHERE a.v + b.v + c.v <> 7) t"
)


@pytest.mark.parametrize("end", ["deadline", "cancellation", "disconnect", "dead broker"])
def test_a_runaway_join_leaves_nothing_behind_and_harms_no_other(cluster, oracle, end):
    broker = cluster.brokers[0]
    timeout = 1500 if end == "deadline" else 100_000
    options = f"dialect=standard;timeoutMs={timeout};operatorMemoryBytes=1000000;clientQueryId=big"
    with sending(broker, RUNAWAY, options) as connection:
        if end != "deadline":
            wait_for("spills", lambda: all(use_of(each)["spillBytes"] for each in cluster.servers))
        other = totals("orders", "customers")
        assert cluster.rows(other, OPTIONS) == oracle(other)
        if end == "dead broker":
            broker.kill()
            wait_until_idle(cluster.servers)
            broker.start()
        elif end != "disconnect":
            if end == "cancellation":
                assert cluster.broker.send("DELETE", "/query/big?client=true").status == 200
            [error] = json.load(connection.getresponse())["exceptions"]
            assert error["errorCode"] == (250 if end == "deadline" else 503)
    wait_until_idle(cluster.servers + cluster.brokers)


def test_a_runaway_join_that_cannot_spill_ends_at_its_budget(cluster, oracle):
    sql = (
        "SELECT ARRAY_AGG(rpad(CAST(a.id + b.id + c.id AS STRING), 100, '.')) "
        "FROM orders a, orders b, orders c"
    )
    with sending(cluster.brokers[0], sql) as connection:
        other = totals("orders", "customers")
        assert cluster.rows(other, OPTIONS) == oracle(other)
        [error] = json.load(connection.getresponse())["exceptions"]
    assert (error["errorCode"], "--memory" in error["message"]) == (245, True)
    wait_until_idle(cluster.servers + cluster.brokers)


def test_workers_wait_for_a_client_that_is_behind_and_keep_the_order(cluster):
    sql = (
        "SELECT a.id, rpad(CAST(a.id AS STRING), 1000, '.') AS wide "
        "FROM indexed a JOIN regions b ON a.v = b.k ORDER BY a.id % 20000, a.id, wide"
    )
    assert "order:" in plan_of(cluster, sql)
    with sending(cluster.brokers[0], sql) as connection:
        reply = connection.getresponse()
        assert all(use_of(server)["runningQueries"] == 1 for server in cluster.servers)
        rows = json.load(reply)["resultTable"]["rows"]
    assert [row[0] for row in rows] == sorted(range(len(EVENTS)), key=lambda i: i % 20_000)
    wait_until_idle(cluster.servers + cluster.brokers)


def test_a_server_that_dies_after_rows_have_left_breaks_the_response_off(cluster):
    sql = "SELECT a.id, b.id, c.id FROM doubled a, doubled b, doubled c"
    with sending(cluster.brokers[0], sql) as connection:
        reply = connection.getresponse()
        victim = next(server for server in cluster.servers if use_of(server)["runningQueries"])
        victim.kill()
        with pytest.raises(http.client.IncompleteRead) as broken:
            reply.read()
    [error] = json.loads(broken.value.partial + b"}")["exceptions"]
    assert (error["errorCode"], victim.id in error["message"]) == (305, True)
    victim.start()
    wait_until_served(cluster)
    wait_until_idle(cluster.servers + cluster.brokers)


def test_a_server_that_dies_midway_is_replaced(cluster, oracle):
    sql = totals("doubled", "lone", SHUFFLE)
    [[holder_id]] = placement(cluster, "lone").values()
    [holder] = [server for server in cluster.servers if server.id == holder_id]
    others = [server for server in cluster.servers if server is not holder]
    wait_until_idle(others)
    with ExitStack() as running, frozen(holder.pid):  # No worker can finish without it.
        reply = running.enter_context(asking(cluster.brokers[0], sql))
        [victim, *_] = wait_for("work", lambda: [s for s in others if use_of(s)["runningQueries"]])
        victim.kill()
    response = reply.result()
    assert (response["exceptions"], response["resultTable"]["rows"]) == ([], oracle(sql))

    unreplicated = totals("orders", "lone", SHUFFLE)
    response = cluster.query(unreplicated, "dialect=standard;timeoutMs=500")
    [error] = response["exceptions"]
    assert (error["errorCode"], victim.id in error["message"]) == (305, True)
    assert "resultTable" not in response

    response = cluster.query(unreplicated, f"{OPTIONS};skipUnavailableServers=true")
    assert response["partialResult"]
    assert 0 < response["resultTable"]["rows"][0][0] < oracle(unreplicated)[0][0]
    victim.start()
    wait_until_served(cluster)
    assert cluster.rows(unreplicated, OPTIONS) == oracle(unreplicated)
    wait_until_idle(cluster.servers + cluster.brokers)


def test_no_join_fails_for_a_server_that_is_stopping(cluster, oracle):
    sql = totals("doubled", "doubled", SHUFFLE)
    with ThreadPoolExecutor(1) as pool:
        stopping = pool.submit(cluster.servers[0].stop)
        while not stopping.done():
            assert cluster.rows(sql, OPTIONS) == oracle(sql)
        stopping.result()
    cluster.servers[0].start()
    wait_until_served(cluster)


def test_a_frozen_server_is_replaced(cluster, oracle):
    sql = totals("doubled", "doubled", SHUFFLE)
    for server in cluster.servers:
        with frozen(server.pid):
            assert cluster.rows(sql, OPTIONS) == oracle(sql)
    wait_until_idle(cluster.servers + cluster.brokers)
