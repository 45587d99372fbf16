"""Measures the serving queries S01-S10, each request with its own parameters, on each engine."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import contest, events_table
from bench.contest import Steps, Turn
from bench.engines import Engine
from bench.load_driver import Load, Throughput, drive
from bench.report import Report, Target
from bench.tables import Layout, Table
from bench.timing import positive

MUST_AND_GOAL = {"tail": (15, 45), "weighted": (6, 14)}
CHECKED_REQUESTS = 200  # Of each mix. They also warm the engine.


@dataclass(frozen=True)
class Serving:
    saturated: Throughput
    at_half: Load


type ByMix = dict[str, Serving]


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench.serving", description=__doc__)
    add = parser.add_argument
    contest.add_arguments(parser)
    add("--events", type=positive, default=10_000_000, help="rows of events (10000000)")
    add("--seconds", type=positive, default=8, help="of each mix, saturated and then at half (8)")
    return parser.parse_args(words)


def serve(seconds: int, table: Table, layout: Layout, engine: Engine) -> Steps[ByMix]:
    figures, answers = {}, {}
    for mix in MUST_AND_GOAL:
        requests = events_table.requests(table, layout.queries(table, "S"), mix)
        for number, sql in enumerate(requests[:CHECKED_REQUESTS]):
            answers[f"{mix} request {number}"] = [engine.rows(sql)]
        timed = requests[CHECKED_REQUESTS:]
        saturated = Throughput(requests=0, seconds=0, cpu_seconds=0)
        for _ in range(seconds):
            yield
            first = saturated.requests % len(timed)
            saturated += drive(engine, timed[first:] + timed[:first], seconds=1)
        yield
        figures[mix] = Serving(saturated, drive(engine, timed, seconds, saturated.per_second / 2))
        yield
    return figures, answers


def table_rows(turns: list[Turn[ByMix]]) -> Iterator[list[str]]:
    yield ["", *(turn.layout.name for turn in turns)]
    for mix in MUST_AND_GOAL:
        full = [turn.figures[mix].saturated for turn in turns]
        half = [turn.figures[mix].at_half for turn in turns]
        yield [f"{mix.title()}: per CPU-second", *(f"{x.per_cpu_second:,.0f}" for x in full)]
        yield ["Per second, saturated", *(f"{x.per_second:,.0f}" for x in full)]
        yield ["p50 / p99 at half that, ms", *(f"{x.p50_ms:.2f} / {x.p99_ms:.2f}" for x in half)]
    yield ["Peak memory, MiB", *(f"{turn.peak_mib:,.0f}" for turn in turns)]


def run(arguments: argparse.Namespace, data: Path, report: Report) -> None:
    table = events_table.table(arguments.events)
    turns = contest.take_turns("serving", table, partial(serve, arguments.seconds), data, arguments)
    report.add_faults(contest.disagreements(turns))
    report.add_table(f"Serving, {table.row_count:,} rows, in queries", table_rows(turns))
    ours, peers = turns[0].figures, [turn.figures for turn in turns if turn.is_peer]
    if turns[0].is_peer or not peers:
        return
    ratios = {}
    for mix, (must, goal) in MUST_AND_GOAL.items():
        best = max(peer[mix].saturated.per_cpu_second for peer in peers)
        ratios[mix] = ours[mix].saturated.per_cpu_second / best
        report.add_target(Target(f"Serving, {mix} mix, per CPU-second", ratios[mix], must, goal))
    report.add_bars("Serving", ratios)
    p99 = ours["weighted"].at_half.p99_ms / min(peer["weighted"].at_half.p99_ms for peer in peers)
    report.add_target(Target("Serving, weighted mix, p99", p99, 1, is_ceiling=True))


if __name__ == "__main__":
    sys.exit(contest.run_alone(run, parse_arguments()))
