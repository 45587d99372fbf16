"""Measures how the p99 of S01-S10 rises while their table takes 100,000 events a second."""

import statistics
import sys
from pathlib import Path

from bench import events_table, streaming, workload
from bench.engines import GamayEngine
from bench.load_driver import Load, drive
from bench.report import Report, Target
from bench.streaming import EVENTS_PER_SECOND, Producer, Rig
from bench.tables import Table
from tests.harness.gamay import Gamay

MIXES = ["tail", "weighted"]
# The last of the events arrive during the measurement. They fall in the queried times, so a larger
# share would measure the growth of the table more than the work of consuming.
LIVE_SHARE = 1 / 8
# A consuming segment has no star-tree, so S07 and S08 scan it. A partition seals every 5 s.
SEGMENT_ROWS = 125_000
# With smaller batches, Kafka's work for each request takes much of a small machine.
LINGER_MS = 20
CAPACITY_SECONDS = 3


def requests(rig: Rig, mix: str) -> list[str]:
    queries = Path(__file__).with_name("events_queries.sql")
    templates = {
        name: sql for name, sql in workload.read_queries(queries).items() if name.startswith("S")
    }
    table = Table(events_table.NAME, rig.events.path, rig.events.count, queries, layouts=[])
    return events_table.requests(table, templates, mix)


def measure(rig: Rig, mix: str, report: Report) -> list[str]:
    """The table grows, so the quiet p99 is the mean of one before and one after."""
    count = rig.events.count
    live = range(count - int(count * LIVE_SHARE), count)
    queries = requests(rig, mix)
    with (
        streaming.new_producer(rig, events_table.PARTITIONS) as feed,
        streaming.new_producer(rig, events_table.PARTITIONS) as unread,
        Gamay(rig.new_folder()) as gamay,
    ):
        engine = GamayEngine(gamay, "dialect=standard")

        def serve(producer: Producer, lines: range, rate: float | None = None) -> Load:
            with producer.sending(lines, EVENTS_PER_SECOND, linger_ms=LINGER_MS):
                return drive(engine, queries, len(lines) / EVENTS_PER_SECOND, rate)

        feed.send(range(live.start))
        streaming.create_table(gamay, feed.topic, segment_rows=SEGMENT_ROWS, indexed=True)
        streaming.wait_until_idle(gamay, live.start)

        rate = serve(unread, live[: CAPACITY_SECONDS * EVENTS_PER_SECOND]).per_second / 2
        before = serve(unread, live[: len(live) // 2], rate)
        during = serve(feed, live, rate)
        behind = count - gamay.count(events_table.NAME)
        streaming.wait_until_idle(gamay, count)
        after = serve(unread, live[len(live) // 2 :], rate)
        report.add_faults(streaming.wrong_totals("Gamay", streaming.totals_in(gamay), rig.events))
    if behind > EVENTS_PER_SECOND:
        report.add_faults([f"consuming fell {behind:,} events behind"])

    ratio = during.p99_ms / statistics.mean([before.p99_ms, after.p99_ms])
    name = f"Serving p99 while events arrive, {mix} mix"
    report.add_target(Target(name, ratio, must=3, goal=1.5, is_ceiling=True))
    latencies = [f"{each.p50_ms:.2f} / {each.p99_ms:.2f}" for each in (before, during, after)]
    return [mix, f"{rate:,.0f}", *latencies, f"{ratio:.2f}x"]


def run(rig: Rig, report: Report) -> None:
    heading = ["Mix", "Queries/s", "Quiet before", "Ingesting", "Quiet after", "Ratio of p99"]
    rows = [measure(rig, mix, report) for mix in MIXES]
    title = f"Serving while {EVENTS_PER_SECOND:,} events/s arrive, p50 / p99 in ms"
    report.add_table(title, [heading, *rows])


if __name__ == "__main__":
    sys.exit(streaming.main(run, __doc__))
