"""Avro files that fastavro wrote load with every value intact."""

import datetime as dt
import io
import json
import uuid
import zlib
from decimal import Decimal

import fastavro
import pyarrow
import pytest

from tests.harness.gamay import Gamay
from tests.harness.tables import offline_config

MOMENT = dt.datetime(2024, 1, 2, 3, 4, 5, 678901, dt.UTC)
MILLIS = 1_704_164_645_678
ID = "123e4567-e89b-12d3-a456-426614174000"


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


def array(items):
    return {"type": "array", "items": items}


MONEY = logical("bytes", "decimal", precision=40, scale=2)
PLACE = {
    "type": "record",
    "name": "geo.Place",
    "fields": [
        {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["CITY", "TOWN"]}},
        {"name": "founded", "type": logical("int", "date")},
        {"name": "seen", "type": logical("long", "timestamp-micros")},
        {"name": "within", "type": ["null", "Place"]},
    ],
}
TOWN = {"kind": "TOWN", "founded": dt.date(1850, 6, 1), "seen": MOMENT, "within": None}
TOWN_JSON = TOWN | {"founded": "1850-06-01", "seen": "2024-01-02T03:04:05.678901Z"}

# Each field's Avro type and value, then its column's type and value.
FIELDS = {
    "flag": ("boolean", True, "BOOLEAN", True),
    "small": ("int", -(2**31), "INT", -(2**31)),
    "large": ("long", 2**63 - 1, "LONG", 2**63 - 1),
    "single": ("float", 1.5, "FLOAT", 1.5),
    "precise": (["double", "null"], 0.1, "DOUBLE", 0.1),
    "words": ("string", "né 東", "STRING", "né 東"),
    "blob": ("bytes", b"\0\xff", "BYTES", "00ff"),
    "pair": ({"type": "fixed", "name": "Pair", "size": 2}, b"ab", "BYTES", "6162"),
    "either": (["null", "long", "string"], 7, "STRING", "7"),
    "money": (["null", MONEY], Decimal("-" + "9" * 38 + ".25"), "BIG_DECIMAL", f"-{'9' * 38}.25"),
    "prices": (array(MONEY), [Decimal("1.25"), Decimal("-0.05")], "DOUBLE[]", [1.25, -0.05]),
    "born": (logical("int", "date"), MOMENT.date(), "STRING", "2024-01-02"),
    "clock": (logical("long", "time-micros"), MOMENT.time(), "STRING", "03:04:05.678901"),
    "millis": (logical("long", "timestamp-millis"), MOMENT, "LONG", MILLIS),
    "micros": (logical("long", "timestamp-micros"), MOMENT, "LONG", MILLIS),
    "nanos": (logical("long", "timestamp-nanos"), MILLIS * 10**6 + 9, "LONG", MILLIS),
    "wall": (logical("long", "local-timestamp-micros"), MILLIS * 1000, "LONG", MILLIS),
    "ticket": (logical("string", "uuid"), uuid.UUID(ID), "STRING", ID),
    "place": (PLACE, TOWN | {"within": TOWN}, "JSON", TOWN_JSON | {"within": TOWN_JSON}),
    "kind": ("geo.Kind", "TOWN", "STRING", "TOWN"),
    "scores": ({"type": "map", "values": array("float")}, {'a"': [0.5]}, "JSON", {'a"': [0.5]}),
}
SCHEMA = {
    "type": "record",
    "name": "Row",
    "fields": [{"name": name, "type": field[0]} for name, field in FIELDS.items()]
    + [{"name": "id", "type": "long"}],
}
ROW_COUNT = 2100


def snappy(data):
    return pyarrow.compress(data, "snappy", asbytes=True) + zlib.crc32(data).to_bytes(4)


def zstandard(data):
    return pyarrow.compress(data, "zstd", asbytes=True)


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("avro")) as process:
        yield process


def load(gamay, table, columns, content):
    specs = [
        {"name": name, "dataType": kind.removesuffix("[]"), "singleValueField": "[" not in kind}
        for name, kind in columns.items()
    ]
    gamay.create_table({"schemaName": table, "dimensionFieldSpecs": specs}, offline_config(table))
    reply = gamay.send_file(table, content, "avro")
    assert reply.status == 200, reply.body


def written(codec="null"):
    record = {name: field[1] for name, field in FIELDS.items()}
    file = io.BytesIO()
    fastavro.writer(file, SCHEMA, (record | {"id": i} for i in range(ROW_COUNT)), codec)
    return file.getvalue()


def test_every_type_keeps_its_meaning(gamay):
    load(gamay, "types", {name: field[2] for name, field in FIELDS.items()}, written())
    [row] = gamay.rows(f"SELECT {', '.join(FIELDS)} FROM types LIMIT 1")
    for (name, (_, _, kind, expected)), value in zip(FIELDS.items(), row, strict=True):
        assert (json.loads(value) if kind == "JSON" else value) == expected, name


def recompressed(content, codec, compress):
    """For the codecs whose own libraries fastavro lacks here."""
    blocks = fastavro.block_reader(io.BytesIO(content))
    marker = content[-16:]
    file = io.BytesIO()
    meta = {"avro.schema": json.dumps(SCHEMA).encode(), "avro.codec": codec.encode()}
    header = {"magic": b"Obj\1", "meta": meta, "sync": marker}
    fastavro.schemaless_writer(file, fastavro.read.HEADER_SCHEMA, header)
    for block in blocks:
        fastavro.schemaless_writer(file, "long", block.num_records)
        fastavro.schemaless_writer(file, "bytes", compress(block.bytes_.getvalue()))
        file.write(marker)
    return file.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "bzip2", "snappy", "zstandard"])
def test_each_codec_gives_every_row_and_other_fields_are_skipped(gamay, codec):
    compress = {"snappy": snappy, "zstandard": zstandard}.get(codec)
    content = recompressed(written(), codec, compress) if compress else written(codec)
    table = f"in_{codec}"
    load(gamay, table, {"id": "LONG"}, content)
    ids = gamay.rows(f"SELECT id FROM {table} ORDER BY id LIMIT {2 * ROW_COUNT}")
    assert ids == [[i] for i in range(ROW_COUNT)]
