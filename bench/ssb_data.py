"""The flat Star Schema Benchmark table: its Parquet files, and its layout in each engine."""

import subprocess
from pathlib import Path
from typing import Any

from bench import workload
from bench.tables import ClickHouseLayout, DuckDbLayout, GamayLayout, Table
from tests.harness.gamay import Json
from tests.harness.tables import offline_config

TABLE = "ssb_flat"
CONFIG = offline_config(
    TABLE,
    sortedColumn=["lo_orderdate"],
    invertedIndexColumns=[
        *(f"{side}_{level}" for side in "cs" for level in ("region", "nation", "city")),
        *("p_mfgr", "p_category", "p_brand"),
    ],
    rangeIndexColumns=["lo_discount", "lo_quantity"],
)

_FLATTEN_SQL = Path(__file__).with_name("ssb_flat.sql").read_text()
_TPCH_TABLES = ["lineitem", "orders", "customer", "supplier", "part", "nation", "region"]
_GAMAY_TYPES = {"INTEGER": "INT", "BIGINT": "LONG", "VARCHAR": "STRING"}
_METRICS = {"lo_extendedprice", "lo_ordtotalprice", "lo_revenue", "lo_supplycost"}


def schema(duckdb_types: dict[str, str]) -> Json:
    fields = [{"name": name, "dataType": _GAMAY_TYPES[kind]} for name, kind in duckdb_types.items()]
    return {
        "schemaName": TABLE,
        "dimensionFieldSpecs": [field for field in fields if field["name"] not in _METRICS],
        "metricFieldSpecs": [field for field in fields if field["name"] in _METRICS],
    }


def table(scale: int) -> Table:
    folder = parquet_folder(scale)
    with workload.connect(":memory:") as database:
        database.read_parquet(f"{folder}/*.parquet").create_view(TABLE)
        types = {row[0]: row[1] for row in database.execute(f"DESCRIBE {TABLE}").fetchall()}
        [(row_count,)] = database.execute(f"SELECT count(*) FROM {TABLE}").fetchall()
        columns = ", ".join(
            f"{name} {_clickhouse_type(database, name, kind)}" for name, kind in types.items()
        )
    order = "d_year, d_yearmonthnum, d_weeknuminyear, lo_orderdate"
    bare = offline_config(TABLE, sortedColumn=["lo_orderdate"])
    layouts = [
        GamayLayout(name="Gamay", schema=schema(types), config=CONFIG),
        GamayLayout(name="Gamay-bare", schema=schema(types), config=bare),
        # The files are sorted already, and DuckDB keeps their order.
        DuckDbLayout(name="DuckDB", statements=[f"CREATE TABLE {TABLE} AS FROM files"]),
        ClickHouseLayout(
            name="ClickHouse",
            create=f"CREATE TABLE {TABLE} ({columns}) ENGINE = MergeTree ORDER BY ({order})",
        ),
    ]
    queries = Path(__file__).with_name("ssb_flat_queries.sql")
    return Table(TABLE, folder, row_count, queries, layouts)


def _clickhouse_type(database: Any, column: str, duckdb_type: str) -> str:
    """The narrowest, which is the quickest to scan."""
    if duckdb_type == "VARCHAR":
        sample = f"(SELECT {column} FROM {TABLE} LIMIT 100000)"
        [(count,)] = database.execute(f"SELECT count(DISTINCT {column}) FROM {sample}").fetchall()
        return "LowCardinality(String)" if count <= 10_000 else "String"
    [(most,)] = database.execute(f"SELECT max({column}) FROM {TABLE}").fetchall()
    return next(f"UInt{bits}" for bits in (8, 16, 32, 64) if most < 2**bits)


def parquet_folder(scale: int) -> Path:
    """The folder of the table's files. Their names and their rows are in order-date order."""
    return workload.generated_folder(
        f"ssb-{scale}", _FLATTEN_SQL, lambda scratch: _generate(scale, scratch)
    )


def _generate(scale: int, scratch: Path) -> Path:
    options = [f"--scale-factor={scale}", f"--tables={','.join(_TPCH_TABLES)}", "--quiet"]
    subprocess.run(["tpchgen-cli", "parquet", *options], cwd=scratch, check=True)
    with workload.connect(scratch / "scratch.duckdb") as database:
        for name in _TPCH_TABLES:
            database.read_parquet(str(scratch / f"{name}.parquet")).create_view(name)
        database.execute(_FLATTEN_SQL).fetchall()
        return workload.write_parquet_files(database, TABLE, scratch / "flat")
