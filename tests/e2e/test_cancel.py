"""Listing, cancelling and timing out queries."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from tests.harness.cluster import Cluster
from tests.harness.network import Endpoint
from tests.harness.slow_query import ENDLESS, LISTS_SCHEMA, create_lists
from tests.harness.tables import offline_config
from tests.harness.waiting import wait_for


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, zookeeper):
    folder = tmp_path_factory.mktemp("cancel")
    with Cluster(folder, zookeeper.port, controllers=1, servers=1) as nodes:
        create_lists(nodes)
        yield nodes


def ask(port):
    options = "timeoutMs=60000;maxExecutionThreads=1;clientQueryId=my report"
    with closing(Endpoint(port)) as broker:
        return broker.call("POST", "/query/sql", {"sql": ENDLESS, "queryOptions": options})


def cpu_ticks(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[11]) + int(fields[12])


def thread_states(pid):
    threads = Path(f"/proc/{pid}/task").glob("*/stat")
    return {stat.read_text().rsplit(")", 1)[1].split()[0] for stat in threads}


@pytest.mark.parametrize(
    ("role", "path"),
    [
        ("broker", "/query/{id}"),
        ("broker", "/query/my%20report?client=true"),
        ("controller", "/query/{broker}/{id}"),
        ("controller", "/clientQuery/{broker}/my%20report"),
        ("controller", "/clientQuery/my%20report"),
    ],
)
def test_a_cancelled_query_stops_on_its_server(cluster, role, path):
    server = cluster.servers[0].pid
    idle_ticks = cpu_ticks(server)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(ask, cluster.broker.port)
        listed = wait_for("the query", lambda: cluster.broker.call("GET", "/queries"), bool)
        wait_for("the server to work", lambda: cpu_ticks(server), lambda n: n > idle_ticks + 5)
        ((request_id, sql),) = listed.items()
        ((broker_id, relayed),) = cluster.controller.call("GET", "/queries").items()
        assert (sql, relayed) == (ENDLESS, listed)

        endpoint = getattr(cluster, role)
        path = path.format(id=request_id, broker=broker_id)
        reply = endpoint.send("DELETE", path)
        assert (reply.status, reply.body.split()[0]) == (200, b"Cancelled")
        response = answer.result()

    assert response["requestId"] == request_id
    assert response["exceptions"] == [{"errorCode": 503, "message": "the query was cancelled"}]
    wait_for("the server to rest", lambda: thread_states(server), lambda states: "R" not in states)
    assert cluster.broker.call("GET", "/queries") == {}
    assert endpoint.send("DELETE", path).status == 404


def test_an_unknown_broker_is_not_found(cluster):
    assert cluster.controller.send("DELETE", "/query/Broker_other_1/7").status == 404


def test_a_tables_timeout_holds_for_queries_that_set_none(gamay):
    config = offline_config("lists") | {"query": {"timeoutMs": 1}}
    gamay.create_table(LISTS_SCHEMA, config)
    gamay.add_segment("lists", [dict.fromkeys("abc", [1, 2] * 25)])
    [exception] = gamay.query(ENDLESS)["exceptions"]
    assert exception["errorCode"] == 250
    assert len(gamay.rows(ENDLESS, "timeoutMs=60000")) == 8
