"""Times TPC-H on Iceberg tables in MinIO, and counts the segments that clustering skips."""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

from bench import timing, tpc, tpch_data, workload
from bench.engines import DuckDbEngine, Engine, GamayEngine
from bench.report import Report, Target
from bench.tpc import Engines, Query
from tests.harness import services
from tests.harness.gamay import Gamay
from tests.harness.s3 import ACCESS_KEY, SECRET_KEY, Bucket
from tests.harness.tables import offline_config

BUCKET = "lake"
OPTIONS = "dialect=standard;timeoutMs=100000"
SLOWDOWN_MAX = 1.5
WARM_UP_PASSES = 4  # A column that is read by page is cached whole by the third.
WARM_UP_SECONDS = 5  # For the planner's statistics to settle.

CLUSTERED_ROWS = 1_150_000
ROWS_PER_SEGMENT = 1000
SEGMENTS_MIN = 1000
PROBES = 50
SKIPPED_MIN = 0.8

type Times = dict[str, float]  # Milliseconds, by the query's name.


def parse_arguments() -> argparse.Namespace:
    def numbers(text: str) -> list[int]:
        return [int(number) for number in text.split(",")]

    parser = argparse.ArgumentParser(prog="make bench-lake ARGS=", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", choices=["tpch", "clustering"], help="by default, both")
    add("--scale", type=float, default=1, help="of TPC-H (1)")
    add("--queries", type=numbers, metavar="1,6,...", help="only these")
    add("--runs", type=timing.positive, default=5, help="timed runs, where a median is taken (5)")
    add("--data-dir", type=Path, help="keep the native tables here, and reuse them if present")
    parser.set_defaults(servers=0, options="")
    return parser.parse_args()


@contextmanager
def empty_bucket(folder: Path) -> Iterator[Bucket]:
    with services.running("s3", folder) as minio, closing(Bucket(minio.port, BUCKET)) as bucket:
        yield bucket


def iceberg_folder(parquet: Path) -> Path:
    """A copy of the bucket in which pyiceberg, with its defaults, wrote each table of `parquet`."""

    def generate(scratch: Path) -> Path:
        with empty_bucket(scratch) as bucket:
            access = {"endpoint": bucket.endpoint, "region": "us-east-1"}
            keys = {"access-key-id": ACCESS_KEY, "secret-access-key": SECRET_KEY}
            settings = {f"s3.{key}": value for key, value in (access | keys).items()}
            catalog = SqlCatalog("bench", uri=f"sqlite:///{scratch}/catalog.db", **settings)
            catalog.create_namespace("tpch")
            for files in sorted(parquet.iterdir()):
                rows = pq.read_table(files)
                location = f"{bucket.uri}/{files.name}"
                table = catalog.create_table(("tpch", files.name), rows.schema, location)
                table.append(rows)
                uris = table.inspect.metadata_log_entries()["file"].to_pylist()
                uris.append(table.current_snapshot().manifest_list)
                uris += table.inspect.manifests()["path"].to_pylist()
                uris += [task.file.file_path for task in table.scan().plan_files()]
                for uri in uris:
                    copy = scratch / "copy" / uri.removeprefix(f"{bucket.uri}/")
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    with table.io.new_input(uri).open() as content:
                        copy.write_bytes(content.read())
        return scratch / "copy"

    return workload.generated_folder("tpch-iceberg", f"{parquet.name} pyiceberg 0.12", generate)


@contextmanager
def lake_tables(iceberg: Path) -> Iterator[Gamay]:
    """A standalone with an external table for each of the folder's, which a MinIO serves."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bucket = stack.enter_context(empty_bucket(scratch))
        for file in filter(Path.is_file, iceberg.rglob("*")):
            bucket.put(str(file.relative_to(iceberg)), file.read_bytes())
        gamay = stack.enter_context(Gamay(scratch / "gamay"))
        for table in iceberg.iterdir():
            gamay.rows(
                f"""CREATE EXTERNAL TABLE {table.name} USING iceberg
                    LOCATION '{bucket.uri}/{table.name}' WITH (endpoint = '{bucket.endpoint}',
                    accessKey = '{ACCESS_KEY}', secretKey = '{SECRET_KEY}')""",
                OPTIONS,
            )
        yield gamay


def restarted_cold(gamay: Gamay) -> GamayEngine:
    gamay.stop()
    if (cache := gamay.data_dir / "chunk-cache").exists():
        shutil.rmtree(cache)
    gamay.start()
    # As DuckDB's views are made: this waits for the tables' metadata, and opens no data file.
    for name, _ in gamay.rows("SHOW TABLES"):
        gamay.rows(f"DESCRIBE {name}")
    return GamayEngine(gamay, OPTIONS)


def time_once(engine: Engine, sql: str) -> float:
    start = time.perf_counter()
    engine.rows(sql)
    return 1000 * (time.perf_counter() - start)


def time_pass(gamay: GamayEngine, queries: list[Query]) -> Times:
    return {query.name: time_once(gamay, query.ours) for query in queries}


def time_warm(gamay: GamayEngine, queries: list[Query], runs: int) -> Times:
    for _ in range(WARM_UP_PASSES):
        time_pass(gamay, queries)
        time.sleep(WARM_UP_SECONDS / WARM_UP_PASSES)
    passes = [time_pass(gamay, queries) for _ in range(1 + runs)][1:]
    return {name: statistics.median(each[name] for each in passes) for name in passes[0]}


def time_duckdb(iceberg: Path, sql: str) -> float:
    """On a new connection, whose opening is not timed."""
    with workload.connect(":memory:") as connection:
        connection.execute("SET integer_division = true")
        for table in iceberg.iterdir():
            connection.read_parquet(f"{table}/data/*.parquet").create_view(table.name)
        return time_once(DuckDbEngine(connection), sql)


def report_times(times: Mapping[str, Times], report: Report) -> None:
    totals = {title: sum(own.values()) for title, own in times.items()}
    means = {title: statistics.geometric_mean(own.values()) for title, own in times.items()}
    lines = {name: {title: own[name] for title, own in times.items()} for name in times["DuckDB"]}
    lines |= {"Total": totals, "Geometric mean": means}
    body = ([name, *(f"{ms:,.1f}" for ms in own.values())] for name, own in lines.items())
    report.add_table("TPC-H on Iceberg", [["ms", *times], *body])
    print(
        "\nDuckDB lacks its httpfs, so it reads local copies of the same Parquet files, on a new"
        "\nconnection for each query. Gamay reads them from MinIO. It is restarted without its"
        "\nchunk cache once for the cold run, and before every query for the next column."
        "\nNeither's time includes starting up, or reading the tables' schemas."
    )
    ratios = [["Ratio", "Of totals", "Of geometric means"]]
    for ours, base in [("Cold run", "DuckDB"), ("Each query cold", "DuckDB"), ("Cached", "Native")]:
        name, ratio = f"{ours} / {base}", totals[ours] / totals[base]
        ratios.append([name, f"{ratio:.2f}x", f"{means[ours] / means[base]:.2f}x"])
        report.add_target(Target(name, ratio, must=SLOWDOWN_MAX, is_ceiling=True))
    report.add_table("Time taken, beside the baseline's", ratios)


def run_tpch(arguments: argparse.Namespace, report: Report) -> None:
    parquet = tpch_data.parquet_folder(arguments.scale)
    iceberg = iceberg_folder(parquet)
    queries, runs = tpch_data.queries(arguments.scale, arguments.queries), arguments.runs
    with tpc.loaded(parquet, arguments) as native, lake_tables(iceberg) as gamay:
        lake = Engines(GamayEngine(gamay, OPTIONS), native.duck)
        faults = {query.name: fault for query in queries if (fault := lake.check(query)[1])}
        report.add_faults(f"{name}: {fault}" for name, fault in faults.items())
        sound = [query for query in queries if query.name not in faults]
        print(f"{len(sound)} of {len(queries)} answers from the lake agree with DuckDB", flush=True)
        if not sound:
            return
        times = {
            "DuckDB": {
                query.name: statistics.median(
                    time_duckdb(iceberg, query.theirs) for _ in range(runs)
                )
                for query in sound
            },
            "Cold run": time_pass(restarted_cold(gamay), sound),
            "Each query cold": {q.name: time_once(restarted_cold(gamay), q.ours) for q in sound},
            "Cached": time_warm(GamayEngine(gamay, OPTIONS), sound, runs),
            "Native": time_warm(native.gamay, sound, runs),
        }
    report_times(times, report)


def skipped_share(gamay: GamayEngine, table: str, condition: str) -> float:
    response = gamay.response(f"SELECT COUNT(*) FROM {table} WHERE {condition}")
    if response["exceptions"] or response["resultTable"]["rows"] == [[0]]:
        raise RuntimeError(f"{table} lost the rows with {condition}: {response['exceptions']}")
    pruned: int = response["numSegmentsPrunedByBroker"]
    queried: int = response["numSegmentsQueried"]
    return pruned / (pruned + queried)


def run_clustering(report: Report) -> None:
    random = Random(1)
    columns: dict[str, list[object]] = {
        "a": [random.randrange(10**6) for _ in range(CLUSTERED_ROWS)],
        "b": [f"{random.getrandbits(20):05x}" for _ in range(CLUSTERED_ROWS)],
        "c": [round(random.gauss(0, 1000), 2) for _ in range(CLUSTERED_ROWS)],
    }
    types = {"a": "LONG", "b": "STRING", "c": "DOUBLE"}
    fields = [{"name": name, "dataType": kind} for name, kind in types.items()]
    probes = {name: random.sample(values, PROBES) for name, values in columns.items()}
    lines = [["Layout and column", "Segments", "Mean", "Worst"]]
    with tempfile.TemporaryDirectory() as scratch, Gamay(Path(scratch) / "gamay") as process:
        (files := Path(scratch) / "files").mkdir()
        pq.write_table(pa.table(columns), files / "rows.parquet")
        gamay = GamayEngine(process, OPTIONS)
        for layout in ("ZORDER", "HILBERT"):
            table = layout.lower()
            clustering = {"layout": layout, "columns": [*types], "rowsPerSegment": ROWS_PER_SEGMENT}
            config = offline_config(table) | {"clustering": clustering}
            schema = {"schemaName": table, "dimensionFieldSpecs": fields}
            gamay.load(schema, config, files, CLUSTERED_ROWS)
            process.rows(f"REFRESH TABLE {table}")
            count, _ = process.segment_counts(table)
            if count < SEGMENTS_MIN:
                report.add_faults([f"{layout} left {count} segments, not {SEGMENTS_MIN} or more"])
            for name, values in probes.items():
                shares = [skipped_share(gamay, table, f"{name} = {value!r}") for value in values]
                label, mean = f"{layout}, {name} {types[name]}", statistics.mean(shares)
                lines.append([label, f"{count:,}", f"{mean:.1%}", f"{min(shares):.1%}"])
                if mean < SKIPPED_MIN:
                    report.add_faults([f"{label} skips {mean:.1%}, not {SKIPPED_MIN:.0%} or more"])
    report.add_table(f"Segments skipped by an equality filter, over {PROBES} values", lines)


def main() -> int:
    arguments, report = parse_arguments(), Report()
    if "tpch" in arguments.parts or not arguments.parts:
        run_tpch(arguments, report)
    if "clustering" in arguments.parts or not arguments.parts:
        run_clustering(report)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
