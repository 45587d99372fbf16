"""ClickHouse, in this process, through chdb."""

import json
import os
import time
from pathlib import Path
from typing import Self

import chdb

from bench.engines import Rows

_SETTINGS = {
    "use_query_cache": 0,
    "use_query_condition_cache": 0,  # It remembers which granules passed a filter.
    "use_uncompressed_cache": 1,  # It holds data, as DuckDB's buffers do, and no result.
    "log_queries": 0,
    "output_format_json_quote_64bit_integers": 0,
}


class ClickHouseEngine:
    """One connection. A process may have several, but all to one folder."""

    def __init__(self, folder: Path, threads: int | None = None) -> None:
        self.pids = [os.getpid()]
        self._folder = folder
        self._connection = chdb.connect(str(folder / "clickhouse"))
        settings = _SETTINGS | ({"max_threads": threads} if threads else {})
        for name, value in settings.items():
            self.rows(f"SET {name} = {value}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def single_threaded(self) -> "ClickHouseEngine":
        return ClickHouseEngine(self._folder, threads=1)

    def load(self, table: str, files: Path, file_format: str) -> None:
        """`files` may hold a `*`. Columns are matched by name."""
        path = str(files).replace("\\", "\\\\").replace("'", "\\'")
        self.rows(f"INSERT INTO {table} FROM INFILE '{path}' FORMAT {file_format}")

    def size_bytes(self, table: str) -> int:
        parts = f"system.parts WHERE active AND table = '{table}'"
        return int(self.rows(f"SELECT sum(bytes_on_disk) FROM {parts}")[0][0])

    def rows(self, sql: str) -> Rows:
        lines = self._connection.query(sql, "JSONCompactEachRow").bytes().splitlines()
        rows: Rows = json.loads(b"[" + b",".join(lines) + b"]")
        return rows

    def cpu_seconds(self) -> float:
        return time.process_time()
