"""A benchmark's table, and the layouts in which the engines hold it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from bench import workload
from bench.clickhouse import ClickHouseEngine
from bench.engines import DuckDbEngine, Engine, GamayEngine
from tests.harness.gamay import Gamay, Json


@dataclass(frozen=True)
class Table:
    name: str
    parquet: Path  # Gamay and Pinot make a segment of each file.
    row_count: int
    queries: Path
    layouts: Sequence["Layout"]  # The targets are for the first.


@dataclass(frozen=True, kw_only=True)
class Layout(ABC):
    """One engine's way to hold a table. It serves all of the table's queries."""

    engine: ClassVar[str]  # As a file of queries names it.
    name: str
    replacements: Mapping[str, str] = field(default_factory=dict)  # In every query.

    @abstractmethod
    def load(self, table: Table, folder: Path) -> int:
        """Returns the bytes that the table takes."""

    @abstractmethod
    def open(self, table: Table, folder: Path) -> AbstractContextManager[Engine]: ...

    def queries(self, table: Table, prefix: str) -> dict[str, str]:
        found = workload.read_queries(table.queries, self.engine)
        for old, new in self.replacements.items():
            found = {name: sql.replace(old, new) for name, sql in found.items()}
        return {name: sql for name, sql in found.items() if name.startswith(prefix)}


@dataclass(frozen=True, kw_only=True)
class GamayLayout(Layout):
    engine = "pinot"
    schema: Json
    config: Json

    def load(self, table: Table, folder: Path) -> int:
        with Gamay(folder) as process:
            gamay = GamayEngine(process)
            gamay.load(self.schema, self.config, table.parquet, table.row_count)
            return gamay.size_bytes(table.name)

    @contextmanager
    def open(self, table: Table, folder: Path) -> Iterator[Engine]:
        with Gamay(folder) as process:
            process.wait_for_count(table.name, table.row_count)
            # As on the peers, LIKE heeds case and a sum of integers is an integer.
            yield GamayEngine(process, "dialect=standard")


@dataclass(frozen=True, kw_only=True)
class DuckDbLayout(Layout):
    engine = "duckdb"
    statements: Sequence[str]  # They read the view `files`.
    row_group_size: int = 122_880

    def load(self, table: Table, folder: Path) -> int:
        with self._connect(folder) as duck:
            duck.connection.read_parquet(f"{table.parquet}/*.parquet").create_view("files")
            for statement in [*self.statements, "DROP VIEW files", "CHECKPOINT"]:
                duck.rows(statement)
        return (folder / "table.duckdb").stat().st_size

    def open(self, table: Table, folder: Path) -> AbstractContextManager[Engine]:
        return self._connect(folder)

    @contextmanager
    def _connect(self, folder: Path) -> Iterator[DuckDbEngine]:
        path = str(folder / "table.duckdb").replace("'", "''")
        with workload.connect(":memory:") as connection:
            options = f"ROW_GROUP_SIZE {self.row_group_size}, STORAGE_VERSION 'latest'"
            connection.execute(f"ATTACH '{path}' AS stored ({options}); USE stored")
            yield DuckDbEngine(connection)


@dataclass(frozen=True, kw_only=True)
class ClickHouseLayout(Layout):
    engine = "clickhouse"
    create: str

    def load(self, table: Table, folder: Path) -> int:
        with ClickHouseEngine(folder) as clickhouse:
            clickhouse.rows(self.create)
            clickhouse.load(table.name, table.parquet / "*.parquet", "Parquet")
            clickhouse.rows(f"OPTIMIZE TABLE {table.name} FINAL")
            return clickhouse.size_bytes(table.name)

    def open(self, table: Table, folder: Path) -> AbstractContextManager[Engine]:
        return ClickHouseEngine(folder, threads=os.process_cpu_count())
