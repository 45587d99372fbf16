"""The cluster that faults are dealt to, and how to tell that it has got over one."""

from contextlib import ExitStack, contextmanager

from tests.chaos.faults import SESSION_TIMEOUT_MS, TABLES
from tests.chaos.workload import PARTITIONS, prefix_lengths
from tests.harness.cluster import Cluster
from tests.harness.network import HOST, HttpError
from tests.harness.services import running
from tests.harness.waiting import wait_for


@contextmanager
def running_services(folder):
    (folder / "s3/data/segments").mkdir(parents=True)  # To MinIO, a bucket.
    with ExitStack() as stack:
        names = ("zookeeper", "kafka", "s3")
        yield {name: stack.enter_context(running(name, folder)) for name in names}


def cluster_on(services, folder, **flags):
    return Cluster(
        folder,
        services["zookeeper"].port,
        servers=4,
        brokers=2,
        session_timeout_ms=SESSION_TIMEOUT_MS,
        deep_store=f"s3://segments/chaos?endpoint=http://{HOST}:{services['s3'].port}",
        **flags,
    )


def short_of_replicas(cluster, tables):
    """The sealed segments with fewer than two copies served, and the partitions likewise."""
    short = {}
    for table, kind in tables.items():
        try:
            view = cluster.controller.call("GET", f"/tables/{table}/externalview")[kind]
        except HttpError as error:
            return {table: error}
        for name, replicas in view.items():
            if sum(state in ("ONLINE", "CONSUMING") for state in replicas.values()) < 2:
                short[name] = replicas
    return short


def wait_until_healed(cluster, writer, users, tables=TABLES):
    """So that the next fault is the only one. Nobody repairs anything."""

    def checked(probe):
        for user in users:
            user.check()
        return probe()

    written = writer.count
    wait_for(
        f"{written} rows in each partition",
        lambda: checked(lambda: prefix_lengths(cluster, "events", first=writer.first_kept())),
        lambda lengths: all(lengths.get(p, 0) >= written for p in range(PARTITIONS)),
    )
    cluster.wait_for_nodes(cluster.nodes)
    wait_for(
        "two copies of everything",
        lambda: checked(lambda: short_of_replicas(cluster, tables)),
        lambda short: not short,
    )
