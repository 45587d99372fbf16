"""Ingests and queries without pause at replication 2, while every role and service fails in turn.

GAMAY_CHAOS_SEED fixes which faults come, and in what order; where each lands is up to the machine.
"""

import os
import time
from collections import Counter
from contextlib import ExitStack
from random import Random

from tests.chaos import workload
from tests.chaos.faults import ROUND, Faults
from tests.chaos.rig import wait_until_healed
from tests.chaos.workload import PARTITIONS, prefix_lengths
from tests.harness.kafka import Topic

SEED = int(os.environ.get("GAMAY_CHAOS_SEED", "1"))
FAULT_COUNT = int(os.environ.get("GAMAY_CHAOS_FAULTS", len(ROUND)))


def test_every_row_is_counted_once_through_any_single_fault(cluster, services):
    print(f"seed {SEED}")
    topic = Topic(services["kafka"].port, PARTITIONS)
    workload.create_tables(cluster, topic)
    cluster.rows("SELECT COUNT(*) FROM events", "waitForStream=true;timeoutMs=100000")

    faults = Faults(cluster, services, Random(SEED))
    writer, uploader = workload.EventWriter(topic), workload.Uploader(cluster.controllers)
    watchers = [workload.SealWatcher(node) for node in cluster.controllers]
    readers = [workload.Reader(node, faults, watchers, uploader) for node in cluster.brokers]
    users = [writer, uploader, *watchers, *readers]
    with ExitStack() as working:
        for user in users:
            working.enter_context(user)
        wait_until_healed(cluster, writer, users)
        for number, (kind, victim) in enumerate(faults.deal(FAULT_COUNT), 1):
            print(f"{time.strftime('%X', time.gmtime())} fault {number}: {kind} {victim.id}")
            faults.inflict(kind, victim)
            wait_until_healed(cluster, writer, users)
        faults.finish_rebalances()

    writer.flush()
    lengths = prefix_lengths(cluster, "events", "waitForStream=true;timeoutMs=100000")
    assert lengths == dict.fromkeys(range(PARTITIONS), writer.count)
    assert set(uploader.acknowledged) <= prefix_lengths(cluster, "files").keys()

    # The checks had something to check.
    answers = sum((reader.tally for reader in readers), Counter())
    assert answers["exact"] > FAULT_COUNT
    assert uploader.acknowledged
    assert all(max(each.sealed[p] for each in watchers) > 0 for p in range(PARTITIONS))
    print(
        f"{FAULT_COUNT} faults, {writer.count * PARTITIONS} events, "
        f"{len(uploader.acknowledged)} of {uploader.offered_count} uploads acknowledged, "
        f"answers {dict(answers)}, "
        f"slowest {max(reader.slowest_seconds for reader in readers):.1f} s"
    )
