"""Checks queries of several tables against DuckDB, with ample memory and with almost none."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random

import duckdb

from tests.differential.answers import DuckDb, find_difference, read_rows
from tests.differential.nested_queries import NestedQueryMaker, in_duckdb, make_tables
from tests.harness.cluster import Cluster
from tests.harness.gamay import Client, Gamay, QueryError
from tests.harness.services import running
from tests.harness.sql_layouts import Layout

QUERIES_PER_SEED = 150
_LAYOUTS = [Layout("sealed", "plain"), Layout("sealed", "indexed"), Layout("sealed", "raw")]
_STREAM_LAYOUTS = [Layout("consuming", "plain"), Layout("mixed", "indexed")]
# DuckDB cannot decorrelate every join, may find two rows in a subquery with LIMIT 1, and now and
# then narrows an integer too far, fails an assertion of its own or takes too long.
_ORACLE_FAULTS = (
    duckdb.NotImplementedException,
    duckdb.BinderException,
    duckdb.InvalidInputException,
    duckdb.ConversionException,
    duckdb.InternalException,
    duckdb.InterruptException,
)


@contextmanager
def started(folder: Path, servers: int, *flags: str) -> Iterator[Client]:
    if servers == 0:
        with Gamay(folder, *flags) as gamay:
            yield gamay
        return
    with (
        running("zookeeper", folder) as zookeeper,
        Cluster(folder, zookeeper.port, controllers=1, servers=servers) as cluster,
    ):
        yield cluster


def _find_fault(
    gamay: Client, oracle: DuckDb, sql: str, memory_bytes: int, tally: Counter[str]
) -> str | None:
    answers = {}
    try:
        answers["DuckDB"] = oracle.ask(in_duckdb(sql))
        tally["also in DuckDB"] += 1
    except _ORACLE_FAULTS:
        pass  # Gamay's two answers are still compared.
    except duckdb.Error as error:
        return f"DuckDB failed: {error}"
    for options in ("dialect=standard", f"dialect=standard;operatorMemoryBytes={memory_bytes}"):
        response = gamay.query(sql, options)
        tally["spilled"] += response.get("spilledBytes", 0) > 0
        try:
            answers[options] = read_rows(response)
        except QueryError as error:
            return f"with '{options}' it failed: {error}"
    (first, expected), *others = answers.items()
    for options, rows in others:
        if difference := find_difference(expected, rows, is_ordered=False):
            return f"'{options}' differs from {first}: it has {difference}"
    return None


def check_nested_queries(seed: int, folder: Path, servers: int, tally: Counter[str]) -> None:
    random = Random(seed)
    tables = make_tables(random)
    oracle = DuckDb(tables, folder / "rows.json")
    maker = NestedQueryMaker(random, tables)
    with started(folder, servers) as gamay:
        for table in tables:
            # The same numbers are drawn either way, so that a seed gives the same queries.
            sealed, any_layout = random.choice(_LAYOUTS), random.choice(_LAYOUTS + _STREAM_LAYOUTS)
            layout = sealed if servers else any_layout
            layout.load(gamay, table)
            layout.wait_until_loaded(gamay, table)
        for _ in range(QUERIES_PER_SEED):
            sql, memory_bytes = maker.make(), random.choice([1, 20_000, 300_000])
            tally["queries"] += 1
            if fault := _find_fault(gamay, oracle, sql, memory_bytes, tally):
                tally["wrong"] += 1
                print(f"seed {seed}: {sql}\n  {fault}", flush=True)
