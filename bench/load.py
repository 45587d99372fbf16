"""Times the loading of Parquet and CSV files into Gamay and DuckDB, and weighs Gamay's memory."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import load_data, meters, workload
from bench.load_data import FORMATS, Table
from tests.harness.gamay import Gamay, Json
from tests.harness.paths import BINARY

TIME_RATIO_MAX = 1.5
MEMORY_GROWTH_MAX = 1.25
SAMPLE_SECONDS = 0.02

type Definition = tuple[Json, Json]  # A schema and a table config.


@dataclass(frozen=True)
class Load:
    seconds: float
    cpu_seconds: float
    answer: tuple[object, ...]
    peak_mib: float = 0


def load_into_gamay(table: Table, file: Path, known: Definition | None) -> tuple[Load, Definition]:
    """From the start of `gamay load` until a query has seen the rows, on a fresh standalone."""
    with tempfile.TemporaryDirectory() as scratch, Gamay(Path(scratch)) as gamay:
        if known:
            gamay.create_table(*known)
        command = [str(BINARY), "load", str(file), "--controller", gamay.controller.url]
        if file.suffix == ".csv":  # As DuckDB reads it. Some addresses begin or end with a space.
            command += ["--reader", "ignoreSurroundingSpaces=false"]
        children_before, peak_mib, start = children_cpu_seconds(), 0.0, time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak_mib = max(peak_mib, own_mib(process.pid) + own_mib(gamay.pid))
                time.sleep(SAMPLE_SECONDS)
        if process.returncode != 0:
            raise RuntimeError(f"gamay load {file} failed")
        row_count = gamay.count(table.name)
        seconds = time.perf_counter() - start
        cpu_seconds = children_cpu_seconds() - children_before + meters.cpu_seconds(gamay.pid)
        [answer] = gamay.rows(table.check, "dialect=standard;timeoutMs=600000")
        assert answer[0] == row_count
        schema = gamay.controller.call("GET", f"/schemas/{table.name}")
        config = gamay.controller.call("GET", f"/tables/{table.name}")["OFFLINE"]
        return Load(seconds, cpu_seconds, tuple(answer), peak_mib), (schema, config)


def load_into_duckdb(table: Table, file: Path) -> Load:
    """Into a table whose types are known, until the checkpoint has made it durable."""
    with tempfile.TemporaryDirectory() as scratch, workload.connect(Path(scratch) / "db") as duck:
        duck.execute(f"CREATE TABLE {table.name} AS FROM '{file}' LIMIT 0")
        cpu_before, start = time.process_time(), time.perf_counter()
        duck.execute(f"COPY {table.name} FROM '{file}'; CHECKPOINT")
        seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_before
        return Load(seconds, cpu_seconds, duck.execute(table.check).fetchone())


def children_cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def own_mib(pid: int) -> float:
    try:
        return meters.memory_mib(pid)
    except ValueError:  # It has just ended.
        return 0


def median_of(loads: list[Load]) -> Load:
    return Load(
        statistics.median(load.seconds for load in loads),
        statistics.median(load.cpu_seconds for load in loads),
        loads[0].answer,
        max(load.peak_mib for load in loads),
    )


def compare_times(table: Table, extension: str, runs: int) -> list[str]:
    file = table.file(extension)
    inferring, definition = load_into_gamay(table, file, None)  # It also warms the page cache.
    pairs = [
        (load_into_gamay(table, file, definition)[0], load_into_duckdb(table, file))
        for _ in range(runs)
    ]
    ours, theirs = (median_of(list(side)) for side in zip(*pairs, strict=True))
    ratio = ours.seconds / theirs.seconds
    cells = "".join(f"{side.seconds:8.1f}{side.cpu_seconds:7.1f}" for side in (ours, theirs))
    size_mb = file.stat().st_size / 1e6
    print(f"{file.name:18}{size_mb:6.0f}{cells}{ratio:7.2f}x{inferring.seconds:11.1f}", flush=True)
    failures = [
        f"{file.name}: Gamay has {load.answer}, but DuckDB has {theirs.answer}"
        for load in (inferring, ours)
        if load.answer != theirs.answer
    ]
    if ratio > TIME_RATIO_MAX:
        failures.append(f"{file.name} took more than {TIME_RATIO_MAX}x DuckDB's time")
    return failures


def compare_memory(extension: str) -> list[str]:
    small, large = load_data.lineitem(1), load_data.lineitem(10)
    _, definition = load_into_gamay(small, small.file(extension), None)
    once, tenfold = (load_into_gamay(t, t.file(extension), definition)[0] for t in (small, large))
    growth = tenfold.peak_mib / once.peak_mib
    cells = "".join(f"{load.answer[0]:12,}{load.peak_mib:6.0f}" for load in (once, tenfold))
    print(f"{extension:8}{cells}{growth:7.2f}x", flush=True)
    return [f"{extension}: memory grew {growth:.2f}x"] if growth > MEMORY_GROWTH_MAX else []


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench-load ARGS=", description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="timed loads of each file (3)")
    parser.add_argument("--only", choices=["time", "memory"])
    arguments = parser.parse_args()

    failures = []
    if arguments.only != "memory":
        tables = [load_data.lineitem(1), load_data.ssb_flat(), load_data.events()]
        print(f"Median seconds; DuckDB {duckdb.__version__}, {os.process_cpu_count()} cores")
        print(f"{'':18}{'MB':>6}{'Gamay':>8}{'CPU':>7}{'DuckDB':>8}{'CPU':>7}{'':8}  inferring")
        for table in tables:
            for extension in FORMATS:
                failures += compare_times(table, extension, arguments.runs)
    if arguments.only != "time":
        print("\nRows of lineitem, and peak anonymous MiB of the command and the server together")
        for extension in FORMATS:
            failures += compare_memory(extension)
    for failure in failures:
        print(f"FAILED: {failure}", file=sys.stderr)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
