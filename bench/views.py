"""Measures queries over each subset of a star schema's dimensions, with one view and without it,
while events arrive. See docs/materialized-views.md."""

import argparse
import itertools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from bench import streaming, workload
from bench.report import Report, Target
from bench.streaming import Events, Rig
from bench.timing import positive
from tests.harness import services
from tests.harness.gamay import Gamay, QueryError
from tests.harness.tables import kafka_stream, realtime_config, time_field

# Each one's join, and what queries group by.
DIMENSIONS = {
    "customers": ("sales.customer = customers.id", "segment"),
    "products": ("sales.product = products.id", "category"),
    "days": ("sales.sale_day = days.id", "month_number"),
    "stores": ("sales.store = stores.id", "store_size"),
    "cities": ("stores.city_id = cities.id", "region"),
}
COLUMNS = ["customer", "product", "sale_day", "store", "units", "cents"]
MEASURES = "COUNT(*) AS sales, SUM(units * cents) AS revenue, AVG(units) AS units"
SEGMENT_ROWS = 100_000
EVENTS_PER_SECOND = 10_000
WITH_VIEWS = "dialect=standard;timeoutMs=600000"
WITHOUT_VIEWS = WITH_VIEWS + ";useMaterializedViews=false"

_GENERATOR_SQL = Path(__file__).with_name("star_schema.sql").read_text()


def subsets() -> Iterator[Sequence[str]]:
    for size in range(len(DIMENSIONS) + 1):
        yield from itertools.combinations(DIMENSIONS, size)


def query_over(subset: Sequence[str]) -> str:
    joined = [
        name for name in DIMENSIONS if name in subset or (name == "stores" and "cities" in subset)
    ]
    keys = ", ".join(DIMENSIONS[name][1] for name in subset)
    joins = "".join(f" JOIN {name} ON {DIMENSIONS[name][0]}" for name in joined)
    if not subset:
        return f"SELECT {MEASURES} FROM sales"
    return f"SELECT {keys}, {MEASURES} FROM sales{joins} GROUP BY {keys}"


def top_of(subset: Sequence[str]) -> str:
    return f"{query_over(subset)} ORDER BY revenue DESC, sales DESC LIMIT 20"


def generate(row_count: int, scratch: Path) -> Path:
    output = scratch / "output"
    output.mkdir()
    with workload.connect(":memory:") as database:
        database.execute(f"SET VARIABLE n_rows = {row_count}; {_GENERATOR_SQL}")
        for table in ("sales", *DIMENSIONS):
            database.execute(f"COPY {table} TO '{output / table}.json'")
        answers = [database.execute(top_of(subset)).fetchall() for subset in subsets()]
    (output / "answers.json").write_text(json.dumps(answers))
    return output


def create_tables(gamay: Gamay, folder: Path, stream: dict[str, str]) -> None:
    for table in DIMENSIONS:
        lines = (folder / f"{table}.json").read_bytes()
        first = json.loads(lines.partition(b"\n")[0])
        columns = [
            f"{name} {'STRING' if isinstance(value, str) else 'INT'}"
            for name, value in first.items()
        ]
        gamay.rows(f"CREATE TABLE {table} ({', '.join(columns)})")
        gamay.add_segment(table, list(map(json.loads, lines.splitlines())))
    schema = {
        "schemaName": "sales",
        "dimensionFieldSpecs": [{"name": name, "dataType": "INT"} for name in COLUMNS],
        "dateTimeFieldSpecs": [time_field("ts")],
    }
    gamay.create_table(schema, realtime_config("sales", "ts", stream))


def time_ms(gamay: Gamay, sql: str, options: str) -> float:
    start = time.perf_counter()
    response = gamay.query(sql, options)
    elapsed = time.perf_counter() - start
    if response["exceptions"] or ("viewsQueried" in response) != (options == WITH_VIEWS):
        raise QueryError(f"{sql}: {response.get('viewsQueried')}, {response['exceptions']}")
    return 1000 * elapsed


