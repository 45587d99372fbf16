"""Times a query on an engine, and prints it beside the same on DuckDB."""

import argparse
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from bench.engines import Engine, GamayEngine, Rows

WARM_UP_RUNS = 2


@dataclass(frozen=True)
class Timing:
    median_ms: float
    cpu_ms: float
    answers: Sequence[Rows] = ()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def measure(engine: Engine, sql: str, runs: int) -> Timing:
    for _ in range(WARM_UP_RUNS):
        engine.rows(sql)
    seconds, given = [], []
    cpu_before = engine.cpu_seconds()
    for _ in range(runs):
        start = time.perf_counter()
        given.append(engine.rows(sql))
        seconds.append(time.perf_counter() - start)
    cpu_seconds = (engine.cpu_seconds() - cpu_before) / runs
    return Timing(1000 * statistics.median(seconds), 1000 * cpu_seconds, given)


def geometric_mean(timings: list[Timing]) -> Timing:
    return Timing(
        statistics.geometric_mean(timing.median_ms for timing in timings),
        statistics.geometric_mean(timing.cpu_ms for timing in timings),
    )


def print_row(name: str, ours: Timing, theirs: Timing) -> None:
    cells = "".join(f"{t.median_ms:9.2f}{t.cpu_ms:9.2f}" for t in (ours, theirs))
    print(f"{name:8}{cells}{theirs.median_ms / ours.median_ms:9.2f}x", flush=True)


def print_heading(runs: int) -> None:
    print(f"\nMedian wall time and mean CPU time of {runs} warm runs, in ms")
    print(f"{'':8}{'Gamay':>9}{'CPU':>9}{'DuckDB':>9}{'CPU':>9}{'speed-up':>10}")


def loop(gamay: GamayEngine, sql: str, seconds: int) -> None:
    pids = ",".join(map(str, gamay.pids))
    print(f"Repeating the query for {seconds} s. Try: perf record -p {pids}", flush=True)
    runs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        gamay.rows(sql)
        runs += 1
    print(f"{runs} runs, {1000 * elapsed / runs:.2f} ms each")
