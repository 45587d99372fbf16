"""Turns the queries of tests/sql/ into queries of the fuzzer's one table (sample_table.cpp)."""

import re
from pathlib import Path

from tests.harness.paths import ROOT
from tests.harness.sql_file import Case, Column, SqlFile, read_sql_file

SINGLE_VALUE = {
    "INT": "i",
    "LONG": "l",
    "FLOAT": "f",
    "DOUBLE": "d",
    "BIG_DECIMAL": "big",
    "BOOLEAN": "b",
    "TIMESTAMP": "ts",
    "JSON": "j",
    "BYTES": "bytes",
}
MULTI_VALUE = {"INT": "ints", "LONG": "ints", "FLOAT": "floats", "DOUBLE": "floats"}
# By the number that stands for each in targets/sql.cpp.
DIALECTS = {1: "useMultistageEngine=true", 2: "enableNullHandling=true", 3: "standard"}


def write_sql_seeds(corpus: Path) -> None:
    for path in (ROOT / "tests/sql").glob("*.test"):
        file = read_sql_file(path)
        for case in file.cases:
            (corpus / f"{path.stem}-{case.line}").write_bytes(_seed_of(case, file))


def _seed_of(case: Case, file: SqlFile) -> bytes:
    names = {}
    for table in file.tables.values():
        if re.search(rf"\b{table.name}\b", case.sql):
            names |= {table.name: "t"} | {c.name: _counterpart(c) for c in table.columns}
    sql = re.sub(r"'[^']*'|\w+", lambda word: names.get(word[0], word[0]), case.sql)
    dialect = max((n for n, option in DIALECTS.items() if option in case.options), default=0)
    return bytes([dialect]) + sql.encode()


def _counterpart(column: Column) -> str:
    if column.multi_value:
        return MULTI_VALUE.get(column.data_type, "tags")
    return SINGLE_VALUE.get(column.data_type, "s")
