"""Runs every kind of work on a cluster under faults, and watches what it holds.

docs/reliability.md has the method.
"""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from random import Random

from tests.chaos import rig
from tests.chaos.faults import Faults
from tests.chaos.workload import PARTITIONS, Uploader, prefix_lengths
from tests.harness.kafka import Topic
from tests.soak import readers, tables, writers
from tests.soak.gauges import Gauges

MEMORY_MB = 384
ALL_OF_THE_STREAM = "waitForStream=true;timeoutMs=100000"


def soak(cluster, services, seconds, random):
    """Raises at the first wrong answer. Returns what it found wrong with the resources."""
    events, balances = (Topic(services["kafka"].port, PARTITIONS) for _ in range(2))
    tables.create(cluster, events, balances)
    faults = Faults(cluster, services, random)
    # A restart would hide a leak, so these are frozen instead.
    survivors = [cluster.controllers[0], cluster.servers[0], cluster.brokers[0], *cluster.minions]
    gauges = Gauges(cluster, survivors, services["zookeeper"])
    event_writer = writers.RecentEvents(events)
    balance_writer = writers.Balances(balances)
    uploader = Uploader(cluster.controllers)
    admins = [writers.SchemaChanger(cluster), writers.LakeKeeper(cluster, faults)]
    askers = [
        kind(broker, faults, event_writer, uploader)
        for kind in (readers.ServingReader, readers.HeavyReader)
        for broker in cluster.brokers
    ]
    users = [event_writer, balance_writer, uploader, *admins, *askers, gauges]

    dealt = Counter()
    end = time.monotonic() + seconds
    with ExitStack() as working:
        for user in users:
            working.enter_context(user)
        rig.wait_until_healed(cluster, event_writer, users, tables.KINDS)
        for drawn, victim in faults.deal(sys.maxsize):
            if time.monotonic() > end:
                break
            kind = "freeze" if victim in survivors and drawn != "rebalance" else drawn
            print(f"{time.strftime('%X', time.gmtime())} {kind} {victim.id}", flush=True)
            faults.inflict(kind, victim)
            dealt[kind] += 1
            rig.wait_until_healed(cluster, event_writer, users, tables.KINDS)
            time.sleep(random.uniform(0, 8))
        faults.finish_rebalances()

    event_writer.flush()
    balance_writer.flush()
    lengths = prefix_lengths(cluster, "events", ALL_OF_THE_STREAM, event_writer.first_kept())
    assert lengths == dict.fromkeys(range(PARTITIONS), event_writer.count)
    lengths = readers.balance_lengths(cluster, ALL_OF_THE_STREAM)
    assert lengths == dict.fromkeys(range(PARTITIONS), balance_writer.count)
    assert set(uploader.acknowledged) <= prefix_lengths(cluster, "files").keys()

    done = sum((user.tally for user in (*admins, *askers)), Counter())
    done += tables.completed_tasks(cluster)
    print(f"faults: {dict(dealt)}")
    print(
        f"events: {PARTITIONS * event_writer.count}, upserts: {PARTITIONS * balance_writer.count}"
    )
    print(f"uploads: {len(uploader.acknowledged)}, and {dict(done)}")
    expected = ("from the view", "spilled", "lake tables", "schema changes", *tables.TASKS)
    return [f"never happened: {each}" for each in expected if not done[each]] + gauges.report(
        MEMORY_MB
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=int(time.time()))
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="gamay-soak-"))
    print(f"seed {arguments.seed}; a failure leaves the logs and data in {folder}", flush=True)
    flags = ["--memory", f"{MEMORY_MB}M", "--file-root", str(folder / "lake")]
    flags += ["--cache-memory", "8M", "--cache-disk", "1M"]  # Small, so that they soon fill.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it stops what it started.
    with (
        rig.running_services(folder) as services,
        rig.cluster_on(services, folder, node_flags=flags) as cluster,
    ):
        problems = soak(cluster, services, arguments.minutes * 60, Random(arguments.seed))
    if problems:
        sys.exit("\n".join(problems))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
