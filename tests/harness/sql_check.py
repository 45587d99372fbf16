"""Compares a broker's response with what a SQL test file expects."""

import json
import math
from typing import Any

from tests.harness.gamay import Json
from tests.harness.sql_file import Case
from tests.harness.sql_layouts import HIDDEN_COLUMN

# The order of summing differs between layouts.
_RELATIVE_TOLERANCE = 1e-9
_ROWS_SHOWN_MAX = 30


def find_difference(case: Case, response: Json) -> str | None:
    """Describes how `response` fails `case`, if it does."""
    exceptions = response["exceptions"]
    if case.error_code is not None:
        if [each["errorCode"] for each in exceptions] == [case.error_code]:
            return None
        return f"expected error {case.error_code}, got {exceptions or response['resultTable']}"
    if exceptions:
        return f"failed with {exceptions}"

    schema = response["resultTable"]["dataSchema"]
    # A join of two tables has it twice, the second with a number.
    visible = [i for i, x in enumerate(schema["columnNames"]) if not x.startswith(HIDDEN_COLUMN)]
    for expected, key in ((case.names, "columnNames"), (case.types, "columnDataTypes")):
        actual = [schema[key][i] for i in visible]
        if expected is not None and expected != actual:
            return f"expected {key} {expected}, got {actual}"

    rows = [[row[i] for i in visible] for row in response["resultTable"]["rows"]]
    if _same(case.rows, rows) if case.ordered else _same_in_any_order(case.rows, rows):
        return None
    return f"expected\n{_format_rows(case.rows)}got\n{_format_rows(rows)}"


def _same(expected: Any, actual: Any) -> bool:
    if type(expected) is not type(actual):
        return False
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(_same, expected, actual))
    if isinstance(expected, float):
        return math.isclose(expected, actual, rel_tol=_RELATIVE_TOLERANCE)
    return bool(expected == actual)


def _same_in_any_order(expected: list[list[Any]], actual: list[list[Any]]) -> bool:
    unmatched = list(actual)
    for row in expected:
        position = next((i for i, other in enumerate(unmatched) if _same(row, other)), None)
        if position is None:
            return False
        del unmatched[position]
    return not unmatched


def _format_rows(rows: list[list[Any]]) -> str:
    lines = [json.dumps(row, ensure_ascii=False)[1:-1] for row in rows[:_ROWS_SHOWN_MAX]]
    return "".join(f"  {line}\n" for line in [*lines, f"({len(rows)} rows)"])
