"""The ways in which the tables of SQL test files are stored. None may change an answer."""

from dataclasses import dataclass
from itertools import batched
from typing import Literal

from tests.harness.gamay import Client, Json
from tests.harness.sql_file import Column, Table
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field
from tests.harness.waiting import wait_for

# A real-time table must have a time column, so the harness adds one and hides it from results.
HIDDEN_COLUMN = "zz_harness_time"
_HIDDEN_VALUE = 1_700_000_000_000
_TIMESTAMP_INDEX = {"granularities": ["HOUR", "DAY", "WEEK", "MONTH", "YEAR"]}


@dataclass(frozen=True)
class Layout:
    segments: Literal["consuming", "sealed", "mixed"]
    indexes: Literal["plain", "indexed", "raw"]
    serialize_rpc: bool = False

    def __str__(self) -> str:
        return f"{self.segments}-{self.indexes}" + ("-rpc" if self.serialize_rpc else "")

    @property
    def server_flags(self) -> list[str]:
        return ["--serialize-rpc"] if self.serialize_rpc else []

    @property
    def has_star_trees(self) -> bool:
        return self.indexes != "plain" and self.segments != "consuming"

    def load(self, gamay: Client, table: Table) -> None:
        """Creates and fills `table`. Its rows may become visible later; see wait_until_loaded."""
        schema, index_config = _schema(table), self._index_config(table)
        fields: Json = {"fieldConfigList": self._field_configs(table)}
        segment_rows = self._segment_rows(table)
        if table.key:
            schema["primaryKeyColumns"] = table.key
            fields["isDimTable"] = True
        if self._segments_of(table) == "sealed":
            gamay.create_table(schema, offline_config(table.name, **index_config) | fields)
            for records in batched(table.records, segment_rows, strict=False):
                gamay.add_segment(table.name, records)
            return
        schema["dateTimeFieldSpecs"] = [time_field(HIDDEN_COLUMN)]
        stream = local_stream(segment_rows=segment_rows)
        config = realtime_config(table.name, HIDDEN_COLUMN, stream, **index_config)
        gamay.create_table(schema, config | fields)
        if table.records:
            gamay.append(table.name, (r | {HIDDEN_COLUMN: _HIDDEN_VALUE} for r in table.records))

    def wait_until_loaded(self, gamay: Client, table: Table) -> None:
        """Waits for every row, and for the rows to lie in the segments that the layout names."""
        gamay.wait_for_count(table.name, len(table.records))
        full, rest = divmod(len(table.records), self._segment_rows(table))
        sealed = full + (1 if rest and self._segments_of(table) == "sealed" else 0)
        wait_for(
            f"{sealed} sealed segments of {table.name}",
            lambda: gamay.segment_counts(table.name)[0],
            lambda count: count == sealed,
        )

    def _segments_of(self, table: Table) -> Literal["consuming", "sealed", "mixed"]:
        return "sealed" if table.key else self.segments  # A dimension table has no stream.

    def _segment_rows(self, table: Table) -> int:
        rows = len(table.records)
        match self._segments_of(table):
            case "consuming":
                return rows + 1
            case "sealed":
                return max(1, (rows + 1) // 2)
            case "mixed":  # About two sealed segments, and always some rows still consuming.
                return next(
                    n for n in range(max(2, rows * 2 // 5), rows + 3) if rows % n or not rows
                )

    def _index_config(self, table: Table) -> Json:
        config: Json = {"nullHandlingEnabled": table.null_handling}
        names = [column.name for column in table.columns]
        if self.indexes != "plain":
            config["starTreeIndexConfigs"] = table.star_trees
        if self.indexes == "raw":
            config["noDictionaryColumns"] = names
        if self.indexes == "indexed":
            sortable = [column.name for column in table.columns if not column.multi_value]
            config["sortedColumn"] = [table.sorted_column] if table.sorted_column else sortable[:1]
            config["invertedIndexColumns"] = names
            config["rangeIndexColumns"] = names
            config["bloomFilterColumns"] = [
                column.name for column in table.columns if column.data_type != "BOOLEAN"
            ]
            texts = [column for column in table.columns if column.data_type in ("STRING", "JSON")]
            config["multiColumnTextIndexConfig"] = {"columns": [column.name for column in texts]}
            config["jsonIndexColumns"] = [column.name for column in texts if not column.multi_value]
        return config

    def _field_configs(self, table: Table) -> list[Json]:
        if self.indexes != "indexed":
            return []
        fields: list[Json] = []
        for column in table.columns:
            if column.data_type == "STRING":
                fields.append({"name": column.name, "indexTypes": ["FST"]})
            if column.data_type == "BYTES" and not column.multi_value:
                fields.append({"name": column.name, "indexTypes": ["H3"]})
            if column.data_type in ("TIMESTAMP", "LONG") and not column.multi_value:
                fields.append({"name": column.name, "timestampConfig": _TIMESTAMP_INDEX})
        return list({field["name"]: field for field in fields + table.field_configs}.values())


LAYOUTS = [
    Layout("consuming", "plain"),
    Layout("consuming", "indexed"),
    Layout("sealed", "plain"),
    Layout("sealed", "indexed"),
    Layout("sealed", "raw", serialize_rpc=True),
    Layout("mixed", "plain"),
    Layout("mixed", "indexed", serialize_rpc=True),
]


def _schema(table: Table) -> Json:
    return {
        "schemaName": table.name,
        "enableColumnBasedNullHandling": table.column_null_handling,
        "dimensionFieldSpecs": [_field(column) for column in table.columns if not column.metric],
        "metricFieldSpecs": [_field(column) for column in table.columns if column.metric],
    }


def _field(column: Column) -> Json:
    spec: Json = {"name": column.name, "dataType": column.data_type}
    if column.multi_value:
        spec["singleValueField"] = False
    if column.not_null:
        spec["notNull"] = True
    if column.default is not None:
        spec["defaultNullValue"] = column.default
    return spec
