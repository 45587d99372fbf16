"""Times a query on an engine, and sets it beside the same on others."""

import argparse
import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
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


def table_rows(
    by_engine: Mapping[str, Mapping[str, Timing]], speed_ups: Mapping[str, float]
) -> Iterator[list[str]]:
    def cell(each: Timing) -> str:
        return f"{each.median_ms:,.1f} / {each.cpu_ms:,.1f}"

    yield ["Wall / CPU, ms", *by_engine, "Speed-up"]
    for name, ratio in speed_ups.items():
        yield [name, *(cell(own[name]) for own in by_engine.values()), f"{ratio:.2f}x"]
    means = [geometric_mean([own[name] for name in speed_ups]) for own in by_engine.values()]
    mean = statistics.geometric_mean(speed_ups.values())
    yield ["Geometric mean", *map(cell, means), f"{mean:.2f}x"]


def loop(gamay: GamayEngine, sql: str, seconds: int) -> None:
    pids = ",".join(map(str, gamay.pids))
    print(f"Repeating the query for {seconds} s. Try: perf record -p {pids}", flush=True)
    runs, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        gamay.rows(sql)
        runs += 1
    print(f"{runs} runs, {1000 * elapsed / runs:.2f} ms each")
