"""Sends many queries to an engine: as fast as it answers, or at a fixed rate."""

import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from bench.clickhouse import ClickHouseEngine
from bench.engines import DuckDbEngine, Engine, GamayEngine
from tests.harness.paths import BINARY

# At a fixed rate, a request must not wait for a connection while the engine could take it.
_OPEN_LOOP_CONNECTIONS_PER_CORE = 4


@dataclass(frozen=True)
class Throughput:
    requests: int
    seconds: float
    cpu_seconds: float  # The engine's.

    def __add__(self, other: "Throughput") -> "Throughput":
        return Throughput(
            self.requests + other.requests,
            self.seconds + other.seconds,
            self.cpu_seconds + other.cpu_seconds,
        )

    @property
    def per_second(self) -> float:
        return self.requests / self.seconds

    @property
    def per_cpu_second(self) -> float:
        return self.requests / self.cpu_seconds


@dataclass(frozen=True)
class Load(Throughput):
    p50_ms: float
    p99_ms: float


def drive(
    engine: Engine, queries: Sequence[str], seconds: float, rate: float | None = None
) -> Load:
    """At a `rate`, a request's latency counts from when it was due, not from when it was sent."""
    connections = (os.process_cpu_count() or 1) * (_OPEN_LOOP_CONNECTIONS_PER_CORE if rate else 1)
    if isinstance(engine, GamayEngine):
        return _drive_over_http(engine, queries, connections, seconds, rate)
    assert isinstance(engine, DuckDbEngine | ClickHouseEngine)
    clients = [engine.single_threaded() for _ in range(connections)]
    return _drive_in_process(clients, queries, seconds, rate)


def _drive_over_http(
    gamay: GamayEngine, queries: Sequence[str], connections: int, seconds: float, rate: float | None
) -> Load:
    with tempfile.NamedTemporaryFile("w") as bodies:
        bodies.writelines(json.dumps(gamay.request(sql)) + "\n" for sql in queries)
        bodies.flush()
        flags: dict[str, object] = {
            "port": gamay.port,
            "bodies": bodies.name,
            "connections": connections,
        }
        flags |= {"seconds": seconds} | ({"rate": rate} if rate else {})
        command = [Path(BINARY).with_name("gamay_load_generator")]
        cpu_before = gamay.cpu_seconds()
        output = subprocess.check_output([*command, *(f"--{k}={v}" for k, v in flags.items())])
        cpu_seconds = gamay.cpu_seconds() - cpu_before
    found = json.loads(output)
    return Load(found["requests"], found["seconds"], cpu_seconds, found["p50_ms"], found["p99_ms"])


def _drive_in_process(
    clients: Sequence[Engine], queries: Sequence[str], seconds: float, rate: float | None
) -> Load:
    """Both peers release Python's lock while a query runs."""
    numbers = count()
    start, cpu_before = time.perf_counter(), clients[0].cpu_seconds()

    def serve(client: Engine) -> list[float]:
        latencies: list[float] = []
        while True:
            number, now = next(numbers), time.perf_counter()
            due = start + number / rate if rate else now
            if due - start >= seconds:
                return latencies
            if due > now:
                time.sleep(due - now)
            client.rows(queries[number % len(queries)])
            latencies.append(1000 * (time.perf_counter() - due))

    with ThreadPoolExecutor(len(clients)) as pool:
        latencies = [each for own in pool.map(serve, clients) for each in own]
    taken, cpu_seconds = time.perf_counter() - start, clients[0].cpu_seconds() - cpu_before
    percentiles = statistics.quantiles(latencies, n=100, method="inclusive")
    return Load(len(latencies), taken, cpu_seconds, percentiles[49], percentiles[98])
