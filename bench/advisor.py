"""Measures what the advisor alone makes of the events table, beside its hand-tuned layout. See
docs/advisor.md."""

import argparse
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench import events_table
from bench.engines import GamayEngine
from bench.load_driver import Throughput, drive
from bench.report import Report, Target
from bench.serving import CHECKED_REQUESTS, MUST_AND_GOAL
from bench.tables import Table
from bench.timing import positive
from tests.harness.gamay import Gamay, Json

PERIOD_SECONDS = 5
# It has settled once so many periods have passed without a change or a task.
QUIET_PERIODS = 3


def untuned_config() -> Json:
    """It says only how the files are partitioned."""
    config = events_table.gamay_config(indexed=False)
    del (
        config["tableIndexConfig"]["sortedColumn"],
        config["tableIndexConfig"]["noDictionaryColumns"],
    )
    return config


def load(gamay: Gamay, table: Table, config: Json) -> GamayEngine:
    engine = GamayEngine(gamay, "dialect=standard")
    engine.load(events_table.SCHEMA, config, table.parquet, table.row_count)
    return engine


def let_it_learn(gamay: Gamay, engine: GamayEngine, requests: list[str]) -> None:
    drive(engine, requests, PERIOD_SECONDS)
    advisor = {"automatic": True, "storageBudget": "400M", "period": f"{PERIOD_SECONDS}s"}
    gamay.controller.call(
        "PUT", f"/tables/{events_table.NAME}", untuned_config() | {"advisor": advisor}
    )
    start = changed = time.monotonic()
    seen = None
    while time.monotonic() - changed < QUIET_PERIODS * PERIOD_SECONDS:
        drive(engine, requests, seconds=1, rate=50)
        config = gamay.controller.call("GET", f"/tables/{events_table.NAME}")["OFFLINE"]
        if config != seen or gamay.controller.call("GET", "/tasks/SegmentLayoutTask/tasks"):
            seen, changed = config, time.monotonic()
    print(f"In {changed - start:.0f} s, the advisor added:")
    for addition in config["advisor"].get("added", []):
        print(f"  {addition['list']}: {addition['item']}")


def throughputs(engines: list[GamayEngine], requests: list[str], seconds: int) -> list[Throughput]:
    totals = [Throughput(0, 0, 0) for _ in engines]
    for _ in range(seconds):
        for i, engine in enumerate(engines):
            first = totals[i].requests % len(requests)
            totals[i] += drive(engine, requests[first:] + requests[:first], seconds=1)
    return totals


def disagreements(ours: GamayEngine, tuned: GamayEngine, requests: list[str]) -> Iterator[str]:
    def rounded(engine: GamayEngine, sql: str) -> list[list[object]]:
        return [
            [f"{x:.9g}" if isinstance(x, float) else x for x in row] for row in engine.rows(sql)
        ]

    return (
        f"they differ on {sql}" for sql in requests if rounded(ours, sql) != rounded(tuned, sql)
    )


def run(table: Table, seconds: int, folder: Path, report: Report) -> None:
    templates = table.layouts[0].queries(table, "S")
    mixes = {mix: events_table.requests(table, templates, mix) for mix in MUST_AND_GOAL}
    with Gamay(folder / "advised") as advised, Gamay(folder / "tuned") as by_hand:
        ours = load(advised, table, untuned_config())
        tuned = load(by_hand, table, events_table.gamay_config(indexed=True))
        before = {mix: throughputs([ours], requests, 2)[0] for mix, requests in mixes.items()}
        sizes = [ours.size_bytes(table.name)]
        let_it_learn(advised, ours, mixes["weighted"])
        rows = [["Queries a second", "No index", "Advised", "Hand-tuned", "Ratio"]]
        for mix, requests in mixes.items():
            report.add_faults(disagreements(ours, tuned, requests[:CHECKED_REQUESTS]))
            after, best = throughputs([ours, tuned], requests, seconds)
            ratio = after.per_second / best.per_second
            rows.append(
                [
                    mix.title(),
                    *(f"{x.per_second:,.0f}" for x in (before[mix], after, best)),
                    f"{ratio:.2f}x",
                ]
            )
            report.add_target(Target(f"Advised over hand-tuned, {mix} mix", ratio, must=0.7))
        sizes += [engine.size_bytes(table.name) for engine in (ours, tuned)]
        rows.append(
            ["Size, MB", *(f"{size / 1e6:,.0f}" for size in sizes), f"{sizes[1] / sizes[2]:.2f}x"]
        )
        report.add_table(f"Serving, {table.row_count:,} rows", rows)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.advisor", description=__doc__)
    parser.add_argument("--events", type=positive, default=10_000_000, help="rows (10000000)")
    parser.add_argument("--seconds", type=positive, default=8, help="of each mix on each (8)")
    arguments, report = parser.parse_args(), Report()
    with tempfile.TemporaryDirectory() as folder:
        run(events_table.table(arguments.events), arguments.seconds, Path(folder), report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
