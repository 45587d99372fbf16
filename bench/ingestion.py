"""Measures the CPU that Gamay takes to consume and seal JSON, and ClickHouse to load it."""

import itertools
import math
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from bench import events_table, streaming
from bench.clickhouse import ClickHouseEngine
from bench.meters import cpu_seconds
from bench.report import Report, Target
from bench.streaming import Rig
from tests.harness.gamay import Gamay
from tests.harness.kafka import Topic
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

SEGMENT_ROWS = 1_000_000  # As in the parts that ClickHouse writes.
POLL_SECONDS = 0.1  # These queries count against Gamay.
# ClickHouse is given whichever takes less CPU.
CLICKHOUSE_SETTINGS = [
    "input_format_parallel_parsing = 1",
    "input_format_parallel_parsing = 0, max_threads = 1, max_insert_threads = 1",
]


def gamay_cpu_seconds(rig: Rig, topic: Topic, report: Report, *, indexed: bool) -> float:
    """From before the table is made until each row is served from a durable segment."""
    events = rig.events
    fewest = math.ceil(events.count / SEGMENT_ROWS)
    segments = next(n for n in itertools.count(fewest) if events.count % n == 0)
    with Gamay(rig.new_folder()) as gamay:

        def sealed_count() -> int:
            time.sleep(POLL_SECONDS)
            return gamay.segment_counts(events_table.NAME)[0]

        before = cpu_seconds(gamay.pid)
        streaming.create_table(gamay, topic, segment_rows=events.count // segments, indexed=indexed)
        wait_for("sealing", lambda: sealed_count() == segments, patience=10 * PATIENCE_SECONDS)
        seconds = cpu_seconds(gamay.pid) - before
        report.add_faults(streaming.wrong_totals("Gamay", streaming.totals_in(gamay), events))
    return seconds


def clickhouse_cpu_seconds(rig: Rig, report: Report, *, indexed: bool) -> float:
    loads = []
    for settings in CLICKHOUSE_SETTINGS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            loads.append(pool.submit(load_clickhouse, rig, settings, indexed).result())
    seconds, totals = min(loads)
    report.add_faults(streaming.wrong_totals("ClickHouse", totals, rig.events))
    return seconds


def load_clickhouse(rig: Rig, settings: str, indexed: bool) -> tuple[float, list[int]]:
    """It reads a file, and merges no parts, as Gamay merges no segments."""
    with ClickHouseEngine(rig.new_folder()) as clickhouse:
        clickhouse.rows(events_table.clickhouse_table(projection=indexed))
        clickhouse.rows(f"SYSTEM STOP MERGES {events_table.NAME}")
        clickhouse.rows(f"SET {settings}")
        before = clickhouse.cpu_seconds()
        clickhouse.load(events_table.NAME, rig.events.path, "JSONEachRow")
        seconds = clickhouse.cpu_seconds() - before
        return seconds, list(clickhouse.rows(streaming.TOTALS)[0])


def run(rig: Rig, report: Report) -> None:
    count = rig.events.count
    rows = [["Rows per CPU-second", "Gamay", "ClickHouse", "Ratio"]]
    with streaming.new_producer(rig) as producer:
        producer.send(range(count))
        for name, indexed in [("No optional index", False), ("Serving layout", True)]:
            ours = gamay_cpu_seconds(rig, producer.topic, report, indexed=indexed)
            theirs = clickhouse_cpu_seconds(rig, report, indexed=indexed)
            rates = [f"{count / seconds:,.0f}" for seconds in (ours, theirs)]
            rows.append([name, *rates, f"{theirs / ours:.2f}x"])
            if not indexed:
                report.add_target(Target("Kafka JSON ingestion", theirs / ours, must=1, goal=2.5))
    report.add_table(f"Ingesting {count:,} events as JSON", rows)


if __name__ == "__main__":
    sys.exit(streaming.main(run, __doc__))
