"""Upsert tables on Kafka, through the loss of replicas and moves. The tests share a cluster."""

import random
from contextlib import contextmanager

import pytest

from tests.e2e import upserts
from tests.e2e.upserts import latest, polling, produce, row, seal, segments
from tests.harness.cluster import Cluster
from tests.harness.kafka import Topic
from tests.harness.tables import kafka_stream
from tests.harness.waiting import wait_for


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory, zookeeper):
    folder = tmp_path_factory.mktemp("upsert-replicas")
    with Cluster(folder, zookeeper.port, controllers=1, session_timeout_ms=4000) as started:
        yield started


@pytest.fixture
def cluster(shared_cluster):
    """New tables go to the first two servers."""
    shared_cluster.controller.send("DELETE", "/tables/t")
    use_servers(shared_cluster, shared_cluster.servers[:2])
    return shared_cluster


def use_servers(cluster, servers):
    for server in cluster.servers:
        tags = "DefaultTenant_REALTIME" if server in servers else "server_untagged"
        cluster.controller.call("PUT", f"/instances/{server.id}/updateTags?tags={tags}")


def create(cluster, kafka, replication, partitions=1, segment_rows=1000, **members):
    topic = Topic(kafka.port, partitions)
    stream = kafka_stream(topic.brokers, topic.name, segment_rows=segment_rows)
    cluster.create_table(upserts.schema("t"), upserts.config("t", stream, replication, **members))
    return topic


@contextmanager
def disabled(cluster, server):
    """The broker asks it nothing meanwhile."""
    path = f"/instances/{server.id}/state?state="
    cluster.controller.call("PUT", path + "DISABLE")
    try:
        yield
    finally:
        cluster.controller.call("PUT", path + "ENABLE")


def on_each_replica(cluster, columns):
    answers = []
    for other in cluster.servers[:2]:
        with disabled(cluster, other):
            answers.append(latest(cluster, "t", columns))
    return answers


def rebalance(cluster):
    job = cluster.controller.call("POST", "/tables/t/rebalance?type=REALTIME")
    assert job["status"] == "IN_PROGRESS"

    def status():
        reply = cluster.controller.call("GET", f"/rebalanceStatus/{job['jobId']}")
        return reply["tableRebalanceProgressStats"]["status"]

    assert wait_for("the rebalance", status, lambda seen: seen != "IN_PROGRESS") == "DONE"


def servers_by_partition(cluster):
    found = {}
    for name, servers in segments(cluster, "t").items():
        found.setdefault(name.split("__")[1], set()).add(frozenset(servers))
    return found


def test_two_replicas_merge_alike_through_a_seal_and_a_restart(cluster, kafka):
    topic = create(cluster, kafka, 2, upsertConfig=upserts.PARTIAL)
    produce(topic, [row("a", 5, "z", 1), row("a", 5, "b", 2), row("a", 4, "m", 100)])
    columns = "k, ts, s, n"
    assert on_each_replica(cluster, columns) == [[["a", 5, "b", 3]]] * 2
    seal(cluster, "t")
    for server in cluster.servers[:2]:
        server.stop()
        server.start()
    assert on_each_replica(cluster, columns) == [[["a", 5, "b", 3]]] * 2
    produce(topic, [row("a", 6, None, 4)])
    assert on_each_replica(cluster, columns) == [[["a", 6, "b", 7]]] * 2


def test_a_table_made_again_while_a_replica_is_down_inherits_nothing(cluster, kafka):
    topic = create(cluster, kafka, 2, upsertConfig={})
    produce(topic, [row("a", 9), row("b", 9)])
    seal(cluster, "t")
    stopped = cluster.servers[1]
    [old_index] = wait_for("its keys", lambda: list(stopped.data_dir.glob("key-index/*")))
    stopped.stop()
    cluster.controller.call("DELETE", "/tables/t")
    topic = create(cluster, kafka, 2, upsertConfig={})
    produce(topic, [row("a", 1), row("a", 2)])
    assert latest(cluster, "t") == [["a", 2]]
    stopped.start()
    assert on_each_replica(cluster, "k, ts") == [[["a", 2]]] * 2
    assert not old_index.exists()


def test_a_rebalance_moves_a_partition_whole(cluster, kafka):
    topic = create(cluster, kafka, 1, partitions=2, upsertConfig={})
    for partition, key in enumerate("ab"):
        produce(topic, [row(key, 1)], partition)
    assert latest(cluster, "t") == [["a", 1], ["b", 1]]
    use_servers(cluster, cluster.servers)
    seal(cluster, "t")
    for partition, key in enumerate("ab"):
        produce(topic, [row(key, 2)], partition)
    assert latest(cluster, "t") == [["a", 2], ["b", 2]]

    use_servers(cluster, cluster.servers[1:])  # Two partitions on three servers need no move.
    with polling(cluster, "SELECT k, ts FROM t ORDER BY k") as answers:
        rebalance(cluster)
    assert all(answer == [["a", 2], ["b", 2]] for answer in answers)
    assert set(map(frozenset, servers_by_partition(cluster).values())) == {
        frozenset([frozenset([server.id])]) for server in cluster.servers[1:]
    }
    wait_for("the old keys to go", lambda: not [*cluster.servers[0].data_dir.glob("key-index/*/*")])


def apply(model, new):
    """As the table of the next test does."""
    old = model.get(new["k"])
    if old and new["ts"] < old["ts"]:
        return
    if old and not old["gone"] and not new["gone"]:
        new = new | {"s": new["s"] or old["s"], "n": old["n"] + new["n"]}
    model[new["k"]] = new


def test_a_plain_map_through_seals_compactions_restarts_and_a_rebalance(cluster, kafka):
    upsert = upserts.PARTIAL | {"deleteRecordColumn": "gone"}
    members = {"upsertConfig": upsert, "task": upserts.compacting()}
    topic = create(cluster, kafka, 2, partitions=2, segment_rows=20, **members)
    dice, model = random.Random(6), {}

    def assigned_server():
        ids = set().union(*segments(cluster, "t").values())
        return dice.choice([server for server in cluster.servers if server.id in ids])

    def restart(loses_its_disk):
        server = assigned_server()
        server.stop()
        if loses_its_disk:
            upserts.remove_local_state(server)
        server.start()

    def move():
        use_servers(cluster, cluster.servers[1:])
        rebalance(cluster)

    def compact():
        seal(cluster, "t")
        assert upserts.compact(cluster, "t")

    steps = [lambda: seal(cluster, "t"), lambda: restart(False), lambda: restart(True), compact] * 2
    steps += [move]
    dice.shuffle(steps)
    with polling(cluster, "SELECT COUNT(*), DISTINCTCOUNT(k) FROM t") as answers:
        for number, step in enumerate(steps):
            for partition in range(2):
                rows = [
                    row(
                        f"k{partition}-{dice.randrange(12)}",
                        number * 5 + dice.randrange(12),
                        dice.choice([None, "x", "y", "z"]),
                        dice.randrange(10),
                        dice.random() < 0.15,
                    )
                    for _ in range(dice.randrange(10, 50))
                ]
                produce(topic, rows, partition)
                for each in rows:
                    apply(model, each)
            step()
            live = [each for each in model.values() if not each["gone"]]
            expected = sorted([r["k"], r["ts"], r["s"] or "null", r["n"]] for r in live)
            assert latest(cluster, "t", "k, ts, s, n") == expected, f"after step {number}"
    assert all(count == distinct for [[count, distinct]] in answers)
    assert all(len(sets) == 1 for sets in servers_by_partition(cluster).values())
