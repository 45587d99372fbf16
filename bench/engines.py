"""Gamay and DuckDB, as a benchmark loads them, asks them and reads their clocks."""

import ctypes
import json
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from tests.harness.cluster import Cluster
from tests.harness.gamay import Gamay, Json, run_command

type Rows = Sequence[Sequence[Any]]


class Engine(Protocol):
    pids: list[int]

    def rows(self, sql: str) -> Rows: ...

    def cpu_seconds(self) -> float:
        """The CPU time that the engine's process has used so far."""


class DuckDbEngine:
    """Runs in this process, so it pays nothing for HTTP or JSON."""

    def __init__(self, connection: Any) -> None:
        self.pids = [os.getpid()]
        self.connection = connection

    def single_threaded(self) -> "DuckDbEngine":
        """Another connection, set up for many small queries. This one loses its threads too."""
        [[database]] = self.rows("SELECT current_database()")
        other = self.connection.cursor()
        other.execute(f'USE "{database}"; SET threads = 1; SET late_materialization_max_rows = 0')
        return DuckDbEngine(other)

    def load(self, table: str, parquet: Path) -> None:
        # The files are sorted already, and DuckDB keeps their order.
        files = [str(path) for path in sorted(parquet.iterdir())]
        self.connection.execute(f"CREATE TABLE {table} AS FROM read_parquet(?)", [files])
        self.connection.execute("CHECKPOINT")

    def has(self, table: str) -> bool:
        return (table,) in self.rows("SHOW TABLES")

    def column_types(self, table: str) -> dict[str, str]:
        return {name: kind for name, kind, *_ in self.rows(f"DESCRIBE {table}")}

    def rows(self, sql: str) -> Rows:
        rows: Rows = self.connection.execute(sql).fetchall()
        return rows

    def cpu_seconds(self) -> float:
        return time.process_time()


def _cpu_clock(pid: int) -> int:
    clock = ctypes.c_int()
    if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) != 0:
        raise OSError(f"no CPU clock for process {pid}")
    return clock.value


class GamayEngine:
    """Separate processes, asked over HTTP. A query's time includes parsing its JSON reply."""

    def __init__(self, gamay: Gamay | Cluster, options: str = "") -> None:
        self._gamay = gamay
        self._options = options
        self.pids = [node.pid for node in (gamay.nodes if isinstance(gamay, Cluster) else [gamay])]
        self.port = gamay.broker.port
        self._cpu_clocks = [_cpu_clock(pid) for pid in self.pids]

    def load(self, schema: Json, config: Json, parquet: Path, row_count: int) -> None:
        table = config["tableName"]
        self._gamay.create_table(schema, config)
        with tempfile.TemporaryDirectory() as scratch:
            spec = Path(scratch) / "job.yaml"
            spec.write_text(json.dumps(self._job_spec(table, parquet, Path(scratch) / "segments")))
            job = run_command("LaunchDataIngestionJob", "-jobSpecFile", spec)
        if job.returncode != 0:
            raise RuntimeError(f"the ingestion job failed:\n{job.stdout}")
        self._gamay.wait_for_count(table, row_count)

    def has(self, table: str) -> bool:
        return table in self._gamay.controller.call("GET", "/tables")["tables"]

    def size_bytes(self, table: str) -> int:
        size = self._gamay.controller.call("GET", f"/tables/{table}/size")
        return int(size["reportedSizeInBytes"])

    def rows(self, sql: str) -> Rows:
        return self._gamay.rows(sql, self._options)

    def request(self, sql: str) -> Json:
        return {"sql": sql, "queryOptions": self._options}

    def response(self, sql: str, more_options: str = "") -> Json:
        return self._gamay.query(sql, f"{self._options};{more_options}")

    def cpu_seconds(self) -> float:
        return sum(map(time.clock_gettime, self._cpu_clocks))

    def empty_request_cpu_seconds(self) -> float:
        """What HTTP and the kernel cost for a request that never reaches the engine, at best."""
        costs, requests = [], 100
        for _ in range(5):
            start = self.cpu_seconds()
            for _ in range(requests):
                self._gamay.broker.send("GET", "/health")
            costs.append((self.cpu_seconds() - start) / requests)
        return min(costs)

    def _job_spec(self, table: str, parquet: Path, output: Path) -> Json:
        return {
            "executionFrameworkSpec": {"name": "standalone"},
            "jobType": "SegmentCreationAndTarPush",
            "inputDirURI": str(parquet),
            "includeFileNamePattern": "glob:**/*.parquet",
            "outputDirURI": str(output),
            "recordReaderSpec": {"dataFormat": "parquet"},
            "tableSpec": {"tableName": table},
            "pinotClusterSpecs": [{"controllerURI": self._gamay.controller.url}],
        }
