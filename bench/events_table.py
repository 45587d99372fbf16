"""The events table of the scan and serving benchmarks, in each engine's layouts."""

import json
import math
from pathlib import Path
from string import Template

from bench import events_data, workload
from bench.tables import ClickHouseLayout, DuckDbLayout, GamayLayout, Table
from tests.harness.gamay import Json
from tests.harness.tables import offline_config, time_field

NAME = "events"
PARTITIONS = 4
TAIL_RANK_MIN = 128

_GENERATOR_SQL = Path(__file__).with_name("events.sql").read_text()
_ROLLUP_KEYS = ["country", "browser", "locale", "ts_day"]
_ROLLUP_SUMS = ["impressions", "clicks", "cost_micros"]
_ORDER = "ORDER BY (tenant_id, ts)"

SCHEMA: Json = {
    "schemaName": NAME,
    "dimensionFieldSpecs": events_data.fields(events_data.DIMENSIONS),
    "metricFieldSpecs": events_data.fields(events_data.METRICS),
    "dateTimeFieldSpecs": [time_field("ts")],
}


def gamay_config(*, indexed: bool) -> Json:
    by_tenant = {"tenant_id": {"functionName": "Modulo", "numPartitions": PARTITIONS}}
    config = offline_config(
        NAME,
        sortedColumn=["tenant_id"],
        noDictionaryColumns=["event_id", "message", "attrs", *events_data.METRICS],
        segmentPartitionConfig={"columnPartitionMap": by_tenant},
    )
    config["segmentsConfig"]["timeColumnName"] = "ts"
    config["routing"] = {"segmentPrunerTypes": ["partition", "time"]}
    if indexed:
        sums = [f"SUM__{name}" for name in _ROLLUP_SUMS]
        config["tableIndexConfig"] |= {
            "rangeIndexColumns": ["ts"],
            "invertedIndexColumns": ["country", "browser", "event_type"],
            "jsonIndexColumns": ["attrs"],
            "starTreeIndexConfigs": [
                {"dimensionsSplitOrder": _ROLLUP_KEYS, "functionColumnPairs": sums}
            ],
        }
        text = {"name": "message", "encodingType": "RAW", "indexTypes": ["TEXT"]}
        config["fieldConfigList"] = [text]
    return config


def clickhouse_table(*, projection: bool, searchable: bool = False) -> str:
    """`searchable` gives it a text index on `message`, and the JSON type for `attrs`."""
    kinds = {"INT": "Int32", "LONG": "Int64", "DOUBLE": "Float64"}
    columns = {
        name: kinds.get(kind, "LowCardinality(String)")
        for name, kind in (events_data.DIMENSIONS | events_data.METRICS | {"ts": "LONG"}).items()
    }
    columns |= {"url": "String", "message": "String", "attrs": "JSON" if searchable else "String"}
    parts = [f"{name} {kind}" for name, kind in columns.items()]
    if projection:
        keys, sums = ", ".join(_ROLLUP_KEYS), ", ".join(f"sum({name})" for name in _ROLLUP_SUMS)
        parts.append(f"PROJECTION rollup (SELECT {keys}, {sums} GROUP BY {keys})")
    if searchable:
        parts.append("INDEX words message TYPE text(tokenizer = 'splitByNonAlpha')")
    engine = f"ENGINE = MergeTree {_ORDER} SETTINGS index_granularity = 2048"
    return f"CREATE TABLE {NAME} ({', '.join(parts)}) {engine}"


def _duckdb_layout(name: str, row_group_size: int) -> DuckDbLayout:
    keys = ", ".join(_ROLLUP_KEYS)
    sums = ", ".join(f"sum({name})::BIGINT AS {name}" for name in _ROLLUP_SUMS)
    return DuckDbLayout(
        name=name,
        statements=[
            f"CREATE TABLE {NAME} AS FROM files ORDER BY tenant_id, ts",
            f"CREATE TABLE sums AS SELECT {keys}, {sums} FROM {NAME} GROUP BY ALL ORDER BY {keys}",
        ],
        replacements={f"FROM {NAME} WHERE country = ": "FROM sums WHERE country = "},
        row_group_size=row_group_size,
    )


_LAYOUTS = [
    GamayLayout(name="Gamay", schema=SCHEMA, config=gamay_config(indexed=True)),
    GamayLayout(name="Gamay-bare", schema=SCHEMA, config=gamay_config(indexed=False)),
    _duckdb_layout("DuckDB", 122_880),
    _duckdb_layout("DuckDB-fine", 16_384),
    ClickHouseLayout(name="ClickHouse", create=clickhouse_table(projection=True)),
    ClickHouseLayout(
        name="ClickHouse-JSON",
        create=clickhouse_table(projection=True, searchable=True),
        replacements={
            "JSONExtractString(attrs, 'plan')": "attrs.plan.:String",
            "JSONExtractString(attrs, 'app', 'version')": "attrs.app.version.:String",
            "message LIKE '%${term}%'": "hasToken(message, '${term}')",
        },
    ),
]


def periods_for(row_count: int) -> int:
    return math.ceil(row_count / PARTITIONS / workload.ROWS_PER_FILE)


def table(row_count: int, periods: int | None = None) -> Table:
    """Each file has one partition of the tenants for one stretch of time, in order of arrival."""
    periods = periods or periods_for(row_count)
    folder = workload.generated_folder(
        f"events-{row_count}-by-{PARTITIONS}x{periods}",
        _GENERATOR_SQL,
        lambda scratch: _generate(row_count, periods, scratch),
    )
    queries = Path(__file__).with_name("events_queries.sql")
    return Table(NAME, folder / "files", row_count, queries, _LAYOUTS)


def requests(events: Table, templates: dict[str, str], mix: str) -> list[str]:
    """The `weighted` mix asks about tenants by their traffic. The `tail` omits the largest."""
    parameters = json.loads((events.parquet.parent / "parameters.json").read_text())
    texts = [Template(sql) for sql in templates.values()]
    return [
        texts[i % len(texts)].safe_substitute(row)
        for i, row in enumerate(parameters)
        if mix == "weighted" or row["tenant_rank"] >= TAIL_RANK_MIN
    ]


def _generate(row_count: int, periods: int, scratch: Path) -> Path:
    output = scratch / "output"
    (output / "files").mkdir(parents=True)
    with workload.connect(scratch / "scratch.duckdb") as database:
        database.execute(f"SET VARIABLE n_rows = {row_count}; {_GENERATOR_SQL}")
        for period in range(periods):
            first, end = row_count * period // periods, row_count * (period + 1) // periods
            database.execute(
                "CREATE OR REPLACE TEMP TABLE period AS "
                f"FROM events_gen WHERE event_id >= {first} AND event_id < {end}"
            )
            for partition in range(PARTITIONS):
                rows = database.sql(f"FROM period WHERE tenant_id % {PARTITIONS} = {partition}")
                rows.write_parquet(str(output / f"files/{NAME}_{period:04}_{partition}.parquet"))
        result = database.execute("FROM event_params")
        names = [column[0] for column in result.description]
        parameters = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    (output / "parameters.json").write_text(json.dumps(parameters))
    return output