def measure(gamay: Gamay, seconds: float) -> dict[Sequence[str], tuple[float, float]]:
    """The medians without the view and with it. Each round asks each query both ways, so that all
    meet consuming segments of every size."""
    times: dict[Sequence[str], list[tuple[float, float]]] = {subset: [] for subset in subsets()}
    end = time.monotonic() + seconds
    for subset in itertools.cycle(times):
        if time.monotonic() > end:
            break
        sql = top_of(subset)
        times[subset].append((time_ms(gamay, sql, WITHOUT_VIEWS), time_ms(gamay, sql, WITH_VIEWS)))
    return {
        subset: (statistics.median(x for x, _ in own), statistics.median(y for _, y in own))
        for subset, own in times.items()
    }


def wrong_answers(gamay: Gamay, folder: Path) -> Iterator[str]:
    for subset, expected in zip(
        subsets(), json.loads((folder / "answers.json").read_text()), strict=True
    ):
        found = gamay.rows(top_of(subset), WITH_VIEWS + ";waitForStream=true")
        if [[*row[:-1], round(row[-1], 9)] for row in found] != [
            [*row[:-1], round(row[-1], 9)] for row in expected
        ]:
            yield f"over {subset}, Gamay has {found}, and DuckDB {expected}"


def add_figures(
    report: Report, title: str, times: dict[Sequence[str], tuple[float, float]]
) -> None:
    rows = [["Dimensions", "Queries", "Without, ms", "With, ms", "Speed-up", "The least"]]
    for size in range(len(DIMENSIONS) + 1):
        own = [each for subset, each in times.items() if len(subset) == size]
        slow, quick = map(statistics.geometric_mean, zip(*own, strict=True))
        least = min(x / y for x, y in own)
        rows.append(
            [
                str(size),
                str(len(own)),
                f"{slow:.1f}",
                f"{quick:.2f}",
                f"{slow / quick:.0f}x",
                f"{least:.0f}x",
            ]
        )
    report.add_table(title, rows)
    mean = statistics.geometric_mean(x / y for x, y in times.values())
    report.add_target(Target("Roll-ups from one view, geometric mean", mean, must=50, goal=1000))
    worst = min(x / y for x, y in times.values())
    report.add_target(Target("Roll-ups from one view, worst query", worst, must=50))


def run(rig: Rig, folder: Path, first_count: int, report: Report) -> None:
    later = range(first_count, rig.events.count)
    with streaming.new_producer(rig) as feed, Gamay(rig.new_folder()) as gamay:
        create_tables(
            gamay,
            folder,
            kafka_stream(feed.topic.brokers, feed.topic.name, segment_rows=SEGMENT_ROWS),
        )
        feed.send(range(first_count))
        gamay.rows("SELECT COUNT(*) FROM sales", WITH_VIEWS + ";waitForStream=true")
        start = time.perf_counter()
        gamay.rows(f"CREATE MATERIALIZED VIEW rollup AS {query_over(list(DIMENSIONS))}", WITH_VIEWS)
        gamay.rows("REFRESH MATERIALIZED VIEW rollup")
        print(
            f"Built in {time.perf_counter() - start:.1f} s:", gamay.rows("SHOW MATERIALIZED VIEWS")
        )
        with feed.sending(later, EVENTS_PER_SECOND):
            times = measure(gamay, len(later) / EVENTS_PER_SECOND)
        add_figures(
            report, f"{first_count:,} sales, while {EVENTS_PER_SECOND:,} arrive a second", times
        )
        report.add_faults(wrong_answers(gamay, folder))


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.views", description=__doc__)
    parser.add_argument(
        "--sales", type=positive, default=100_000_000, help="at the start (100000000)"
    )
    parser.add_argument("--seconds", type=positive, default=180, help="of measuring (180)")
    arguments = parser.parse_args()
    count = arguments.sales + arguments.seconds * EVENTS_PER_SECOND
    recipe = _GENERATOR_SQL + "".join(map(top_of, subsets()))
    folder = workload.generated_folder(
        f"star-{count}", recipe, lambda scratch: generate(count, scratch)
    )
    report = Report()
    with (
        tempfile.TemporaryDirectory() as scratch,
        services.running("kafka", Path(scratch)) as kafka,
    ):
        run(
            Rig(Events(folder / "sales.json", count, []), kafka.port, Path(scratch)),
            folder,
            arguments.sales,
            report,
        )
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
