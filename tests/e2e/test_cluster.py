"""Roles in processes of their own, on a real ZooKeeper, give exact answers through faults."""

import json
import shutil
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.e2e import events
from tests.e2e.events import event
from tests.harness.cluster import Cluster, frozen
from tests.harness.kafka import Topic
from tests.harness.network import HOST, free_ports
from tests.harness.relay import Relay
from tests.harness.services import running
from tests.harness.tables import kafka_stream, local_stream, realtime_config
from tests.harness.waiting import wait_for

SHORT_TIMEOUT_MS = 3000
WAIT_FOR_STREAM = "waitForStream=true;timeoutMs=100000"


@pytest.fixture
def cluster(tmp_path, zookeeper):
    """No session expires here, so nothing that a test waits for can be due to that."""
    with Cluster(tmp_path, zookeeper.port) as started:
        yield started


@pytest.fixture
def hasty_cluster(tmp_path, zookeeper):
    with Cluster(tmp_path, zookeeper.port, session_timeout_ms=SHORT_TIMEOUT_MS) as started:
        yield started


def load_offline(cluster):
    """A segment on each server."""
    events.create_offline(cluster)
    for start in range(0, 300, 100):
        cluster.add_segment("events", [event(i) for i in range(start, start + 100)])


def consume(cluster, kafka):
    """A partition on each server."""
    topic = Topic(kafka.port, partitions=3)
    events.create_realtime(cluster, kafka_stream(topic.brokers, topic.name, segment_rows=100))
    return topic


def produce(topic, ids):
    topic.produce((i % 3, json.dumps(event(i)).encode()) for i in ids)


def wait_until_holds(cluster, count):
    def seen():
        response = cluster.query("SELECT COUNT(*) FROM events")
        return 0 if response["exceptions"] else response["resultTable"]["rows"][0][0]

    wait_for(f"{count} rows", seen, lambda rows: rows >= count)
    events.assert_holds_exactly(cluster, range(count))


def holders(cluster, table_type):
    view = cluster.controller.call("GET", "/tables/events/externalview")[table_type]
    return {server for replicas in view.values() for server in replicas}


def wait_until_missed(cluster, server):
    """Queries fail rather than answer in part, and come to name the server."""

    def refusal():
        [error] = cluster.query("SELECT COUNT(*) FROM events", "timeoutMs=200")["exceptions"]
        return error["message"]

    wait_for(f"an error that names {server.id}", refusal, lambda message: server.id in message)


def test_a_kafka_table_is_spread_over_the_servers(cluster, kafka):
    topic = consume(cluster, kafka)
    produce(topic, range(1000))
    wait_until_holds(cluster, 1000)
    ids = {server.id for server in cluster.servers}
    assert holders(cluster, "REALTIME") == ids
    assert cluster.query("SELECT COUNT(*) FROM events")["numServersQueried"] == 3

    info = cluster.controller.call("GET", "/tables/events/consumingSegmentsInfo")
    assert {each["serverName"] for [each] in info["_segmentToConsumingInfoMap"].values()} == ids
    cluster.follower().endpoint.call("POST", "/tables/events/forceCommit")
    wait_for("every row to be sealed", lambda: sealed_rows(cluster) == 1000)

    cluster.controller.call("POST", "/tables/events/pauseConsumption")
    status = "/tables/events/pauseStatus"
    wait_for("the pause", lambda: not cluster.controller.call("GET", status)["consumingSegments"])
    cluster.controller.call("POST", "/tables/events/resumeConsumption")
    produce(topic, range(1000, 1200))
    assert cluster.rows("SELECT COUNT(*) FROM events", WAIT_FOR_STREAM) == [[1200]]

    cluster.servers[0].kill()
    wait_until_missed(cluster, cluster.servers[0])
    info = cluster.controller.call("GET", "/tables/events/consumingSegmentsInfo")
    assert (info["serversFailingToRespond"], len(info["_segmentToConsumingInfoMap"])) == (1, 2)
    produce(topic, range(1200, 1500))
    shutil.rmtree(cluster.servers[0].data_dir / "segment-cache")
    cluster.servers[0].start()
    wait_until_holds(cluster, 1500)


def sealed_rows(cluster):
    return cluster.controller.call("GET", "/tables/events/metadata")["numRows"]


def test_a_node_keeps_its_id_after_a_kill_and_at_a_new_port(cluster):
    load_offline(cluster)
    assert holders(cluster, "OFFLINE") == {server.id for server in cluster.servers}
    server = cluster.servers[0]
    server.kill()
    wait_until_missed(cluster, server)
    [server.port] = free_ports(1)
    server.start()
    for node in cluster.controllers + cluster.brokers + cluster.minions:
        node.crash_and_restart()
    cluster.wait_for_nodes(cluster.nodes)
    cluster.add_segment("events", [event(300)])
    events.assert_holds_exactly(cluster, range(301))


def test_a_server_with_an_empty_folder_takes_a_lost_ones_place_from_s3(tmp_path, zookeeper):
    (tmp_path / "s3/data/segments").mkdir(parents=True)  # To MinIO, a bucket.
    with running("s3", tmp_path) as s3:
        uri = f"s3://segments/prefix?endpoint=http://{HOST}:{s3.port}"
        cluster = Cluster(tmp_path, zookeeper.port, controllers=1, servers=1, deep_store=uri)
        with cluster:
            load_offline(cluster)
            [server] = cluster.servers
            server.stop()
            shutil.rmtree(server.data_dir)
            server.start()
            events.assert_holds_exactly(cluster, range(300))


