"""The events workload: its Parquet files, its schemas and its queries' parameters."""

import json
from dataclasses import dataclass
from pathlib import Path

from bench import workload
from tests.harness.gamay import Json
from tests.harness.tables import offline_config, time_field

_GENERATOR_SQL = "".join(
    Path(__file__).with_name(name).read_text() for name in ("events.sql", "events_extras.sql")
)
DIMENSIONS = {
    **dict.fromkeys(["event_id", "user_id"], "LONG"),
    **dict.fromkeys(["ts_day", "tenant_id", "campaign_id"], "INT"),
    **dict.fromkeys(["event_type", "country", "browser", "locale", "device"], "STRING"),
    **dict.fromkeys(["url", "message", "attrs"], "STRING"),
}
_EXTRA_DIMENSIONS = {"event_time": "TIMESTAMP", "location": "BYTES"}
METRICS = {
    **dict.fromkeys(["impressions", "clicks", "duration_ms"], "INT"),
    "cost_micros": "LONG",
    "revenue": "DOUBLE",
}


@dataclass(frozen=True)
class Events:
    """Files of a million events each, in order of arrival; and one of the errors' embeddings."""

    folder: Path
    event_count: int
    error_count: int
    parameters: list[Json]


def generate(event_count: int) -> Events:
    folder = workload.generated_folder(
        f"events-{event_count}", _GENERATOR_SQL, lambda scratch: _generate(event_count, scratch)
    )
    return Events(folder, event_count, **json.loads((folder / "facts.json").read_text()))


def events_schema(table: str) -> Json:
    return {
        "schemaName": table,
        "dimensionFieldSpecs": fields(DIMENSIONS | _EXTRA_DIMENSIONS),
        "metricFieldSpecs": fields(METRICS),
        "dateTimeFieldSpecs": [time_field("ts")],
    }


def events_config(table: str, **index_config: object) -> Json:
    raw = ["event_id", "message", "attrs", "location", *METRICS]
    location = {"columnName": "location", "transformFunction": "stPoint(longitude, latitude, 1)"}
    return offline_config(table, noDictionaryColumns=raw, **index_config) | {
        "segmentsConfig": {"replication": "1", "timeColumnName": "ts"},
        "ingestionConfig": {"transformConfigs": [location]},
    }


def errors_schema(table: str) -> Json:
    embedding = {"name": "embedding", "dataType": "FLOAT", "singleValueField": False}
    return {"schemaName": table, "dimensionFieldSpecs": [*fields({"event_id": "LONG"}), embedding]}


def fields(types: dict[str, str]) -> list[Json]:
    return [{"name": name, "dataType": kind} for name, kind in types.items()]


def _generate(event_count: int, scratch: Path) -> Path:
    output = scratch / "output"
    output.mkdir()
    with workload.connect(scratch / "scratch.duckdb") as database:
        database.execute(f"SET VARIABLE n_rows = {event_count}; {_GENERATOR_SQL}")
        for table in ("events", "errors"):
            workload.write_parquet_files(database, table, output / table)
        [(error_count,)] = database.execute("SELECT count(*) FROM errors").fetchall()
        result = database.execute("FROM params")
        names = [column[0] for column in result.description]
        parameters = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    facts = {"error_count": error_count, "parameters": parameters}
    (output / "facts.json").write_text(json.dumps(facts))
    return output
