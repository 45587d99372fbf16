"""What TPC-H and TPC-DS share: their texts, their tables in both engines, and checking a query."""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench import answers, workload
from bench.engines import DuckDbEngine, GamayEngine
from tests.harness import services
from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay, Json
from tests.harness.paths import ROOT
from tests.harness.tables import offline_config

_KIT_ENVIRONMENT = Path(__file__).with_name("tpc_environment.yml")
_GAMAY_TYPES = {"INTEGER": "INT", "BIGINT": "LONG", "VARCHAR": "STRING", "DATE": "DATE"}


@dataclass(frozen=True)
class Query:
    name: str
    ours: str
    theirs: str


@dataclass(frozen=True)
class Engines:
    gamay: GamayEngine
    duck: DuckDbEngine

    def check(self, query: Query, options: str = "") -> tuple[Json, str | None]:
        """Gamay's response, and what is wrong with it."""
        response = self.gamay.response(query.ours, options)
        if response["exceptions"]:
            return response, response["exceptions"][0]["message"]
        return response, answers.difference(response["resultTable"], self.duck, query.theirs)


def add_arguments(parser: argparse.ArgumentParser, scale: float) -> None:
    def numbers(text: str) -> list[int]:
        return [int(number) for number in text.split(",")]

    add = parser.add_argument
    add("--scale", type=float, default=scale, help=f"about 1 GB of text per unit ({scale:g})")
    add("--queries", type=numbers, metavar="1,6,...", help="only these")
    add("--servers", type=int, default=0, help="on a cluster of so many, and not a standalone")
    add("--data-dir", type=Path, help="keep a standalone's tables here, and reuse them if present")
    add("--options", default="", help="more query options, as in 'a=b;c=d'")


def from_kit(name: str, *arguments: str) -> Path:
    """The folder that tpc_kit.py writes."""

    def generate(scratch: Path) -> Path:
        python = [str(ROOT / "scripts/env"), "--file", str(_KIT_ENVIRONMENT), "python"]
        script = Path(__file__).with_name("tpc_kit.py")
        subprocess.run([*python, script, *arguments, scratch / "files"], check=True)
        return scratch / "files"

    return workload.generated_folder(name, _KIT_ENVIRONMENT.read_text(), generate)


def query_texts(suite: str, numbers: list[int] | None) -> dict[int, str]:
    """They are the TPC's, so they come from DuckDB's copy and are no part of this project."""
    files = from_kit(f"{suite}-queries", "queries", suite).iterdir()
    texts = {int(file.stem): file.read_text() for file in files}
    if unknown := set(numbers or ()) - set(texts):
        raise SystemExit(f"the queries run from 1 to {len(texts)}, so there is no {min(unknown)}")
    return {number: texts[number] for number in numbers or sorted(texts)}


@contextmanager
def loaded(parquet: Path, arguments: argparse.Namespace) -> Iterator[Engines]:
    """Both engines, each with a table for every folder in `parquet`."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kept = (arguments.data_dir or scratch).resolve() / parquet.name
        kept.mkdir(parents=True, exist_ok=True)
        connection = stack.enter_context(workload.connect(kept / "tables.duckdb"))
        # Where DuckDB's defaults differ from the standard dialect.
        connection.execute("SET integer_division = true")
        connection.execute("SET default_null_order = 'nulls_last_on_asc_first_on_desc'")
        client: Gamay | Cluster
        if arguments.servers:
            port = stack.enter_context(services.running("zookeeper", scratch)).port
            client = Cluster(scratch, port, controllers=1, servers=arguments.servers)
        else:
            client = Gamay(kept)
        stack.enter_context(client)
        options = f"dialect=standard;timeoutMs=100000;{arguments.options}"
        engines = Engines(GamayEngine(client, options), DuckDbEngine(connection))
        counts = {table.name: _load(engines, table) for table in sorted(parquet.iterdir())}
        for table, count in counts.items():
            client.wait_for_count(table, count)
        where = f"{arguments.servers} servers" if arguments.servers else "standalone"
        print(
            f"Scale {arguments.scale:g}: {sum(counts.values()):,} rows; {where}; "
            f"DuckDB {duckdb.__version__}; {os.process_cpu_count()} cores",
            flush=True,
        )
        yield engines


def _load(engines: Engines, files: Path) -> int:
    """With no index. Both engines keep the generator's order of rows."""
    table = files.name
    if not engines.duck.has(table):
        engines.duck.load(table, files)
    [[count]] = engines.duck.rows(f"SELECT count(*) FROM {table}")
    if not engines.gamay.has(table):
        fields = [_field(*column) for column in engines.duck.column_types(table).items()]
        schema = {"schemaName": table, "dimensionFieldSpecs": fields}
        engines.gamay.load(schema, offline_config(table), files, count)
    return int(count)


def _field(name: str, duckdb_type: str) -> Json:
    if decimal := re.fullmatch(r"DECIMAL\(\d+,(\d+)\)", duckdb_type):
        return {"name": name, "dataType": "DECIMAL", "scale": int(decimal[1])}
    return {"name": name, "dataType": _GAMAY_TYPES[duckdb_type]}
