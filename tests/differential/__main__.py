"""Finds the same answer to random queries with and without indexes, in every kind of segment, and
in DuckDB where the SQL means the same. Each seed gives one table and its queries, or else several
tables and queries that join them, or else materialized views and queries that they may answer."""

import argparse
import dataclasses
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

from tests.differential import view_check
from tests.differential.answers import DuckDb, ask_gamay, find_difference
from tests.differential.nested_check import QUERIES_PER_SEED, check_nested_queries
from tests.differential.queries import Query, QueryMaker
from tests.differential.tables import make_table
from tests.harness.gamay import Gamay, QueryError
from tests.harness.sql_layouts import Layout

DEFAULT_TABLES = 10
DEFAULT_JOIN_SEEDS = 2
DEFAULT_VIEW_SEEDS = len(view_check.KINDS)
QUERIES_PER_TABLE = 200
REWRITTEN_SHARE_MIN = 0.3
# The scan picks by cost, so a run proves nothing of an index that it never picked.
INDEXES = ["SORTED", "INVERTED", "RANGE", "BLOOM", "FST", "TEXT", "JSON", "H3", "STARTREE"]
LAYOUTS = {
    "sealed_plain": Layout("sealed", "plain"),
    "sealed_indexed": Layout("sealed", "indexed"),
    "sealed_raw": Layout("sealed", "raw"),
    "consuming_indexed": Layout("consuming", "indexed"),
    "mixed_indexed": Layout("mixed", "indexed"),
}


def check_query(gamay: Gamay, duckdb: DuckDb, query: Query) -> str | None:
    def ask(table: str, prefix: str = "") -> list[list[object]]:
        return ask_gamay(gamay, prefix + query.sql.gamay.replace("{table}", table), query.options)

    try:
        expected = ask("sealed_plain", "SET accelerate = false; ")
        answers = {table: ask(table) for table in LAYOUTS}
    except QueryError as error:
        return f"it failed: {error}"
    if query.sql.duckdb is not None:
        answers["DuckDB"] = duckdb.ask(query.sql.duckdb.replace("{table}", "t"))
    for source, rows in answers.items():
        if difference := find_difference(expected, rows, query.is_ordered):
            return f"{source} differs from the plain scan: it has {difference}"
    return None


def indexes_used(gamay: Gamay, query: Query) -> set[str]:
    sql = "EXPLAIN PLAN FOR " + query.sql.gamay.replace("{table}", "sealed_indexed")
    return set(re.findall(r"\bFILTER_(\w+)_INDEX\b", str(gamay.rows(sql, query.options))))


def check_table(seed: int, folder: Path, tally: Counter[str], index_uses: Counter[str]) -> None:
    random = Random(seed)
    made = make_table(random)
    duckdb = DuckDb([made.table], folder / "rows.json")
    maker = QueryMaker(random, made)
    with Gamay(folder) as gamay:
        for name, layout in LAYOUTS.items():
            table = dataclasses.replace(made.table, name=name)
            layout.load(gamay, table)
            layout.wait_until_loaded(gamay, table)
        for _ in range(QUERIES_PER_TABLE):
            query = maker.make()
            tally["queries"] += 1
            tally["also in DuckDB"] += query.sql.duckdb is not None
            if fault := check_query(gamay, duckdb, query):
                tally["wrong"] += 1
                print(f"seed {seed}, with '{query.options}': {query.sql.gamay}\n  {fault}")
            else:
                index_uses.update(indexes_used(gamay, query))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="the first table's")
    parser.add_argument(
        "--tables", type=int, default=DEFAULT_TABLES, help=f"{QUERIES_PER_TABLE} queries each"
    )
    parser.add_argument(
        "--joins",
        type=int,
        default=DEFAULT_JOIN_SEEDS,
        help=f"sets of several tables, {QUERIES_PER_SEED} queries each",
    )
    parser.add_argument(
        "--views",
        type=int,
        default=DEFAULT_VIEW_SEEDS,
        help=f"sets of materialized views, {view_check.QUERIES_PER_SEED} queries each",
    )
    parser.add_argument(
        "--servers", type=int, default=0, help="run the joins and views on a cluster"
    )
    arguments = parser.parse_args()
    tally = Counter({"queries": 0, "also in DuckDB": 0, "wrong": 0})
    index_uses = Counter(dict.fromkeys(INDEXES, 0))
    for seed in range(arguments.seed, arguments.seed + arguments.tables):
        with tempfile.TemporaryDirectory() as folder:
            check_table(seed, Path(folder), tally, index_uses)
    joins = Counter({"queries": 0, "also in DuckDB": 0, "spilled": 0, "wrong": 0})
    for seed in range(arguments.seed, arguments.seed + arguments.joins):
        with tempfile.TemporaryDirectory() as folder:
            check_nested_queries(seed, Path(folder), arguments.servers, joins)
    views = Counter({"queries": 0, "rewritten": 0, "wrong": 0})
    for seed in range(arguments.seed, arguments.seed + arguments.views):
        with tempfile.TemporaryDirectory() as folder:
            view_check.check_views(seed, Path(folder), arguments.servers, views)
    for title, counts in (("One table", tally), ("Several tables", joins), ("Views", views)):
        print(f"{title}:", ", ".join(f"{count} {what}" for what, count in counts.items()))
    print("Queries served by each index:", dict(index_uses))
    is_index_untested = arguments.tables >= DEFAULT_TABLES and not all(index_uses.values())
    is_join_untested = arguments.joins > 0 and not (joins["spilled"] and joins["also in DuckDB"])
    are_views_untested = views["rewritten"] < REWRITTEN_SHARE_MIN * views["queries"]
    is_wrong = tally["wrong"] or joins["wrong"] or views["wrong"]
    return 1 if is_wrong or is_index_untested or is_join_untested or are_views_untested else 0


if __name__ == "__main__":
    sys.exit(main())
