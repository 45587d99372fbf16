"""Compares an answer of Gamay's with DuckDB's, allowing only what SQL leaves open."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from bench.engines import Engine, Rows
from tests.harness.gamay import Json

_ORDER_BY = re.compile(r".*\bORDER\s+BY\s(.*?)(\bLIMIT\s+\d+)?[\s;]*", re.I | re.S)
_KEY = re.compile(r"\s*(?:\w+\.)?(\w+)(\s+(ASC|DESC))?(\s+NULLS\s+\w+)?\s*", re.I)


def difference(result: Json, duck: Engine, sql: str) -> str | None:
    """Rows that tie may come in any order, and a LIMIT may keep any of them.

    Integers and decimals must be equal. Where DuckDB gives a double, nine digits must be.
    """
    theirs = duck.rows(sql)
    if len(result["rows"]) != len(theirs):
        return f"{len(result['rows'])} rows, but DuckDB has {len(theirs)}"
    if not theirs:
        return None
    samples = [next((v for v in col if v is not None), None) for col in zip(*theirs, strict=True)]
    if len(result["rows"][0]) != len(samples):
        return f"{len(result['rows'][0])} columns, but DuckDB has {len(samples)}"
    ours = [tuple(map(_like, samples, row)) for row in result["rows"]]
    if all(map(_is_same, ours, theirs)):
        return None

    ending = _ORDER_BY.fullmatch(sql)
    keys = _sort_columns(ending[1], result["dataSchema"]["columnNames"]) if ending else []
    for number, (our, their) in enumerate(zip(ours, theirs, strict=True), 1):
        compared = range(len(our)) if keys is None else keys
        if not _is_same([our[k] for k in compared], [their[k] for k in compared]):
            return f"row {number} is {our}, but DuckDB's is {their}"
    if ending and ending[2]:
        theirs = duck.rows(sql[: ending.start(2)])
    stray = _first_not_among(ours, theirs)
    return None if stray is None else f"DuckDB has no row {stray}"


def are_same_rows(ours: Rows, theirs: Rows) -> bool:
    """In order. A text that holds a JSON object equals that object, however it is spelled."""

    def like(sample: object, value: object) -> object:
        return sample if isinstance(value, dict) and value == json.loads(str(sample)) else value

    return len(ours) == len(theirs) and all(
        len(our) == len(their) and _is_same(list(map(_like, their, map(like, their, our))), their)
        for our, their in zip(ours, theirs, strict=True)
    )


def _sort_columns(clause: str, names: list[str]) -> list[int] | None:
    """None unless each key is a column of the result: then no tie can be recognised."""
    places = {name.lower(): i for i, name in enumerate(names)}
    places |= {str(i + 1): i for i in range(len(names))}
    columns = []
    for text in clause.split(","):
        if not (key := _KEY.fullmatch(text)) or key[1].lower() not in places:
            return None
        columns.append(places[key[1].lower()])
    return columns


def _like(sample: object, value: Any) -> object:
    """A value of Gamay's JSON, in the Python type that DuckDB gives its column."""
    if value is None:
        return None
    if isinstance(sample, float):
        return float(value)
    if isinstance(sample, Decimal | int) and not isinstance(sample, bool):
        return Decimal(str(value))
    return date.fromisoformat(value) if isinstance(sample, date) else value


def _is_same(ours: Sequence[object], theirs: Sequence[object]) -> bool:
    return all(
        math.isclose(a, b, rel_tol=1e-9)
        if isinstance(a, float) and isinstance(b, float)
        else a == b
        for a, b in zip(ours, theirs, strict=True)
    )


def _first_not_among(ours: Rows, theirs: Rows) -> Sequence[object] | None:
    def exact_part(row: Sequence[object]) -> tuple[object, ...]:
        return tuple(value for value in row if not isinstance(value, float))

    unused = defaultdict(list)
    for row in theirs:
        unused[exact_part(row)].append(row)
    for row in ours:
        alike = unused[exact_part(row)]
        match = next((i for i, other in enumerate(alike) if _is_same(row, other)), None)
        if match is None:
            return row
        del alike[match]
    return None
