"""Runs every benchmark that has a speed target, and draws the chart."""

import argparse
import sys
from pathlib import Path

from bench import (
    chart,
    contest,
    freshness,
    growth,
    ingestion,
    live_serving,
    scans,
    serving,
    streaming,
    tpch,
)
from bench.report import Report

PARTS = ["events", "serving", "growth", "ssb", "tpch", "streams"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", choices=PARTS, help="only these")
    add("--data-dir", type=Path, help="keep the loaded tables here, and reuse them if present")
    add("--chart", type=Path, default=Path("build/speed.svg"), help="SVG or PNG (build/speed.svg)")
    add("--stream-events", default="6000000", help="for the stream benchmarks (6000000)")
    return parser.parse_args()


def run(part: str, arguments: argparse.Namespace, data: Path, report: Report) -> None:
    match part:
        case "events" | "ssb":
            scans.run(scans.parse_arguments([part]), data, report)
        case "serving":
            serving.run(serving.parse_arguments([]), data, report)
        case "growth":
            growth.run(growth.parse_arguments([]), data, report)
        case "tpch":
            tpch.run(
                tpch.parse_arguments(["--time", "--scale=5", "--runs=5", f"--data-dir={data}"]),
                report,
            )
        case "streams":
            with streaming.open_rig(
                streaming.parse_arguments(["--events", arguments.stream_events])
            ) as rig:
                for benchmark in (ingestion, freshness, live_serving):
                    benchmark.run(rig, report)


def main() -> int:
    arguments, report = parse_arguments(), Report()
    with contest.data_folder(arguments) as data:
        for part in arguments.parts or PARTS:
            run(part, arguments, data, report)
    if report.bars:
        chart.draw(report.bars, arguments.chart)
        print(f"\nThe chart is {arguments.chart}")
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
