"""Measures small queries beside heavy scans. See docs/workloads.md."""

import argparse
import json
import random
import re
import select
import socket
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.meters import cpu_seconds
from tests.harness.gamay import Gamay
from tests.harness.network import HOST
from tests.harness.tables import offline_config
from tests.harness.waiting import wait_for

RATIO_MAX = 5
SEGMENT_ROWS = 500_000
USERS = 50_000
ROUNDS = 3
OPTIONS = "timeoutMs=60000"
PLAIN = ";accelerate=false"

SCHEMA = {
    "schemaName": "events",
    "dimensionFieldSpecs": [{"name": n, "dataType": "INT"} for n in ("visitor", "page", "shop")],
    "metricFieldSpecs": [{"name": "amount", "dataType": "LONG"}],
}
# The first is large by its estimate. The second has a filter that an index might serve, so only
# its work gives it away.
HEAVY = (
    "SELECT page, shop, SUM(amount) AS total, DISTINCTCOUNTHLL(visitor) FROM events "
    "GROUP BY page, shop ORDER BY total DESC, page, shop LIMIT 10",
    "SELECT visitor, SUM(MOD(amount * page, 97)) AS total FROM events "
    "WHERE MOD(amount + visitor, 7) < 6 GROUP BY visitor ORDER BY total DESC, visitor LIMIT 10",
)
SMALL = (
    "SELECT COUNT(*), SUM(amount) FROM events WHERE visitor = {0}",
    "SELECT page, amount FROM events WHERE visitor = {0} ORDER BY amount DESC, page LIMIT 10",
    "SELECT shop, SUM(amount) FROM events WHERE visitor BETWEEN {0} AND {0} + 20 "
    "GROUP BY shop ORDER BY shop LIMIT 10",
)


@dataclass(frozen=True)
class Query:
    request: bytes
    answer: bytes  # How the response must begin.


@dataclass
class Call:
    query: Query
    due: float
    is_heavy: bool
    received: bytes = b""

    def body(self) -> bytes | None:
        """None until all of it has come."""
        head, _, body = self.received.partition(b"\r\n\r\n")
        length = re.search(rb"Content-Length: (\d+)\r\n", head)
        return body if length and len(body) == int(length[1]) else None


@dataclass
class Times:
    small: list[float] = field(default_factory=list)
    heavy: list[float] = field(default_factory=list)
    seconds: float = 0
    cpu_seconds: float = 0

    def percentile_ms(self, percent: float) -> float:
        return 1000 * sorted(self.small)[int(len(self.small) * percent / 100)]


def prepare(gamay: Gamay, sql: str) -> Query:
    """Takes the answer of a plain scan on the idle server as the right one."""
    reply = gamay.broker.send("POST", "/query/sql", {"sql": sql, "queryOptions": OPTIONS + PLAIN})
    if reply.json()["exceptions"]:
        raise AssertionError(f"{sql}: {reply.body.decode()}")
    body = json.dumps({"sql": sql, "queryOptions": OPTIONS})
    request = f"POST /query/sql HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(body)}\r\n\r\n"
    return Query((request + body).encode(), reply.body[: reply.body.index(b'"numRowsResultSet"')])


