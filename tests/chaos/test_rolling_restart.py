"""Restarts every node in turn, as an upgrade does, while events arrive and queries run."""

import itertools
from contextlib import ExitStack

from tests.chaos import workload
from tests.chaos.rig import wait_until_healed
from tests.chaos.workload import EVENTS_JOINED, PARTITIONS, UNREACHABLE, User, prefix_lengths
from tests.harness.gamay import Client
from tests.harness.kafka import Topic

DRAINING = 210
ALL_OF_THE_STREAM = "waitForStream=true;timeoutMs=100000"


class BalancedReader(User, Client):
    """As a load balancer would, it passes over a broker that is being restarted. No other failure
    is forgiven."""

    pause_seconds = 0

    def __init__(self, brokers, source):
        super().__init__()
        self.answer_count = 0
        self.restarted = []  # The nodes so far.
        self._brokers = itertools.cycle([(node, self.connect(node)) for node in brokers])
        self._source = source

    def query(self, sql, options=""):
        node, endpoint = next(self._brokers)
        since = max(len(self.restarted) - 1, 0)
        try:
            reply = endpoint.send(
                "POST", "/query/sql", {"sql": sql, "queryOptions": options}
            ).json()
            if [error["errorCode"] for error in reply["exceptions"]] != [DRAINING]:
                return reply
        except UNREACHABLE:
            pass
        assert node in self.restarted[since:], f"{node.id} did not take a query"
        return self.query(sql, options)

    def step(self):
        prefix_lengths(self, *self._source)
        self.answer_count += 1


def test_a_rolling_restart_fails_no_query(cluster, services):
    topic = Topic(services["kafka"].port, PARTITIONS)
    workload.create_tables(cluster, topic)
    cluster.rows("SELECT COUNT(*) FROM events", ALL_OF_THE_STREAM)
    writer = workload.EventWriter(topic)
    sources = [("events", ""), (EVENTS_JOINED, "dialect=standard")]
    readers = [BalancedReader(cluster.brokers, source) for source in sources]
    users = [writer, *readers]

    with ExitStack() as working:
        for user in users:
            working.enter_context(user)
        for node in cluster.nodes:
            wait_until_healed(cluster, writer, users)
            for reader in readers:
                reader.restarted.append(node)
            node.stop()
            node.start()
        wait_until_healed(cluster, writer, users)

    writer.flush()
    lengths = prefix_lengths(cluster, "events", ALL_OF_THE_STREAM)
    assert lengths == dict.fromkeys(range(PARTITIONS), writer.count)
    assert all(reader.answer_count > len(cluster.nodes) for reader in readers)
    print(f"{sum(reader.answer_count for reader in readers)} answers")
