"""Those who ask, and know what each answer must be."""

import itertools
import time
from collections import Counter

from tests.chaos.workload import (
    EVENTS_JOINED,
    FILE_ROWS,
    UNREACHABLE,
    User,
    prefix_lengths,
    sum_of,
)
from tests.harness.gamay import Client, QueryError
from tests.harness.network import HttpError
from tests.soak.tables import BUCKET_ROWS, BY_BUCKET
from tests.soak.writers import ACCOUNTS

STANDARD = "dialect=standard;timeoutMs=100000"


def balance_lengths(client, options=""):
    """How many upserts each partition has had. Its live rows must be just the latest."""
    lengths = {}
    for part, count, accounts, greatest, total in client.rows(
        "SELECT part, COUNT(*), DISTINCTCOUNT(account), MAX(number), SUM(number)"
        " FROM balances GROUP BY part",
        options,
    ):
        end = int(greatest) + 1
        live = min(end, ACCOUNTS)
        found, expected = (count, accounts, total), (live, live, sum_of(end - live, end))
        assert found == expected, f"balances, part {part}: {found}, not {expected}"
        lengths[part] = end
    return lengths


class CheckingReader(User, Client):
    """Takes its `checks` in turn. Its broker must answer, unless that is the victim of a fault."""

    def __init__(self, broker, faults, events, uploader):
        super().__init__()
        self.broker = self.connect(broker)
        self.tally = Counter()
        self._node, self._faults, self._events, self._uploader = broker, faults, events, uploader
        self._checks = itertools.cycle(self.checks())

    def step(self):
        started = time.monotonic()
        try:
            next(self._checks)()
            self.tally["exact"] += 1
        except (HttpError, QueryError, *UNREACHABLE):
            if not self._faults.has_hit(self._node, since=started):
                raise
            self.tally["lost with their broker"] += 1

    def answer(self, sql, options=""):
        response = self.query(sql, f"{STANDARD};{options}")
        if response["exceptions"]:
            raise QueryError(f"{sql}: {response['exceptions']}")
        return response


class ServingReader(CheckingReader):
    pause_seconds = 0.03

    def checks(self):
        return [self._read_events, lambda: balance_lengths(self), self._read_view, self._read_files]

    def _read_events(self):
        prefix_lengths(self, "events", first=self._events.first_kept())

    def _read_view(self):
        first = self._events.first_kept()
        response = self.answer(
            f"SELECT * FROM ({BY_BUCKET}) b WHERE bucket >= {first} ORDER BY 1, 2"
        )
        ends = {}
        for part, bucket, count, total in response["resultTable"]["rows"]:
            found, expected = (
                (bucket, total),
                (ends.get(part, first), sum_of(bucket, bucket + count)),
            )
            assert found == expected, f"buckets, part {part}: {found}, not {expected}"
            assert count <= BUCKET_ROWS
            ends[part] = bucket + count
        self.tally["from the view"] += bool(response.get("viewsQueried"))

    def _read_files(self):
        acknowledged = set(self._uploader.acknowledged)
        lengths = prefix_lengths(self, "files")
        assert set(lengths.values()) <= {FILE_ROWS}, "a file is there in part"
        assert not acknowledged - lengths.keys(), "an acknowledged file is missing"


class HeavyReader(CheckingReader):
    pause_seconds = 15
    WIDTH = 500

    def checks(self):
        return [self._join, self._count_pairs]

    def _join(self):
        prefix_lengths(self, EVENTS_JOINED, STANDARD, self._events.first_kept())

    def _count_pairs(self):
        """Half a million long keys, with too little memory for them."""
        first = self._events.first_kept()
        numbers = f"number >= {first} AND number < {first + self.WIDTH}"
        side = f"(SELECT part, number FROM events WHERE {numbers})"
        response = self.answer(
            "SELECT COUNT(*), MAX(n) FROM ("
            "  SELECT CONCAT(a.part, ' ', a.number, ' ', b.number, REPEAT('.', 60)), COUNT(*) AS n"
            f" FROM {side} a JOIN {side} b ON a.part = b.part WHERE a.part < 2 GROUP BY 1) pairs",
            "operatorMemoryBytes=8000000",
        )
        [[pairs, most]] = response["resultTable"]["rows"]
        is_settled = first > 0  # Before that, the rows may not all be there yet.
        assert (pairs, most) == (2 * self.WIDTH**2, 1) or not is_settled, (pairs, most)
        self.tally["spilled"] += response["spilledBytes"] > 0
