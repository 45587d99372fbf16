"""Times queries one at a time, on each engine in turn: SSB flat, or the event scans A01-A14."""

import argparse
import os
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import contest, events_table, ssb_data, timing
from bench.contest import Steps, Turn
from bench.engines import Engine, GamayEngine
from bench.report import Report, Target
from bench.tables import Layout, Table
from bench.timing import Timing, positive

type Timings = dict[str, Timing]


@dataclass(frozen=True)
class Suite:
    title: str
    prefix: str  # Of its queries' names.
    must: float
    goal: float
    worst_must: float | None = None


SUITES = {
    "ssb": Suite("SSB flat", "Q", must=5, goal=10),
    "events": Suite("Event scans", "A", must=2, goal=4, worst_must=0.8),
}


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.scans", description=__doc__)
    add = parser.add_argument
    add("suite", choices=SUITES)
    contest.add_arguments(parser)
    add("--scale", type=positive, default=5, help="of SSB, at 6 million rows a unit (5)")
    add("--events", type=positive, default=10_000_000, help="rows of events (10000000)")
    add("--queries", type=lambda text: text.split(","), metavar="A01,...", help="only these")
    add("--runs", type=positive, default=7, help="timed runs of each query (7)")
    add("--loop", type=positive, metavar="SECONDS", help="only repeat each, for a profiler")
    return parser.parse_args(words)


def time_queries(
    arguments: argparse.Namespace, table: Table, layout: Layout, engine: Engine
) -> Steps[Timings]:
    timings = {}
    for name, sql in layout.queries(table, SUITES[arguments.suite].prefix).items():
        if arguments.queries is None or name in arguments.queries:
            timings[name] = timing.measure(engine, sql, arguments.runs)
            if arguments.loop and isinstance(engine, GamayEngine):
                timing.loop(engine, sql, arguments.loop)
            yield
    return timings, {name: each.answers for name, each in timings.items()}


def speed_ups(turns: list[Turn[Timings]]) -> dict[str, float]:
    """Over whichever peer is quickest at each query."""
    return {
        name: min(turn.figures[name].median_ms for turn in turns if turn.is_peer) / ours.median_ms
        for name, ours in turns[0].figures.items()
    }


def table_rows(turns: list[Turn[Timings]], ratios: dict[str, float]) -> Iterator[list[str]]:
    yield from timing.table_rows({turn.layout.name: turn.figures for turn in turns}, ratios)
    yield ["Peak memory, MiB", *(f"{turn.peak_mib:,.0f}" for turn in turns), ""]
    yield ["Load, s", *(f"{turn.load_seconds:.1f}" for turn in turns), ""]
    yield ["Size, MB", *(f"{turn.size_bytes / 1e6:,.0f}" for turn in turns), ""]


def run(arguments: argparse.Namespace, data: Path, report: Report) -> None:
    suite = SUITES[arguments.suite]
    is_ssb = arguments.suite == "ssb"
    table = ssb_data.table(arguments.scale) if is_ssb else events_table.table(arguments.events)
    turns = contest.take_turns("scans", table, partial(time_queries, arguments), data, arguments)
    report.add_faults(contest.disagreements(turns))
    if turns[0].is_peer or not any(turn.is_peer for turn in turns):
        return
    ratios = speed_ups(turns)
    title = f"{suite.title}, {table.row_count:,} rows, {os.process_cpu_count()} cores"
    report.add_table(title, table_rows(turns, ratios))
    report.add_bars(suite.title, ratios)
    mean = statistics.geometric_mean(ratios.values())
    report.add_target(Target(f"{suite.title}, geometric mean", mean, suite.must, suite.goal))
    if suite.worst_must:
        worst = min(ratios, key=ratios.__getitem__)
        report.add_target(Target(f"{suite.title}, worst: {worst}", ratios[worst], suite.worst_must))
    sizes = {turn.layout.name: turn.size_bytes for turn in turns}
    if {"Gamay-bare", "DuckDB"} <= sizes.keys():
        size = sizes["Gamay-bare"] / sizes["DuckDB"]
        report.add_target(Target(f"Size of {table.name}", size, 1, 0.7, is_ceiling=True))


if __name__ == "__main__":
    sys.exit(contest.run_alone(run, parse_arguments()))