class Driver:
    """Open loop: a small query is timed from when it was due, and waits for no earlier one."""

    def __init__(self, gamay: Gamay, small: Sequence[Query], per_second: float) -> None:
        self.gamay = gamay
        self.small = small
        self.per_second = per_second
        self.random = random.Random(1)
        self.free: list[socket.socket] = []
        self.calls: dict[socket.socket, Call] = {}

    def run(self, heavy: Sequence[Query], seconds: float, times: Times) -> None:
        cpu_before = cpu_seconds(self.gamay.pid)
        start = due = time.perf_counter()
        end = start + seconds
        for query in heavy:
            self._send(Call(query, start, is_heavy=True))
        while due < end or self.calls:
            if due < end and time.perf_counter() >= due:
                self._send(Call(self.random.choice(self.small), due, is_heavy=False))
                due += self.random.expovariate(self.per_second)
            wait = max(0.0, due - time.perf_counter()) if due < end else 1.0
            for connection in select.select(list(self.calls), [], [], wait)[0]:
                if (call := self._receive(connection)) is None:
                    continue
                now = time.perf_counter()
                (times.heavy if call.is_heavy else times.small).append(now - call.due)
                if call.is_heavy and now < end:
                    self._send(Call(call.query, now, is_heavy=True))
        times.seconds += time.perf_counter() - start
        times.cpu_seconds += cpu_seconds(self.gamay.pid) - cpu_before

    def _send(self, call: Call) -> None:
        address = (HOST, self.gamay.broker.port)
        connection = self.free.pop() if self.free else socket.create_connection(address)
        self.calls[connection] = call
        connection.sendall(call.query.request)

    def _receive(self, connection: socket.socket) -> Call | None:
        """The call, if that was the end of its answer. Raises if the answer is wrong."""
        call = self.calls[connection]
        if not (more := connection.recv(1 << 16)):
            raise AssertionError("the broker closed a connection")
        call.received += more
        if (body := call.body()) is None:
            return None
        if not body.startswith(call.query.answer):
            raise AssertionError(f"{call.query.request!r} was answered by {body!r}")
        del self.calls[connection]
        self.free.append(connection)
        return call


def load(gamay: Gamay, segment_count: int) -> None:
    draw = random.Random(2).randrange
    rows = (f"{draw(USERS)},{draw(1000)},{draw(20)},{draw(10_000)}\n" for _ in range(SEGMENT_ROWS))
    content = ("visitor,page,shop,amount\n" + "".join(rows)).encode()
    gamay.create_table(SCHEMA, offline_config("events", sortedColumn=["visitor"]))
    for _ in range(segment_count):
        if (reply := gamay.send_file("events", content, "csv")).status != 200:
            raise AssertionError(reply.body.decode())
    wait_for("the rows", lambda: gamay.count("events") == segment_count * SEGMENT_ROWS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--segments", type=int, default=24, help="of 500,000 rows")
    parser.add_argument("--rate", type=float, default=200, help="small queries a second")
    parser.add_argument("--seconds", type=float, default=24, help="idle, and as long again busy")
    arguments = parser.parse_args()

    idle, busy = Times(), Times()
    with tempfile.TemporaryDirectory() as folder, Gamay(Path(folder)) as gamay:
        load(gamay, arguments.segments)
        visitors = range(0, USERS, USERS // 10)
        small = [prepare(gamay, sql.format(visitor)) for sql in SMALL for visitor in visitors]
        heavy = [prepare(gamay, sql) for sql in HEAVY]
        driver = Driver(gamay, small, arguments.rate)
        driver.run([], 0.5, Times())  # Warms up.
        for _ in range(ROUNDS):
            driver.run([], arguments.seconds / ROUNDS, idle)
            driver.run(heavy, arguments.seconds / ROUNDS, busy)

    print("| Beside | Small queries | p50 ms | p90 ms | p99 ms | p99.9 ms | Cores busy |")
    print("|---|---|---|---|---|---|---|")
    for name, times in (("Nothing", idle), ("Two heavy scans", busy)):
        cells = " | ".join(f"{times.percentile_ms(p):.2f}" for p in (50, 90, 99, 99.9))
        cores = times.cpu_seconds / times.seconds
        print(f"| {name} | {len(times.small)} | {cells} | {cores:.2f} |")
    ratio = busy.percentile_ms(99) / idle.percentile_ms(99)
    print(f"\n{len(busy.heavy)} heavy scans ended, the slowest in {max(busy.heavy):.2f} s.")
    print(f"The p99 is {ratio:.2f} times the idle one; the target is at most {RATIO_MAX}.")
    return 0 if ratio <= RATIO_MAX else 1


if __name__ == "__main__":
    sys.exit(main())