def test_the_other_controller_takes_over_and_queries_need_neither(hasty_cluster, kafka):
    cluster = hasty_cluster
    topic = consume(cluster, kafka)
    produce(topic, range(400))
    wait_until_holds(cluster, 400)

    leader, follower = cluster.leader(), cluster.follower()
    cluster.controller = follower.endpoint
    leader.kill()
    produce(topic, range(400, 1000))
    cluster.controller.call("POST", "/schemas", events.SCHEMA | {"schemaName": "other"})
    assert cluster.leader() is follower
    wait_until_holds(cluster, 1000)

    follower.kill()
    produce(topic, range(1000, 1600))
    assert cluster.count("events") >= 1000
    leader.start()
    wait_until_holds(cluster, 1600)


def test_a_leader_that_stops_cleanly_hands_over_without_an_expiry(cluster):
    leader, follower = cluster.leader(), cluster.follower()
    leader.stop()
    follower.endpoint.call("POST", "/schemas", events.SCHEMA)
    assert cluster.leader() is follower


def test_a_frozen_leader_and_a_frozen_server_come_back(hasty_cluster):
    cluster = hasty_cluster
    load_offline(cluster)
    leader, follower, server = cluster.leader(), cluster.follower(), cluster.servers[0]
    cluster.controller = follower.endpoint
    with frozen(leader.pid), frozen(server.pid):
        cluster.wait_for_nodes([node for node in cluster.nodes if node not in (leader, server)])
        cluster.add_segment("events", [event(300)])
        wait_until_missed(cluster, server)

    cluster.wait_for_nodes(cluster.nodes)
    cluster.controller = leader.endpoint
    cluster.wait_for_nodes(cluster.nodes)
    cluster.add_segment("events", [event(301)])
    assert cluster.leader() is follower
    wait_until_holds(cluster, 302)


def test_a_broker_that_thaws_sees_what_was_acknowledged_meanwhile(hasty_cluster):
    cluster = hasty_cluster
    load_offline(cluster)
    with closing(HTTPConnection(HOST, cluster.broker.port)) as waiting:
        with frozen(cluster.brokers[0].pid):
            cluster.add_segment("events", [event(300)])
            waiting.request(
                "POST", "/query/sql", json.dumps({"sql": "SELECT COUNT(*) FROM events"})
            )
        assert json.load(waiting.getresponse())["resultTable"]["rows"] == [[301]]


@pytest.mark.parametrize("has_expired", [False, True])
def test_a_broker_cut_off_from_zookeeper_never_misses_an_acknowledged_change(
    hasty_cluster, zookeeper, has_expired
):
    cluster = hasty_cluster
    load_offline(cluster)
    others = cluster.nodes.copy()
    with Relay(zookeeper.port) as relay:
        cluster.broker = cluster.add("broker", zookeeper_port=relay.port).endpoint
        with relay.cut():
            if has_expired:
                cluster.wait_for_nodes(others)
            events.assert_holds_exactly(cluster, range(300))
            cluster.add_segment("events", [event(300)])
            reply = cluster.broker.send(
                "POST", "/query/sql", {"sql": "SELECT COUNT(*) FROM events"}
            )
            assert b"has missed a change" in reply.body
            assert cluster.broker.send("GET", "/health").status == 503
        events.assert_holds_exactly(cluster, range(301))
        assert cluster.broker.send("GET", "/health").status == 200


def test_queries_are_answered_while_zookeeper_is_down_and_as_it_returns(hasty_cluster, zookeeper):
    cluster = hasty_cluster
    load_offline(cluster)

    def query_until(is_done):
        wait_for(
            "the next step", lambda: events.assert_holds_exactly(cluster, range(300)) or is_done()
        )

    def query_past_the_session_timeout():
        end = time.monotonic() + 1.2 * SHORT_TIMEOUT_MS / 1000
        query_until(lambda: time.monotonic() > end)

    def takes_writes():
        return all(
            node.endpoint.send("POST", "/schemas", events.SCHEMA).status == 200
            for node in cluster.controllers
        )

    # Sessions outlast a restart of ZooKeeper, but not a freeze.
    zookeeper.stop()
    try:
        query_past_the_session_timeout()
        reply = cluster.controller.send("POST", "/schemas", events.SCHEMA)
        assert (reply.status, "ZooKeeper" in reply.json()["error"]) == (503, True)
    finally:
        zookeeper.start()
    query_until(takes_writes)

    with frozen(zookeeper.pid):
        query_past_the_session_timeout()
    query_until(lambda: takes_writes() and len(holders(cluster, "OFFLINE")) == 3)
    cluster.wait_for_nodes(cluster.nodes)
    cluster.add_segment("events", [event(300)])
    events.assert_holds_exactly(cluster, range(301))


def test_the_local_stream_is_refused(cluster):
    config = realtime_config("events", "ts", local_stream(segment_rows=10))
    cluster.controller.call("POST", "/schemas", events.SCHEMA)
    bundle = {"tableName": "events", "schema": events.SCHEMA, "realtime": config}
    for path, body in [
        ("/tables", config),
        ("/tables/validate", config),
        ("/tableConfigs", bundle),
    ]:
        reply = cluster.follower().endpoint.send("POST", path, body)
        assert (reply.status, "streamType local" in reply.json()["error"]) == (400, True)
