"""Measures how soon a produced event can be queried, and how soon a bare consumer has it."""

import sys
import time
from array import array
from collections.abc import Sequence

from bench import events_table, streaming
from bench.report import Report, Target
from bench.streaming import Rig
from tests.harness.gamay import Gamay
from tests.harness.waiting import PATIENCE_SECONDS

# By events a second. A trickle is sent at once, and a flood in librdkafka's default batches.
LINGER_MS = {1_000: 0, streaming.EVENTS_PER_SECOND: 5}
POLL_PAUSE_SECONDS = 0.0003
# The first events, which meet cold connections and a cold Kafka, are not counted on either side.
WARM_UP_SHARE = 0.1


def watch(gamay: Gamay, count: int) -> list[int]:
    """For each event, when the first answer that counted it had been received."""
    seen: list[int] = []
    deadline = time.monotonic() + 10 * PATIENCE_SECONDS
    while len(seen) < count:
        if time.monotonic() > deadline:
            raise TimeoutError(f"{len(seen)} of {count} events became queryable")
        sql = f"SELECT COUNT(*) FROM {events_table.NAME} WHERE event_id >= {len(seen)}"
        [[added]] = gamay.rows(sql)
        seen += [time.monotonic_ns()] * added
        time.sleep(POLL_PAUSE_SECONDS)
    return seen


def percentiles_ms(sent: Sequence[int], arrived: Sequence[int]) -> tuple[float, float]:
    """The 50th and the 99th."""
    delays = [end - start for start, end in zip(sent, arrived, strict=True)]
    counted = sorted(delays[int(len(delays) * WARM_UP_SHARE) :])
    return counted[len(counted) // 2] / 1e6, counted[len(counted) * 99 // 100] / 1e6


def measure(rig: Rig, rate: int, report: Report) -> list[str]:
    """Both read one topic at once. Segments are small enough that some are sealed meanwhile."""
    count = rig.events.count // 3 * rate // streaming.EVENTS_PER_SECOND
    folder = rig.new_folder()
    with streaming.new_producer(rig) as producer, Gamay(folder) as gamay:
        streaming.create_table(gamay, producer.topic, segment_rows=count // 3, indexed=True)
        with producer.sending(
            range(count), rate, linger_ms=LINGER_MS[rate], times=folder / "times"
        ):
            queryable = watch(gamay, count)
        totals = streaming.totals_in(gamay)[:2]
    if totals != [count, count * (count - 1) // 2]:
        report.add_faults([f"the count and sum of the first {count} ids are {totals}"])
    times = array("q", (folder / "times").read_bytes())
    bare = percentiles_ms(times[:count], times[count:])
    ours = percentiles_ms(times[:count], queryable)
    ratio = ours[1] / bare[1]
    name = f"Produce-to-queryable p99, {rate:,} events/s"
    report.add_target(Target(name, ratio, must=5, goal=2, is_ceiling=True))
    return [f"{rate:,}", *(f"{p50:.2f} / {p99:.2f}" for p50, p99 in (bare, ours)), f"{ratio:.2f}x"]


def run(rig: Rig, report: Report) -> None:
    heading = ["Events/s", "Delivered", "Queryable", "Ratio of p99"]
    rows = [measure(rig, rate, report) for rate in LINGER_MS]
    report.add_table("From producing an event, p50 / p99 in ms", [heading, *rows])


if __name__ == "__main__":
    sys.exit(streaming.main(run, __doc__))
