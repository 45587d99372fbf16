"""Measures the memory that an upsert table's keys take. See docs/upserts.md."""

import argparse
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.meters import cpu_seconds, memory_mib
from tests.harness.gamay import Gamay
from tests.harness.tables import realtime_config, time_field
from tests.harness.waiting import wait_for

KEY_BYTES = 8
BYTES_PER_KEY_MAX = 32
REQUEST_ROWS = 50_000
# Of the keys, one in this many is updated.
UPDATE_STRIDE = 20
SAMPLE_SECONDS = 0.01
PATIENCE_SECONDS = 1800.0
MIB = 1 << 20

SCHEMA = {
    "schemaName": "t",
    "primaryKeyColumns": ["k"],
    "dimensionFieldSpecs": [{"name": "k", "dataType": "LONG"}],
    "dateTimeFieldSpecs": [time_field("ts")],
}


@dataclass
class Run:
    peak_bytes: float = 0
    cpu_seconds: float = 0
    restart_seconds: float = 0


@contextmanager
def watching_memory(pid: int, run: Run) -> Iterator[None]:
    """The kernel keeps no peak of anonymous memory alone, so it is sampled."""
    is_over = threading.Event()

    def watch() -> None:
        while not is_over.wait(SAMPLE_SECONDS):
            run.peak_bytes = max(run.peak_bytes, memory_mib(pid) * MIB)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def send(gamay: Gamay, numbers: range, ts: int) -> None:
    """An odd factor scatters the keys over all 63 bits, and repeats none."""
    for first in range(0, len(numbers), REQUEST_ROWS):
        keys = (n * 0x1E3779B97F4A7C15 % 2**63 for n in numbers[first : first + REQUEST_ROWS])
        lines = "".join(f'{{"k":{key},"ts":{ts}}}\n' for key in keys)
        gamay.controller.call("POST", "/ingest/t", lines.encode())


def require_totals(gamay: Gamay, expected: list[int]) -> None:
    def ask() -> list[int]:
        response = gamay.query("SELECT COUNT(*), SUM(ts) FROM t", "waitForStream=true")
        return [] if response["exceptions"] else response["resultTable"]["rows"][0]

    if (seen := wait_for("an answer", ask, patience=PATIENCE_SECONDS)) != expected:
        raise AssertionError(f"the count and sum are {seen}, not {expected}")


def measure(folder: Path, key_count: int, *flags: str, is_upsert: bool) -> Run:
    """Loads each key, updates some, and restarts. Raises if any answer is wrong."""
    config = realtime_config("t", "ts", {"streamType": "local"})
    updated = range(0, key_count, UPDATE_STRIDE)
    totals = [key_count + len(updated), key_count + 2 * len(updated)]
    if is_upsert:
        config["upsertConfig"] = {"mode": "FULL"}
        totals = [key_count, key_count + len(updated)]
    run = Run()
    with Gamay(folder, *flags) as gamay:
        gamay.create_table(SCHEMA, config)
        with watching_memory(gamay.pid, run):
            send(gamay, range(key_count), ts=1)
            send(gamay, updated, ts=2)
            require_totals(gamay, totals)
        run.cpu_seconds = cpu_seconds(gamay.pid)
        gamay.stop()
        started = time.monotonic()
        gamay.start()
        require_totals(gamay, totals)
        run.restart_seconds = time.monotonic() - started
    return run


def main() -> int:
    parser = argparse.ArgumentParser(prog="make bench-upsert ARGS=", description=__doc__)
    parser.add_argument("--keys", type=int, default=20_000_000, help="(20000000)")
    key_count = parser.parse_args().keys
    small_budget = ("--memory", f"{max(key_count * KEY_BYTES * 3 // 4 // MIB, 16)}M")

    runs = {}
    print("| Table | Peak anonymous memory | For each key | CPU | Restart |\n|---|---|---|---|---|")
    for name, flags, is_upsert in [
        ("Without upsert", (), False),
        ("Upsert", (), True),
        (f"Without upsert, `{' '.join(small_budget)}`", small_budget, False),
        (f"Upsert, `{' '.join(small_budget)}`", small_budget, True),
    ]:
        with tempfile.TemporaryDirectory(prefix="gamay-upsert-") as folder:
            run = runs[name] = measure(Path(folder), key_count, *flags, is_upsert=is_upsert)
        print(
            f"| {name} | {run.peak_bytes / MIB:.0f} MiB | {run.peak_bytes / key_count:.1f} B "
            f"| {run.cpu_seconds:.0f} s | {run.restart_seconds:.1f} s |",
            flush=True,
        )

    cost = (runs["Upsert"].peak_bytes - runs["Without upsert"].peak_bytes) / key_count
    verdict = "FAILED" if cost > BYTES_PER_KEY_MAX else "Passed"
    print(f"\n{verdict}: upsert adds {cost:.1f} bytes a key, of at most {BYTES_PER_KEY_MAX}")
    return 1 if cost > BYTES_PER_KEY_MAX else 0


if __name__ == "__main__":
    sys.exit(main())
