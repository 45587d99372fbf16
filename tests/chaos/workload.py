"""What the chaos test's users do, each on a thread of their own, and what they may expect.

Each partition of `events` holds the numbers 0, 1, 2... at those offsets, so a few aggregates show
whether an answer is a prefix of the stream: no row twice, and none left out. `files` gets one small
upload after another.
"""

import itertools
import json
import threading
import time
from collections import Counter
from contextlib import suppress
from http.client import HTTPException

from confluent_kafka import Producer

from tests.harness.gamay import Client
from tests.harness.network import Endpoint, HttpError
from tests.harness.paths import IS_SANITIZED
from tests.harness.tables import kafka_stream, offline_config, realtime_config, time_field
from tests.harness.waiting import PATIENCE_SECONDS

PARTITIONS = 4
SEGMENT_ROWS = 400
FILE_ROWS = 10
UNREACHABLE = (OSError, HTTPException)
# The rows of `events`, unless an exchange loses or repeats one, or the sides read two snapshots.
EVENTS_JOINED = (
    "(SELECT a.part, b.number FROM events a FULL JOIN events b"
    " ON a.part = b.part AND a.number = b.number) joined"
)


def create_tables(cluster, topic):
    fields = {
        "dimensionFieldSpecs": [{"name": name, "dataType": "LONG"} for name in ("part", "number")],
        "dateTimeFieldSpecs": [time_field("ts")],
    }
    stream = kafka_stream(topic.brokers, topic.name, segment_rows=SEGMENT_ROWS)
    for config in (realtime_config("events", "ts", stream), offline_config("files")):
        config["segmentsConfig"]["replication"] = "2"
        cluster.create_table(fields | {"schemaName": config["tableName"]}, config)


def row(part, number):
    return {"part": part, "number": number, "ts": 1_700_000_000_000 + number}


def sum_of(first, end):
    return (first + end - 1) * (end - first) // 2


def prefix_lengths(client, table, options="", first=0):
    """How many rows each part has had. From `first` on, each number must be there once."""
    lengths = {}
    where = f"WHERE number >= {first}" if first else ""
    for part, count, distinct, greatest, total in client.rows(
        "SELECT part, COUNT(*), DISTINCTCOUNT(number), MAX(number), SUM(number)"
        f" FROM {table} {where} GROUP BY part LIMIT 1000000",
        f"timeoutMs=100000;{options}" if IS_SANITIZED else options,
    ):
        end = first + count
        found, expected = (distinct, greatest + 1, total), (count, end, sum_of(first, end))
        assert found == expected, f"{table}, part {part}: {found}, not {expected}"
        lengths[part] = end
    return lengths


class User(threading.Thread):
    """Does its `step` over and over until the `with` block ends."""

    pause_seconds = 0.01

    def __init__(self):
        super().__init__(daemon=True)
        self._ending = threading.Event()
        self._error = None
        self._endpoints = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self.join()
        self.check()

    def run(self):
        try:
            while not self._ending.wait(self.pause_seconds):
                self.step()
        except BaseException as error:
            self._error = error
        finally:
            for endpoint in self._endpoints:
                endpoint.close()

    def connect(self, node):
        self._endpoints.append(Endpoint(node.port))
        return self._endpoints[-1]

    def check(self):
        if self._error:
            raise self._error


class EventWriter(User):
    """Kafka takes each of its messages once and in order, however often it has to send them."""

    def __init__(self, topic, make_row=row):
        super().__init__()
        self._make_row = make_row
        self.count = 0  # In each partition.
        self._topic = topic.name
        self._failures = []
        self._producer = Producer(
            {
                "bootstrap.servers": topic.brokers,
                "enable.idempotence": True,
                "message.timeout.ms": 0,
                "reconnect.backoff.max.ms": 500,
                "log_level": 0,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _message: self._failures.append(error),
            }
        )

    def step(self):
        for partition in range(PARTITIONS):
            message = json.dumps(self._make_row(partition, self.count)).encode()
            self._producer.produce(self._topic, message, partition=partition)
        self.count += 1
        self._producer.poll(0)

    def first_kept(self):
        """The table must still have this number, and all later ones."""
        return 0

    def flush(self):
        assert (self._producer.flush(PATIENCE_SECONDS), self._failures) == (0, [])


class Uploader(User, Client):
    """Offers each file once. One that is not acknowledged may be in the table or not."""

    pause_seconds = 0.5

    def __init__(self, controllers):
        super().__init__()
        self.acknowledged = []
        self.offered_count = 0
        self._controllers = [self.connect(node) for node in controllers]

    def step(self):
        part = self.offered_count
        self.offered_count += 1
        self.controller = self._controllers[part % len(self._controllers)]
        lines = "".join(json.dumps(row(part, number)) + "\n" for number in range(FILE_ROWS))
        with suppress(*UNREACHABLE):
            reply = self.send_file("files", lines.encode())
            assert reply.status in (200, 503), reply
            if reply.status == 200:
                self.acknowledged.append(part)


class SealWatcher(User):
    """Learns from one controller how far each partition is sealed."""

    pause_seconds = 0.3

    def __init__(self, controller):
        super().__init__()
        self.sealed = dict.fromkeys(range(PARTITIONS), 0)
        self._endpoint = self.connect(controller)

    def step(self):
        with suppress(HttpError, *UNREACHABLE):
            newest = {}
            states = self._endpoint.call("GET", "/tables/events/idealstate")["REALTIME"]
            for name, replicas in states.items():
                _, partition, sequence, _ = name.split("__")
                if "ONLINE" in replicas.values():
                    newest[partition] = max(newest.get(partition, (-1, "")), (int(sequence), name))
            for partition, (_, name) in newest.items():
                metadata = self._endpoint.call("GET", f"/segments/events_REALTIME/{name}/metadata")
                self.sealed[int(partition)] = int(metadata["segment.realtime.endOffset"])


class Reader(User, Client):
    """Asks one broker, which must answer unless it is itself the victim of a fault."""

    pause_seconds = 0.02

    def __init__(self, broker, faults, watchers, uploader):
        super().__init__()
        self.broker = self.connect(broker)
        self.tally = Counter()
        self.slowest_seconds = 0.0
        self._event_sources = itertools.cycle(
            [("events", "")] * 3 + [(EVENTS_JOINED, "dialect=standard")]
        )
        self._node, self._faults, self._watchers, self._uploader = (
            broker,
            faults,
            watchers,
            uploader,
        )

    def step(self):
        started = time.monotonic()
        try:
            self._read_events()
            self._read_files()
        except AssertionError:
            raise
        except Exception:
            if not self._faults.has_hit(self._node, since=started):
                raise
            self.tally["lost with their broker"] += 1
        if not self._faults.has_hit(self._node, since=started):
            self.slowest_seconds = max(self.slowest_seconds, time.monotonic() - started)

    def _read_events(self):
        sealed = {p: max(each.sealed[p] for each in self._watchers) for p in range(PARTITIONS)}
        lengths = prefix_lengths(self, *next(self._event_sources))
        assert all(lengths.get(p, 0) >= sealed[p] for p in sealed), f"{lengths} misses {sealed}"
        self.tally["exact"] += 1

    def _read_files(self):
        acknowledged = set(self._uploader.acknowledged)
        lengths = prefix_lengths(self, "files")
        assert set(lengths.values()) <= {FILE_ROWS}, "a file is there in part"
        assert not acknowledged - lengths.keys(), "an acknowledged file is missing"
        self.tally["exact"] += 1
