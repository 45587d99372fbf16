"""Checks that materialized views and associated columns never change an answer, while events and
upserts arrive and the dimensions change."""

from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

from tests.differential.answers import find_difference, read_rows
from tests.differential.nested_check import started
from tests.differential.view_queries import HOUR_MS, START_MS, Select, make_query, make_view
from tests.harness.gamay import Client, Json, QueryError
from tests.harness.tables import local_stream, offline_config, realtime_config, time_field

VIEWS_PER_SEED = 5
ROUNDS = 5
QUERIES_PER_ROUND = 50
QUERIES_PER_SEED = ROUNDS * QUERIES_PER_ROUND
SEGMENT_ROWS = 400
KEY_COUNT = 10
# Of fact table. Seeds take turns at them. A cluster has no local stream.
KINDS = ["upserts", "associated stream", "offline", "stream"]
CLUSTER_KINDS = ["offline", "associated offline"]

_COLUMNS = {
    "facts": {"id": "INT", "c_id": "INT", "p_code": "STRING", "channel": "STRING", "size": "INT"}
    | {"amount": "LONG", "price": "DOUBLE"},
    "customers": {"id": "LONG", "r_id": "INT", "tier": "STRING", "score": "INT"},
    "regions": {"id": "INT", "zone": "STRING"},
    "products": {"code": "STRING", "kind": "STRING", "weight": "INT"},
}
_ASSOCIATED = [
    {"table": "customers", "column": "tier", "on": {"c_id": "id"}, "sorted": True},
    {"table": "products", "column": "kind", "on": {"p_code": "code"}, "indexes": ["inverted"]},
]


def _schema(table: str) -> Json:
    # Where a dialect hides nulls, a null key joins as the one that it stands for.
    fields = [
        {"name": name, "dataType": kind, "defaultNullValue": "p3" if kind == "STRING" else 3}
        for name, kind in _COLUMNS[table].items()
    ]
    return {
        "schemaName": table,
        "enableColumnBasedNullHandling": True,
        "dimensionFieldSpecs": fields,
    }


class Snowflake:
    def __init__(self, gamay: Client, random: Random, kind: str) -> None:
        self._gamay, self._random = gamay, random
        self._has_upserts, self._is_offline = kind == "upserts", "offline" in kind
        self._row_count = 0
        for table in list(_COLUMNS)[1:]:
            gamay.create_table(_schema(table), offline_config(table))
            self.replace_dimension(table)
        schema = _schema("facts") | {"dateTimeFieldSpecs": [time_field("ts")]}
        config = realtime_config("facts", "ts", local_stream(segment_rows=SEGMENT_ROWS))
        if self._is_offline:
            config = offline_config("facts")
        if self._has_upserts:
            schema["primaryKeyColumns"] = ["id"]
            config["upsertConfig"] = {"mode": "FULL"}
        if "associated" in kind:
            config["associatedColumns"] = _ASSOCIATED
        gamay.create_table(schema, config)

    def _pick(self, values: list[Any], null_share: float) -> Any:
        return None if self._random.random() < null_share else self._random.choice(values)

    def replace_dimension(self, table: str) -> None:
        """Its keys may be missing, repeated or null; or one is missing and one repeated."""
        keys: list[int | None] = list(range(KEY_COUNT))
        fault = self._random.choice(["none"] * 4 + ["missing", "repeated", "both", "null"])
        if fault in ("missing", "both"):
            del keys[self._random.randrange(KEY_COUNT)]
        if fault in ("repeated", "both"):
            keys.append(keys[0])
        if fault == "null":
            keys.append(None)
        nulls = self._random.choice([0, 0, 0.15])
        rows = [
            {
                "id": key,
                "code": None if key is None else f"p{key}",
                "r_id": self._pick(list(range(KEY_COUNT)), nulls),
                "tier": self._pick(["gold", "iron"], nulls),
                "score": self._pick([1, 2, 3], nulls),
                "zone": self._pick(["north", "south"], nulls),
                "kind": self._pick(["k0", "k1", "k2"], nulls),
                "weight": self._pick([0, 2], nulls),
            }
            for key in keys
        ]
        self._gamay.controller.call("DELETE", f"/segments/{table}?type=OFFLINE")
        self._gamay.add_segment(table, rows)

    def stream(self, count: int) -> None:
        nulls = self._random.choice([0, 0, 0, 0.02])
        keys = list(range(KEY_COUNT + self._random.choice([0, 0, 0, 1])))
        updated_share = self._random.choice([0, 0, 0.02]) if self._has_upserts else 0
        rows = []
        for number in range(self._row_count, self._row_count + count):
            product = self._pick(keys, nulls)
            is_update = self._random.random() < updated_share
            row = {
                "id": self._random.randrange(number + 1) if is_update else number,
                "c_id": self._pick(keys, nulls),
                "p_code": None if product is None else f"p{product}",
                "channel": self._pick(["a", "b", "c"], nulls),
                "size": self._pick([0, 1, 2, 3], nulls),
                "amount": self._pick(list(range(-5, 40)), nulls),
                "price": self._pick([0.25, 1.5, 8.0], nulls),
                "ts": START_MS + number * HOUR_MS // 50,
            }
            rows.append(row)
        self._row_count += count
        (self._gamay.add_segment if self._is_offline else self._gamay.append)("facts", rows)


def _check_query(gamay: Client, query: Select, tally: Counter[str]) -> str | None:
    sql, options = query.sql() + " LIMIT 100000", query.options + ";waitForStream=true"
    try:
        expected = read_rows(gamay.query("SET accelerate = false; " + sql, options))
        response = gamay.query(sql, options)
        difference = find_difference(expected, read_rows(response), is_ordered=False)
    except QueryError as error:
        return f"it failed: {error}"
    tally["rewritten"] += "viewsQueried" in response
    return difference and f"with {response.get('viewsQueried')}, it has {difference}"


def check_views(seed: int, folder: Path, servers: int, tally: Counter[str]) -> None:
    random = Random(seed)
    kinds = CLUSTER_KINDS if servers else KINDS
    with started(folder, servers, "--serialize-rpc") as gamay:
        tables = Snowflake(gamay, random, kinds[seed % len(kinds)])
        views = [make_view(random) for _ in range(VIEWS_PER_SEED)]
        for i, view in enumerate(views):
            gamay.rows(f"CREATE MATERIALIZED VIEW view{i} AS {view.sql()}", view.options)
        for round_number in range(ROUNDS):
            tables.stream(2 * SEGMENT_ROWS)
            # Without a refresh, the queries race with the minion.
            for i in range(VIEWS_PER_SEED if round_number % 2 == 0 else 0):
                gamay.rows(f"REFRESH MATERIALIZED VIEW view{i}")
            for number in range(QUERIES_PER_ROUND):
                if number % 10 == 9:
                    tables.stream(random.randrange(1, SEGMENT_ROWS // 4))
                if number == QUERIES_PER_ROUND * 3 // 4 and round_number % 2 == 1:
                    tables.replace_dimension(random.choice(list(_COLUMNS)[1:]))
                view = random.choice(views)
                query = make_query(random, view)
                tally["queries"] += 1
                if fault := _check_query(gamay, query, tally):
                    tally["wrong"] += 1
                    print(f"view seed {seed}, with '{query.options}': {query.sql()}\n  {fault}")
                    print(f"  made from view{views.index(view)}, '{view.options}': {view.sql()}")
