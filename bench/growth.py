"""Measures how Gamay's time and memory grow with ten times the rows, and the segments."""

import argparse
import statistics
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from bench import contest, events_table, timing
from bench.contest import Steps, Turn
from bench.engines import Engine
from bench.load_driver import drive
from bench.report import Report, Target
from bench.tables import Layout, Table
from bench.timing import positive

FACTOR = 10
RUNS = 5
SERVING_SECONDS = 2


@dataclass(frozen=True)
class Times:
    scan_ms: float  # Geometric mean.
    request_cpu_ms: float  # Of the weighted mix.


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.growth", description=__doc__)
    contest.add_arguments(parser)
    parser.add_argument(
        "--events", type=positive, default=10_000_000, help="rows of the larger table (10000000)"
    )
    return parser.parse_args(words)


def measure(table: Table, layout: Layout, engine: Engine) -> Steps[Times]:
    scans = [timing.measure(engine, sql, RUNS) for sql in layout.queries(table, "A").values()]
    yield
    requests = events_table.requests(table, layout.queries(table, "S"), "weighted")
    load = drive(engine, requests, SERVING_SECONDS)
    scan_ms = statistics.geometric_mean(each.median_ms for each in scans)
    return Times(scan_ms, 1000 / load.per_cpu_second), {}


def run(arguments: argparse.Namespace, data: Path, report: Report) -> None:
    periods, rows = events_table.periods_for(arguments.events), arguments.events // FACTOR
    tables = {
        "Base": events_table.table(rows, periods),
        f"{FACTOR}x rows": events_table.table(arguments.events, periods),
        f"{FACTOR}x segments": events_table.table(rows, periods * FACTOR),
    }
    figures = {}
    for name, table in tables.items():
        alone = replace(table, layouts=table.layouts[:1])
        turn: Turn[Times] = contest.take_turns("growth", alone, measure, data, arguments)[0]
        figures[name] = [turn.figures.scan_ms, turn.figures.request_cpu_ms, turn.peak_mib]
    heading = ["", "Scans, ms", "A request, CPU ms", "Peak memory, MiB"]
    body = [[name, *(f"{value:,.2f}" for value in own)] for name, own in figures.items()]
    segments = periods * events_table.PARTITIONS
    report.add_table(f"Growth from {rows:,} rows in {segments} segments", [heading, *body])
    base = figures.pop("Base")
    for name, own in figures.items():
        worst = max(value / before for value, before in zip(own, base, strict=True))
        report.add_target(Target(f"Time and memory at {name}", worst, FACTOR, is_ceiling=True))


if __name__ == "__main__":
    sys.exit(contest.run_alone(run, parse_arguments()))
