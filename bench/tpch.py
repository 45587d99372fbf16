"""Checks Gamay's answers to the 22 TPC-H queries against DuckDB's, and times both."""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import replace

from bench import timing, tpc, tpch_data
from bench.report import Report, Target
from bench.tpc import Engines, Query

PERMUTATION_CHANGE_MAX = 0.2
PERMUTATIONS = 3
PERMUTATION_RUNS = 40  # The best of fewer runs of one text varies by as much as the limit.
STATELESS = {"Q6"}  # One sum over one table has nothing to spill.

type Failures = Iterator[str]


def parse_arguments(words: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench-tpch ARGS=", description=__doc__)
    tpc.add_arguments(parser, scale=1)
    add = parser.add_argument
    add("--spill", action="store_true", help="check again with a quarter of the operators' memory")
    add("--time", action="store_true", help="time each query beside DuckDB")
    add("--permute", action="store_true", help="time each with its FROM lists in other orders")
    add("--runs", type=timing.positive, default=11, help="timed runs of each query (11)")
    add("--explain", action="store_true", help="only print each query and its EXPLAIN ANALYZE")
    add("--loop", type=timing.positive, metavar="SECONDS", help="only repeat each, for a profiler")
    return parser.parse_args(words)


def check(engines: Engines, query: Query, spills: bool) -> Failures:
    response, fault = engines.check(query)
    if fault:
        yield f"{query.name}: {fault}"
        return
    peak = response["operatorPeakBytes"]
    line = f"{query.name:8}{len(response['resultTable']['rows']):8,}{peak:16,}"
    if spills and query.name not in STATELESS:
        response, fault = engines.check(query, f"operatorMemoryBytes={max(1, peak // 4)}")
        line += f"{response['operatorPeakBytes']:16,}{response['spilledBytes']:16,}"
        if fault or response["spilledBytes"] == 0:
            yield f"{query.name}, with a quarter of its memory: {fault or 'it did not spill'}"
    print(line, flush=True)


def compare_times(engines: Engines, queries: list[Query], runs: int, report: Report) -> None:
    ours, theirs = {}, {}
    for query in queries:
        ours[query.name] = timing.measure(engines.gamay, query.ours, runs)
        theirs[query.name] = timing.measure(engines.duck, query.theirs, runs)
    ratios = {name: theirs[name].median_ms / each.median_ms for name, each in ours.items()}
    report.add_table("TPC-H", timing.table_rows({"Gamay": ours, "DuckDB": theirs}, ratios))
    report.add_bars("TPC-H", ratios)
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.__getitem__)
    report.add_target(Target("TPC-H, geometric mean", mean, must=1, goal=1.5))
    report.add_target(Target(f"TPC-H, worst: {worst}", ratios[worst], must=0.25))


def compare_permutations(engines: Engines, query: Query) -> Failures:
    """The texts take turns, so that a change in the machine's mood hits all of them."""
    others = tpch_data.permutations(query.ours, PERMUTATIONS)
    faults = [engines.check(replace(query, ours=text))[1] for text in others]
    yield from (f"{query.name}, permuted: {fault}" for fault in faults if fault)
    if not others or any(faults):
        return
    seconds: dict[str, list[float]] = {text: [] for text in [query.ours, *others]}
    for _ in range(PERMUTATION_RUNS):
        for text, taken in seconds.items():
            start = time.perf_counter()
            engines.gamay.rows(text)
            taken.append(time.perf_counter() - start)
    written, *permuted = (1000 * min(taken) for taken in seconds.values())
    change = max((ms / written - 1 for ms in permuted), key=abs)
    cells = "".join(f"{ms:9.2f}" for ms in permuted)
    print(f"{query.name:8}{written:9.2f}{cells:{9 * PERMUTATIONS}}{change:+9.0%}", flush=True)
    if abs(change) > PERMUTATION_CHANGE_MAX:
        yield f"permuting {query.name} changes its time by {change:+.0%}"


def inspect(engines: Engines, query: Query, arguments: argparse.Namespace) -> None:
    print(f"\n{query.name}: {query.ours}")
    if arguments.explain:
        for row in engines.gamay.rows(f"EXPLAIN ANALYZE {query.ours}"):
            print(*(cell for cell in row if query.ours not in str(cell)), sep="  ")
    if arguments.loop:
        timing.loop(engines.gamay, query.ours, arguments.loop)


def examine(
    engines: Engines, queries: list[Query], arguments: argparse.Namespace, report: Report
) -> Failures:
    heading = f"{'peak at 1/4':>16}{'spilled':>16}" if arguments.spill else ""
    print(f"\n{'':8}{'rows':>8}{'peak bytes':>16}{heading}")
    sound = []
    for query in queries:
        failures = list(check(engines, query, arguments.spill))
        yield from failures
        if not failures:
            sound.append(query)
    print(f"{len(sound)} of {len(queries)} queries pass")
    if arguments.time and sound:
        compare_times(engines, sound, arguments.runs, report)
    if arguments.permute:
        print(f"\nBest of {PERMUTATION_RUNS} runs in ms: as written, permuted, and largest change")
        for query in sound:
            yield from compare_permutations(engines, query)


def run(arguments: argparse.Namespace, report: Report) -> None:
    queries = tpch_data.queries(arguments.scale, arguments.queries)
    with tpc.loaded(tpch_data.parquet_folder(arguments.scale), arguments) as engines:
        if arguments.explain or arguments.loop:
            for query in queries:
                inspect(engines, query, arguments)
        else:
            report.add_faults(examine(engines, queries, arguments, report))


def main() -> int:
    report = Report()
    run(parse_arguments(), report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
