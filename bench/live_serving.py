"""Measures how the p99 of S01-S10 rises while their table takes 100,000 events a second."""

import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from bench import events_table, streaming, workload
from bench.engines import GamayEngine
from bench.load_driver import Load, drive
from bench.report import Report, Target
from bench.streaming import EVENTS_PER_SECOND, Producer, Rig
from bench.tables import Table
from tests.harness.gamay import Gamay

MIXES = ["tail", "weighted"]
# One stall of the machine can set a p99, so the ratio is the median of several.
ROUNDS = 3
# Of the events, in each round. At the default size each partition seals about once in that time.
ROUND_SHARE = 1 / 12
# A consuming segment has no star-tree, so S07 and S08 scan it. A partition seals every 5 s.
SEGMENT_ROWS = 125_000
# With smaller batches, Kafka's work for each request takes much of a small machine.
LINGER_MS = 20
CAPACITY_SECONDS = 2


def requests(rig: Rig, mix: str) -> list[str]:
    queries = Path(__file__).with_name("events_queries.sql")
    templates = {
        name: sql for name, sql in workload.read_queries(queries).items() if name.startswith("S")
    }
    table = Table(events_table.NAME, rig.events.path, rig.events.count, queries, layouts=[])
    return events_table.requests(table, templates, mix)


@dataclass(frozen=True)
class Round:
    rate: float
    quiet: Load
    ingesting: Load

    @property
    def ratio(self) -> float:
        return self.ingesting.p99_ms / self.quiet.p99_ms

    def cells(self) -> list[str]:
        latencies = [f"{x.p50_ms:.2f} / {x.p99_ms:.2f}" for x in (self.quiet, self.ingesting)]
        return [f"{self.rate:,.0f}", *latencies, f"{self.ratio:.2f}x"]


def measure(rig: Rig, mix: str, report: Report) -> list[Round]:
    """The table grows, so each round has its own capacity and its own quiet p99."""
    count = rig.events.count
    step = int(count * ROUND_SHARE)
    starts = range(count - ROUNDS * step, count, step)
    queries = requests(rig, mix)
    rounds = []
    with (
        streaming.new_producer(rig, events_table.PARTITIONS) as feed,
        streaming.new_producer(rig, events_table.PARTITIONS) as unread,
        Gamay(rig.new_folder()) as gamay,
    ):
        engine = GamayEngine(gamay, "dialect=standard")

        def serve(producer: Producer, lines: range, rate: float | None = None) -> Load:
            with producer.sending(lines, EVENTS_PER_SECOND, linger_ms=LINGER_MS):
                return drive(engine, queries, len(lines) / EVENTS_PER_SECOND, rate)

        feed.send(range(starts[0]))
        streaming.create_table(gamay, feed.topic, segment_rows=SEGMENT_ROWS, indexed=True)
        for start in starts:
            streaming.wait_until_idle(gamay, start)
            rate = serve(unread, range(CAPACITY_SECONDS * EVENTS_PER_SECOND)).per_second / 2
            quiet = serve(unread, range(step), rate)
            rounds.append(Round(rate, quiet, serve(feed, range(start, start + step), rate)))
            behind = start + step - gamay.count(events_table.NAME)
            if behind > EVENTS_PER_SECOND:
                report.add_faults([f"consuming fell {behind:,} events behind"])
        report.add_faults(streaming.wrong_totals("Gamay", streaming.totals_in(gamay), rig.events))
    return rounds


def run(rig: Rig, report: Report) -> None:
    rows = [["Mix", "Queries/s", "Quiet", "Ingesting", "Ratio of p99"]]
    for mix in MIXES:
        rounds = measure(rig, mix, report)
        rows += [[mix, *each.cells()] for each in rounds]
        ratio = statistics.median(each.ratio for each in rounds)
        name = f"Serving p99 while events arrive, {mix} mix"
        report.add_target(Target(name, ratio, must=3, goal=1.5, is_ceiling=True))
    report.add_table(f"Serving while {EVENTS_PER_SECOND:,} events/s arrive, p50 / p99 in ms", rows)


if __name__ == "__main__":
    sys.exit(streaming.main(run, __doc__))
