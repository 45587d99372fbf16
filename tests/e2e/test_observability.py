"""Metrics, logs, and a stop that lets queries finish."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay
from tests.harness.network import Endpoint
from tests.harness.slow_query import ENDLESS, create_lists
from tests.harness.waiting import wait_for

NASTY = 'a"b\\c\n2020-01-01 error: forged\x1b[31m'


def metrics_of(endpoint):
    lines = endpoint.send("GET", "/metrics").body.decode().splitlines()
    return {
        key: float(value)
        for key, value in (line.rsplit(" ", 1) for line in lines if line[0] != "#")
    }


def ask(port, sql, options=""):
    with closing(Endpoint(port)) as broker:
        return broker.send("POST", "/query/sql", {"sql": sql, "queryOptions": options})


def test_metrics_count_what_happened(gamay):
    gamay.rows("CREATE TABLE t (n INT, ts TIMESTAMP) WITH (streamType = 'local')")
    gamay.controller.call("POST", "/ingest/t", b'{"n": 1}\n{"n": "x"}\n')
    gamay.wait_for_count("t", 1)
    before = metrics_of(gamay.broker)
    gamay.count("t")
    gamay.query("SELECT nope FROM t")
    after = metrics_of(gamay.controller)
    for key, step in {
        'gamay_queries_total{outcome="ok"}': 1,
        'gamay_queries_total{outcome="invalid"}': 1,
        'gamay_table_queries_total{table="t"}': 1,
        'gamay_query_duration_seconds_bucket{le="+Inf"}': 2,
        'gamay_http_requests_total{code="200"}': 3,
    }.items():
        assert after[key] - before[key] == step, key
    assert after['gamay_rejected_messages_total{table="t_REALTIME",partition="0"}'] == 1
    assert after['gamay_consumer_lag{table="t_REALTIME",partition="0"}'] == 0


def test_each_json_line_is_one_event_and_names_its_request(tmp_path):
    with Gamay(tmp_path, "--log-format", "json", "--slow-query-ms", "100") as gamay:
        create_lists(gamay)
        sql = f"{ENDLESS} /* {NASTY} */"
        reply = ask(gamay.broker.port, sql, "timeoutMs=200")
        gamay.controller.send("DELETE", "/tables/a%0A%22b?secret=hidden")
        assert reply.headers["X-Request-Id"] == reply.json()["requestId"]
    events = [json.loads(line) for line in gamay.log().splitlines() if line.startswith("{")]
    assert len(gamay.log().splitlines()) - len(events) == 3  # The addresses, on stdout.
    [slow] = [each for each in events if each["message"] == "slow query" and each["error"]]
    assert (slow["request_id"], slow["tables"]) == (reply.json()["requestId"], "lists")
    assert slow["elapsed_ms"] >= 200
    assert slow["sql"] == sql.replace("\n", "\\n").replace("\x1b", "\\x1b")
    assert {"method": "DELETE", "path": "/tables/a%0A%22b", "status": 404}.items() <= events[
        -1
    ].items()
    assert "hidden" not in gamay.log()


def test_a_stop_turns_new_queries_away_and_lets_running_ones_finish(tmp_path):
    with Gamay(tmp_path, "--drain-ms", "600000") as gamay, ThreadPoolExecutor() as pool:
        # It waits for as long as the stream is paused.
        gamay.rows("CREATE TABLE t (n INT, ts TIMESTAMP) WITH (streamType = 'local')")
        gamay.append("t", [{"n": 1}])
        gamay.controller.call("POST", "/tables/t/pauseConsumption")
        wait_for(
            "the pause",
            lambda: not gamay.controller.call("GET", "/tables/t/pauseStatus")["consumingSegments"],
        )
        gamay.append("t", [{"n": 2}])
        running = pool.submit(
            ask, gamay.broker.port, "SELECT COUNT(*) FROM t", "waitForStream=true;timeoutMs=100000"
        )
        wait_for("the query", lambda: gamay.broker.call("GET", "/queries"))

        os.kill(gamay.pid, signal.SIGTERM)
        wait_for("the drain", lambda: gamay.broker.send("GET", "/health/readiness").status == 503)
        assert gamay.broker.send("GET", "/health/liveness").status == 200
        late = ask(gamay.broker.port, "SELECT 1")
        assert (late.status, late.json()["exceptions"][0]["errorCode"]) == (503, 210)
        gamay.controller.call("POST", "/tables/t/resumeConsumption")
        assert running.result().json()["resultTable"]["rows"] == [[2]]


def test_each_role_has_metrics_and_a_server_drains_for_a_bounded_time(tmp_path, zookeeper):
    with (
        Cluster(
            tmp_path, zookeeper.port, controllers=1, servers=1, query_flags=["--drain-ms", "1500"]
        ) as cluster,
        ThreadPoolExecutor() as pool,
    ):
        create_lists(cluster)
        server = cluster.servers[0]
        for node, key, value in [
            (cluster.controllers[0], 'gamay_table_sealed_rows{table="lists_OFFLINE"}', 2000),
            (server, 'gamay_server_segments{table="lists_OFFLINE"}', 1),
            (cluster.brokers[0], 'gamay_ready{role="broker"}', 1),
            (cluster.minions[0], "gamay_minion_running_subtasks", 0),
        ]:
            assert metrics_of(node.endpoint)[key] == value
        running = pool.submit(ask, cluster.broker.port, ENDLESS, "timeoutMs=100000;clientQueryId=x")
        wait_for(
            "the query", lambda: server.endpoint.call("GET", "/debug/workload")["runningQueries"]
        )
        server.stop()
        assert "waiting up to 1500 ms" in server.log()
        cluster.broker.send("DELETE", "/query/x?client=true")
        assert running.result().json()["exceptions"]
        down = f'gamay_node_live{{node="{server.id}",role="server"}}'
        wait_for("the node to be down", lambda: metrics_of(cluster.controller)[down] == 0)
