"""Asks Gamay and DuckDB, and compares what they say."""

import math
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from threading import Timer
from typing import Any

import duckdb

from tests.differential.tables import to_float32
from tests.harness.gamay import Gamay, QueryError, json_lines
from tests.harness.sql_file import Table

type Rows = list[list[Any]]

_DUCKDB_SECONDS_MAX = 20
_FROM_GAMAY: dict[str, Callable[[Any], Any]] = {
    "FLOAT": lambda value: to_float32(float(value)),
    "DOUBLE": float,
    "BIG_DECIMAL": Decimal,
    "TIMESTAMP": datetime.fromisoformat,
    "BYTES": bytes.fromhex,
}
_INTO_DUCKDB = {
    "LONG": "{}::BIGINT",
    "BIG_DECIMAL": "{}::DECIMAL(38, 3)",
    "TIMESTAMP": "epoch_ms({}::BIGINT)",
    "BYTES": "unhex({})",
    "STRING": "{}",
    "JSON": "{}",
}


def ask_gamay(gamay: Gamay, sql: str, options: str) -> Rows:
    return read_rows(gamay.query(sql, options))


def read_rows(response: dict[str, Any]) -> Rows:
    if response["exceptions"]:
        raise QueryError(response["exceptions"])
    types = response["resultTable"]["dataSchema"]["columnDataTypes"]
    readers = [_FROM_GAMAY.get(each, lambda value: value) for each in types]
    return [
        [None if value is None else read(value) for read, value in zip(readers, row, strict=True)]
        for row in response["resultTable"]["rows"]
    ]


class DuckDb:
    def __init__(self, tables: list[Table], scratch_file: Path) -> None:
        self._tables, self._scratch_file = tables, scratch_file
        self._open()

    def _open(self) -> None:
        config = {"threads": 1, "autoinstall_known_extensions": False}
        self._connection = duckdb.connect(config=config)
        for table in self._tables:
            self._load(table, self._scratch_file)

    def _load(self, table: Table, scratch_file: Path) -> None:
        scratch_file.write_bytes(json_lines(table.records))
        types, values = {}, []
        for column in table.columns:
            cast = _INTO_DUCKDB.get(column.data_type, "{}::" + column.data_type)
            name = column.name
            types[name] = "VARCHAR[]" if column.multi_value else "VARCHAR"
            each_element = f"list_transform({name}, lambda e: {cast.format('e')})"
            values.append(f"{each_element if column.multi_value else cast.format(name)} AS {name}")
        rows = f"SELECT {', '.join(values)} FROM read_json(?, columns = {types})"
        self._connection.execute(f"CREATE TABLE {table.name} AS {rows}", [str(scratch_file)])

    def ask(self, sql: str) -> Rows:
        timer = Timer(_DUCKDB_SECONDS_MAX, self._connection.interrupt)
        timer.start()
        try:
            return [list(row) for row in self._connection.execute(sql).fetchall()]
        except duckdb.InternalException:
            self._open()  # It refuses every query after one of these.
            raise
        finally:
            timer.cancel()


def find_difference(expected: Rows, actual: Rows, is_ordered: bool) -> str | None:
    if len(expected) != len(actual):
        return f"{len(actual)} rows, not {len(expected)}"
    if not is_ordered:  # The first values of a row are exact, and tell it from the others.
        expected, actual = (sorted(rows, key=_sort_key) for rows in (expected, actual))
    for wanted, found in zip(expected, actual, strict=True):
        if wanted != found and not all(map(_is_same, wanted, found)):
            return f"the row {found}, not {wanted}"
    return None


def _sort_key(row: list[Any]) -> list[tuple[bool, Any]]:
    return [(value is None, 0 if value is None else value) for value in row]


def _is_same(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, float) and isinstance(found, float):
        is_close = math.isclose(wanted, found, rel_tol=1e-9)  # The order of summing differs.
        return is_close or (math.isnan(wanted) and math.isnan(found))
    return bool(wanted == found)
