"""TPC-H's tables as Parquet files, and its queries."""

import math
import random
import re
import subprocess
from decimal import Decimal
from pathlib import Path

from bench import tpc, workload

# At scale 1. These tables are cut into segments; the other three are one each.
_LARGE_TABLE_ROWS = {
    "lineitem": 6_000_000,
    "orders": 1_500_000,
    "partsupp": 800_000,
    "part": 200_000,
    "customer": 150_000,
}
_SEGMENTS_MIN = 3

# DuckDB's copy has worked out the constants. Gamay is given them as the specification has them.
_YEAR_1994 = {"CAST('1995-01-01' AS date)": "date '1994-01-01' + interval '1' year"}
_STANDARD_FORMS = {
    1: {"CAST('1998-09-02' AS date)": "date '1998-12-01' - interval '90' day (3)"},
    4: {"CAST('1993-10-01' AS date)": "date '1993-07-01' + interval '3' month"},
    5: _YEAR_1994,
    6: _YEAR_1994 | {"0.05 AND 0.07": "0.06 - 0.01 AND 0.06 + 0.01"},
    10: {"CAST('1994-01-01' AS date)": "date '1993-10-01' + interval '3' month"},
    12: _YEAR_1994,
    14: {"CAST('1995-10-01' AS date)": "date '1995-09-01' + interval '1' month"},
    15: {
        "CAST('1996-04-01' AS date)": "date '1996-01-01' + interval '3' month",
        "revenue AS ( SELECT l_suppkey AS supplier_no,": (
            "revenue (supplier_no, total_revenue) AS ( SELECT l_suppkey,"
        ),
        " AS total_revenue": "",
        "GROUP BY supplier_no": "GROUP BY l_suppkey",
    },
    20: _YEAR_1994,
}
_FROM_LIST = re.compile(r"(?<=FROM )\w+( \w+)?(, \w+( \w+)?)+(?= WHERE)")


def parquet_folder(scale: float) -> Path:
    """Has a folder of files for each table."""
    parts = dict.fromkeys(["supplier", "nation", "region"], 1)
    for table, rows in _LARGE_TABLE_ROWS.items():
        parts[table] = max(_SEGMENTS_MIN, math.ceil(rows * scale / workload.ROWS_PER_FILE))

    def generate(scratch: Path) -> Path:
        command = ["tpchgen-cli", "parquet", f"--scale-factor={scale}", "--output-dir=files"]
        for table, count in parts.items():
            options = [f"--tables={table}", f"--parts={count}", "--quiet"]
            subprocess.run([*command, *options], cwd=scratch, check=True)
        return scratch / "files"

    return workload.generated_folder(f"tpch-{scale:g}", str(parts), generate)


def queries(scale: float, numbers: list[int] | None) -> list[tpc.Query]:
    """With the specification's validation parameters."""
    found = []
    for number, text in tpc.query_texts("tpch", numbers).items():
        theirs = " ".join(text.split())
        if number == 11:  # Its fraction depends on the scale.
            fraction = Decimal("0.0001") / Decimal(str(scale))
            theirs = _replaced(theirs, {"0.0001000000": f"{fraction:.10f}"})
        ours = _replaced(theirs, _STANDARD_FORMS.get(number, {}))
        ours = re.sub(r"CAST\(('[-\d]+') AS date\)", r"date \1", ours)
        found.append(tpc.Query(f"Q{number}", ours, theirs))
    return found


def permutations(sql: str, count: int) -> list[str]:
    """Up to `count` other orders of its FROM lists, the first of them the reverse."""
    shuffler = random.Random(sql)

    def reverse(tables: re.Match[str]) -> str:
        return ", ".join(reversed(tables[0].split(", ")))

    def shuffle(tables: re.Match[str]) -> str:
        names = tables[0].split(", ")
        return ", ".join(shuffler.sample(names, len(names)))

    texts = [_FROM_LIST.sub(order, sql) for order in [reverse, *[shuffle] * 10 * count]]
    return [text for text in dict.fromkeys(texts) if text != sql][:count]


def _replaced(sql: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        if sql.count(old) != 1:
            raise ValueError(f"expected {old!r} once in {sql}")
        sql = sql.replace(old, new)
    return sql
