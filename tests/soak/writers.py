"""Those who change the cluster's rows and definitions."""

import itertools
import shutil
import time
from collections import Counter, deque

import pyarrow as pa
import pyarrow.parquet as pq

from tests.chaos.workload import UNREACHABLE, EventWriter, User, prefix_lengths
from tests.harness.gamay import Client, QueryError
from tests.harness.network import HttpError
from tests.harness.waiting import wait_for
from tests.soak.tables import BUCKET_ROWS, RETENTION_SECONDS, schema_of

ACCOUNTS = 500  # In each partition.


def timed_row(part, number):
    return {"part": part, "number": number, "ts": time.time_ns() // 1_000_000}


class RecentEvents(EventWriter):
    def __init__(self, topic):
        super().__init__(topic, timed_row)
        self._recent = deque([(time.monotonic(), 0)])

    def step(self):
        super().step()
        now = time.monotonic()
        self._recent.append((now, self.count))
        while self._recent[0][0] < now - RETENTION_SECONDS / 2:
            self._recent.popleft()

    def first_kept(self):
        return self._recent[0][1] // BUCKET_ROWS * BUCKET_ROWS


class Balances(EventWriter):
    """It goes round a partition's accounts, so the live rows are always its latest numbers."""

    def __init__(self, topic):
        super().__init__(
            topic, lambda part, n: timed_row(part, n) | {"account": part * ACCOUNTS + n % ACCOUNTS}
        )


def insist(what, attempt):
    """For a call that is harmless to repeat, and that a fault may cut short."""

    def outcome():
        try:
            attempt()
        except (HttpError, QueryError, *UNREACHABLE) as error:
            return error
        return None

    wait_for(what, outcome, lambda error: error is None)


class SchemaChanger(User):
    """Adds a few columns to `events`, and keeps adding and dropping an index, with a reload."""

    pause_seconds = 25
    COLUMNS_MAX = 8

    def __init__(self, cluster):
        super().__init__()
        self.tally = Counter()
        self._controller = self.connect(cluster.controllers[0])

    def step(self):
        round_number = self.tally["schema changes"] + 1
        added = [f"added{i}" for i in range(min(round_number, self.COLUMNS_MAX))]

        def change():
            self._controller.call("PUT", "/schemas/events", schema_of("events", *added))
            config = self._controller.call("GET", "/tables/events")["REALTIME"]
            config["tableIndexConfig"]["invertedIndexColumns"] = ["part"] * (round_number % 2)
            self._controller.call("PUT", "/tables/events", config)
            self._controller.call("POST", "/segments/events/reload")

        insist("a change of schema", change)
        self.tally["schema changes"] += 1


class LakeKeeper(User, Client):
    """Makes a lake table with a side index, reads it as files arrive, drops it, and starts over."""

    pause_seconds = 1
    FILES, FILE_ROWS = 20, 5000

    def __init__(self, cluster, faults):
        super().__init__()
        self.tally = Counter()
        self.broker = self.connect(cluster.brokers[0])
        self._node, self._faults = cluster.brokers[0], faults
        self._root = cluster.folder / "lake"
        self._steps = itertools.count()

    def step(self):
        table, file = divmod(next(self._steps), self.FILES)
        name = f"lake{table}"
        folder = self._root / name
        folder.mkdir(parents=True, exist_ok=True)
        rows = pa.table({"part": [file] * self.FILE_ROWS, "number": range(self.FILE_ROWS)})
        pq.write_table(rows, folder / "_unfinished")
        (folder / "_unfinished").rename(folder / f"{file}.parquet")
        if file == 0:
            self._run(
                f"CREATE EXTERNAL TABLE IF NOT EXISTS {name} USING parquet LOCATION '{folder}'"
                " WITH (refreshInterval = '0s')"
            )
            self._run(f"CREATE INDEX IF NOT EXISTS by_number ON {name} (number) USING bitmap")
            insist("the broker to know it", lambda: self.count(name))
        self._check(name, file + 1)
        if file + 1 == self.FILES:
            self._run(f"DROP TABLE IF EXISTS {name}")
            shutil.rmtree(folder)
            self.tally["lake tables"] += 1

    def _run(self, statement):
        insist(statement, lambda: self.rows(statement))

    def _check(self, name, files):
        started = time.monotonic()
        try:
            assert prefix_lengths(self, name) == dict.fromkeys(range(files), self.FILE_ROWS)
            assert self.rows(f"SELECT COUNT(*) FROM {name} WHERE number = 77") == [[files]]
            self.tally["exact"] += 2
        except (HttpError, QueryError, *UNREACHABLE):
            if not self._faults.has_hit(self._node, since=started):
                raise
