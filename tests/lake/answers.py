"""Compares what Gamay reads from a lake table with what the table's own library reads."""

import json
import math
import random
import re
import struct
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import types

from tests.harness.gamay import QueryError
from tests.harness.s3 import ACCESS_KEY, SECRET_KEY

STANDARD = "dialect=standard"


def s3_keys(bucket):
    keys = {"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}
    return {"endpoint": bucket.endpoint, "region": "us-east-1", **keys}


def literal(value):
    match value:
        case datetime():
            return f"TIMESTAMP '{value.isoformat(' ', 'milliseconds')}'"
        case date():
            return f"DATE '{value}'"
        case bytes():
            return f"X'{value.hex()}'"
        case str():
            return "'" + value.replace("'", "''") + "'"
        case Decimal() if len(value.as_tuple().digits) > 18:
            return f"CAST('{value:f}' AS BIG_DECIMAL)"
    return str(value).upper()


def _is_list(kind):
    return types.is_list(kind) or types.is_large_list(kind)


def _type_name(kind, lists_as_json):
    """As a response gives it, where a DECIMAL is a BIG_DECIMAL."""
    if _is_list(kind) and not lists_as_json and not types.is_nested(kind.value_type):
        return _type_name(kind.value_type, False) + "_ARRAY"
    if types.is_integer(kind):
        return "LONG" if kind.bit_width == 64 else "INT"
    names = {
        types.is_nested: "JSON",
        types.is_boolean: "BOOLEAN",
        types.is_float32: "FLOAT",
        types.is_float64: "DOUBLE",
        types.is_decimal: "BIG_DECIMAL",
        types.is_date: "DATE",
        types.is_timestamp: "TIMESTAMP",
        types.is_binary: "BYTES",
        types.is_large_binary: "BYTES",
        types.is_binary_view: "BYTES",
        types.is_fixed_size_binary: "BYTES",
    }
    return next((name for is_it, name in names.items() if is_it(kind)), "STRING")


def _plain(value):
    """One form for a value, whichever side it is from. In JSON, a null field is an absent one."""
    match value:
        case float() if math.isnan(value):
            return None
        case datetime():
            value = value.replace(tzinfo=None) - value.utcoffset() if value.tzinfo else value
            return value.replace(microsecond=value.microsecond // 1000 * 1000)
        case dict():
            return {str(key): _plain(each) for key, each in value.items() if each is not None}
        case list():
            return [_plain(each) for each in value]
    return value


def _parsed(value, kind, name):
    """A cell of a response, whose type is `name` and was written as Arrow's `kind`."""
    if value is None:
        return None
    if name.endswith("_ARRAY"):
        return [_parsed(each, kind.value_type, name.removesuffix("_ARRAY")) for each in value]
    if types.is_time(kind):
        return time.fromisoformat(value)
    parsers = {
        "JSON": lambda text: _plain(json.loads(text)),
        "FLOAT": lambda number: struct.unpack("f", struct.pack("f", float(number)))[0],
        "DOUBLE": float,
        "BIG_DECIMAL": Decimal,
        "DATE": date.fromisoformat,
        "TIMESTAMP": datetime.fromisoformat,
        "BYTES": bytes.fromhex,
    }
    return parsers[name](value) if name in parsers else value


def _columns(table):
    """(name, Arrow type, plain values) of each column, and of each field of a struct."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = [_plain(each) for each in column.to_pylist(maps_as_pydicts="strict")]
        if column.type == pa.uuid():
            values = [each and str(each) for each in values]
        yield name, column.type, values
        if types.is_struct(column.type):
            yield from _columns(table.select([name]).flatten())


def conditions(name, values):
    """(SQL, the same test in Python), with bounds among the values, so at the edges of files."""
    yield f"{name} IS NULL", lambda x: x is None
    yield f"{name} IS NOT NULL", lambda x: x is not None
    if not (known := sorted({each for each in values if each is not None})):
        return
    low, high = sorted(random.Random(name).choices(known, k=2))
    first, last = known[0], known[-1]
    tests = {
        f"= {literal(low)}": lambda x: x == low,
        f"<> {literal(high)}": lambda x: x != high,
        f"IN ({literal(first)}, {literal(high)})": lambda x: x in (first, high),
        f"NOT IN ({literal(low)}, {literal(last)})": lambda x: x not in (low, last),
        f"< {literal(high)}": lambda x: x < high,
        f"> {literal(low)}": lambda x: x > low,
        f"<= {literal(first)}": lambda x: x <= first,
        f">= {literal(last)}": lambda x: x >= last,
        f"BETWEEN {literal(low)} AND {literal(high)}": lambda x: low <= x <= high,
    }
    for sql, test in tests.items():
        yield f"{name} {sql}", lambda x, test=test: x is not None and test(x)


class Lake:
    """Every table has a column `id` of distinct integers."""

    def __init__(self, gamay):
        self.gamay = gamay
        self._folders = set()

    def rows(self, sql):
        return self.gamay.rows(sql, STANDARD)

    def names(self, sql):
        return sorted(row[0] for row in self.rows(sql))

    def attach(self, name, using, location, **keys):
        if isinstance(location, Path):
            self._folders.add(location)
        with self._writing_nothing():
            table = f"{name} USING {using} LOCATION '{location}'"
            self.rows(f"CREATE OR REPLACE EXTERNAL TABLE {table} {self._with(keys)}")

    def attach_catalog(self, name, using, uri, **keys):
        self.rows(f"CREATE CATALOG {name} USING {using} URI '{uri}' {self._with(keys)}")

    def refuses(self, words):
        """The block must fail with `words` in Gamay's message, not merely in the statement."""
        return pytest.raises(QueryError, match=f"'errorCode'.*{re.escape(words)}")

    def check_refused(self, using, location, words):
        """Either at CREATE or at the first query."""
        with self.refuses(words):
            self.attach("refused", using, location)
            self.rows("SELECT * FROM refused")

    def check(self, source, expected, filtered=None, lists_as_json=False):
        """Compares all rows, and those that conditions on `filtered` (or on any column) leave."""
        kinds, values = {}, {}
        for name, kind, own in _columns(expected):
            kinds[name], values[name] = kind, own
        ids = values["id"]
        assert len(set(ids)) == len(ids)
        everything = sorted(range(len(ids)), key=ids.__getitem__)

        def compare(sql, names, rows):
            type_names = [_type_name(kinds[name], lists_as_json) for name in names]
            response = self.gamay.query(sql, STANDARD)
            if response["exceptions"]:
                raise QueryError(f"{sql}: {response['exceptions']}")
            schema = response["resultTable"]["dataSchema"]
            if sql.startswith("SELECT *"):
                assert schema["columnNames"] == names, sql
            assert schema["columnDataTypes"] == type_names, sql
            found = sorted(response["resultTable"]["rows"], key=lambda row: row[names.index("id")])
            assert [row[names.index("id")] for row in found] == [ids[i] for i in rows], sql
            for at, name in enumerate(names):
                cells = [_parsed(row[at], kinds[name], type_names[at]) for row in found]
                assert cells == [values[name][i] for i in rows], f"{name} of {sql}"

        def compare_where(condition, name, rows):
            names = list(dict.fromkeys(["id", name]))
            sql = f"SELECT {', '.join(names)} FROM {source} WHERE {condition}"
            compare(sql, names, sorted(rows, key=ids.__getitem__))

        with self._writing_nothing():
            compare(f"SELECT * FROM {source}", expected.column_names, everything)
            assert self.rows(f"SELECT COUNT(*) FROM {source}") == [[len(ids)]]
            if filtered is None:
                unordered = (types.is_nested, types.is_time)
                filtered = [each for each in kinds if not any(f(kinds[each]) for f in unordered)]
            tried = []
            for name in filtered:
                for sql, test in conditions(name, values[name]):
                    tried.append((sql, {i for i in everything if test(values[name][i])}))
                    compare_where(sql, name, tried[-1][1])
            pick = random.Random(0)
            for name in filtered:
                (one, its), (other, others) = pick.sample(tried, 2)
                compare_where(f"{one} OR {other}", name, its | others)
                compare_where(f"{one} AND {other}", name, its & others)

    @staticmethod
    def _with(keys):
        keys = {"refreshInterval": "0s", **keys}
        return f"WITH ({', '.join(f'{key} = {literal(value)}' for key, value in keys.items())})"

    @contextmanager
    def _writing_nothing(self):
        def tree():
            paths = [path for folder in self._folders for path in folder.rglob("*")]
            return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}

        before = tree()
        yield
        assert tree() == before
