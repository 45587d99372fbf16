"""Times the 13 Star Schema Benchmark queries on Gamay and on DuckDB, and compares their answers."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench import ssb_data, workload
from bench.engines import DuckDbEngine, Engine, GamayEngine
from bench.ssb_data import TABLE
from bench.timing import geometric_mean, loop, measure, positive, print_heading, print_row
from tests.harness.gamay import Gamay

SPEEDUP_REQUIRED = 2.0
# Shows that the generators made the data that published figures used.
Q1_1_AT_SCALE_1 = 446031203850

QUERIES = workload.read_queries(Path(__file__).with_name("ssb_flat_queries.sql"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench-ssb ARGS=", description=__doc__)
    add = parser.add_argument
    add("--scale", type=positive, default=1, help="6 million rows per unit (1)")
    add("--runs", type=positive, default=21, help="timed runs of each query (21)")
    add("--data-dir", type=Path, help="keep the loaded tables here, and reuse them if present")
    add("--loop", choices=QUERIES, metavar="QUERY", help="only repeat one query, for a profiler")
    add("--seconds", type=positive, default=30, help="how long --loop lasts (30)")
    return parser.parse_args()


def compare(gamay: Engine, duck: Engine, runs: int) -> list[str]:
    """Prints the table of times, and returns the reasons why the run fails."""
    failures, ours, theirs = [], [], []
    print_heading(runs)
    for name, sql in QUERIES.items():
        ours.append(measure(gamay, sql, runs))
        theirs.append(measure(duck, sql, runs))
        print_row(name, ours[-1], theirs[-1])
        # Sums are below 2^53, so Gamay's doubles must equal DuckDB's integers exactly.
        expected = theirs[-1].answers[0]
        for wrong in [answer for answer in ours[-1].answers if answer != expected][:1]:
            failures.append(f"{name} gave {wrong!s:.300}, but DuckDB gave {expected!s:.300}")

    our_mean, their_mean = geometric_mean(ours), geometric_mean(theirs)
    print_row("geomean", our_mean, their_mean)
    if their_mean.median_ms < SPEEDUP_REQUIRED * our_mean.median_ms:
        failures.append(f"Gamay is less than {SPEEDUP_REQUIRED:g}x as fast as DuckDB")
    return failures


def load_unless_present(engine: GamayEngine | DuckDbEngine, load: Callable[[], None]) -> str:
    if engine.has(TABLE):
        return "reused"
    start = time.perf_counter()
    load()
    return f"loaded in {time.perf_counter() - start:.1f} s"


def run(arguments: argparse.Namespace, folder: Path) -> list[str]:
    parquet = ssb_data.parquet_folder(arguments.scale)
    duck_file = folder / "ssb.duckdb"
    with Gamay(folder) as process, workload.connect(duck_file) as connection:
        gamay, duck = GamayEngine(process), DuckDbEngine(connection)

        outcome = load_unless_present(duck, lambda: duck.load(TABLE, parquet))
        [[rows]] = duck.rows(f"SELECT count(*) FROM {TABLE}")
        print(f"SSB flat, scale {arguments.scale}: {rows:,} rows, {os.process_cpu_count()} cores")
        print(f"DuckDB {duckdb.__version__}: {outcome}, {duck_file.stat().st_size / 1e6:.0f} MB")
        if arguments.scale == 1 and duck.rows(QUERIES["Q1.1"]) != [(Q1_1_AT_SCALE_1,)]:
            return [f"the data in {parquet} is not the expected: Q1.1 is not {Q1_1_AT_SCALE_1}"]

        schema = ssb_data.schema(duck.column_types(TABLE))
        outcome = load_unless_present(
            gamay, lambda: gamay.load(schema, ssb_data.CONFIG, parquet, rows)
        )
        process.wait_for_count(TABLE, rows)
        print(f"Gamay: {outcome}, {gamay.size_bytes(TABLE) / 1e6:.0f} MB with indexes", flush=True)

        if arguments.loop:
            loop(gamay, QUERIES[arguments.loop], arguments.seconds)
            return []
        return compare(gamay, duck, arguments.runs)


def main() -> int:
    arguments = parse_arguments()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.data_dir or Path(scratch)).resolve() / f"scale-{arguments.scale}"
        failures = run(arguments, folder)
    for failure in failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
