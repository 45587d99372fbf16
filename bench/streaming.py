"""What the stream benchmarks share: the events as JSON, their producer and their table."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import events_table, workload
from bench.meters import cpu_seconds
from bench.report import Report
from bench.timing import positive
from tests.harness import services
from tests.harness.gamay import Gamay
from tests.harness.kafka import Topic
from tests.harness.paths import BINARY
from tests.harness.tables import kafka_stream
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

EVENTS_PER_SECOND = 100_000
# Between them they read a column of each kind.
TOTALS = (
    "SELECT COUNT(*), SUM(event_id), SUM(cost_micros), SUM(duration_ms), COUNT(DISTINCT country), "
    f"SUM(LENGTH(url) + LENGTH(message) + LENGTH(attrs)) FROM {events_table.NAME}"
)

_GENERATOR_SQL = Path(__file__).with_name("events.sql").read_text()
_DRIVER = BINARY.with_name("gamay_stream_driver")


@dataclass(frozen=True)
class Events:
    """One JSON object a line, in order of arrival. An event's id is its line's number, from 0."""

    path: Path
    count: int
    totals: list[int]  # DuckDB's answer to TOTALS.


@dataclass(frozen=True)
class Rig:
    events: Events
    kafka_port: int
    folder: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))


@dataclass(frozen=True)
class Producer:
    events: Events
    topic: Topic
    partitions: int = 1

    @contextmanager
    def sending(
        self, lines: range, per_second: int, *, linger_ms: int = 5, times: Path | None = None
    ) -> Iterator[None]:
        """Enters as the first is sent, and leaves once Kafka has all. See stream_driver.cpp."""
        words = [self.topic.brokers, self.topic.name, self.partitions, self.events.path]
        words += [lines.start, len(lines), per_second, linger_ms, *([times] if times else [])]
        with subprocess.Popen([_DRIVER, *map(str, words)], stdout=subprocess.PIPE) as driver:
            try:
                assert driver.stdout is not None
                driver.stdout.readline()
                yield
            except BaseException:
                driver.kill()
                raise
        if driver.returncode != 0:
            raise RuntimeError(f"the producer exited with {driver.returncode}")

    def send(self, lines: range) -> None:
        with self.sending(lines, per_second=0):
            pass


def parse_arguments(words: list[str] | None = None, about: str | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=about)
    add = parser.add_argument
    add("--events", type=positive, default=6_000_000, help="events in the file (6000000)")
    add("--kafka-port", type=positive, help="of a local Kafka to use, in place of a new one")
    return parser.parse_args(words)


def main(run: Callable[[Rig, Report], None], about: str | None) -> int:
    report = Report()
    with open_rig(parse_arguments(about=about)) as rig:
        run(rig, report)
    return report.finish()


@contextmanager
def open_rig(arguments: argparse.Namespace) -> Iterator[Rig]:
    count = arguments.events
    folder = workload.generated_folder(
        f"events-{count}-json", _GENERATOR_SQL + TOTALS, lambda scratch: _generate(count, scratch)
    )
    events = Events(folder / "events.json", count, json.loads((folder / "totals.json").read_text()))
    with tempfile.TemporaryDirectory(prefix="gamay-stream-") as scratch:
        if arguments.kafka_port:
            yield Rig(events, arguments.kafka_port, Path(scratch))
            return
        with services.running("kafka", Path(scratch)) as kafka:
            yield Rig(events, kafka.port, Path(scratch))


@contextmanager
def new_producer(rig: Rig, partitions: int = 1) -> Iterator[Producer]:
    """To a topic of its own, which is then deleted, since it may hold gigabytes."""
    topic = Topic(rig.kafka_port, partitions, {"file.delete.delay.ms": "0"})
    try:
        yield Producer(rig.events, topic, partitions)
    finally:
        topic.delete()


def create_table(gamay: Gamay, topic: Topic, *, segment_rows: int, indexed: bool) -> None:
    stream = kafka_stream(topic.brokers, topic.name, segment_rows=segment_rows)
    config = events_table.gamay_config(indexed=indexed) | {
        "tableType": "REALTIME",
        "ingestionConfig": {"streamIngestionConfig": {"streamConfigMaps": [stream]}},
    }
    gamay.create_table(events_table.SCHEMA, config)


def wait_until_idle(gamay: Gamay, count: int) -> None:
    """Until it has that many rows, and a whole moment passes in which it seals nothing."""

    def is_idle() -> bool:
        before = cpu_seconds(gamay.pid)
        time.sleep(0.5)
        return cpu_seconds(gamay.pid) - before < 0.05 and gamay.count(events_table.NAME) >= count

    wait_for(f"{count} rows", is_idle, patience=10 * PATIENCE_SECONDS)


def wrong_totals(engine: str, totals: list[int], events: Events) -> list[str]:
    return [] if totals == events.totals else [f"{engine} has {totals}, not {events.totals}"]


def totals_in(gamay: Gamay) -> list[int]:
    return gamay.rows(TOTALS, "dialect=standard;waitForStream=true;timeoutMs=60000")[0]


def _generate(count: int, scratch: Path) -> Path:
    output = scratch / "output"
    output.mkdir()
    with workload.connect(scratch / "scratch.duckdb") as database:
        database.execute(f"SET VARIABLE n_rows = {count}; {_GENERATOR_SQL}")
        database.execute(f"CREATE TABLE {events_table.NAME} AS FROM events_gen")
        path = str(output / "events.json").replace("'", "''")
        database.execute(f"COPY {events_table.NAME} TO '{path}'")
        (output / "totals.json").write_text(json.dumps(database.execute(TOTALS).fetchone()))
        result = database.execute("FROM event_params")
        names = [column[0] for column in result.description]
        parameters = [dict(zip(names, row, strict=True)) for row in result.fetchall()]
    (output / "parameters.json").write_text(json.dumps(parameters))
    return output
