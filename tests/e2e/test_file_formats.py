"""Files that pyarrow wrote, and text as a spreadsheet saves it, through an upload and a query."""

import io
import json
import uuid
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from tests.harness.gamay import Gamay
from tests.harness.tables import offline_config


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("formats")) as process:
        yield process


def create(gamay, table, types, **index_config):
    fields = [
        {"name": name, "dataType": kind.rstrip("[]"), "singleValueField": not kind.endswith("[]")}
        for name, kind in types.items()
    ]
    schema = {"schemaName": table, "dimensionFieldSpecs": fields}
    gamay.create_table(schema, offline_config(table, **index_config))


def load(gamay, table, content, input_format, rows):
    reply = gamay.send_file(table, content, input_format)
    assert reply.status == 200, reply
    gamay.wait_for_count(table, rows)


def written(write, table, **options):
    file = io.BytesIO()
    write(table, file, **options)
    return file.getvalue()


WRITERS = {
    "plain": ("parquet", parquet.write_table, {"compression": "zstd"}),
    "int96": ("parquet", parquet.write_table, {"use_deprecated_int96_timestamps": True}),
    "second": (
        "parquet",
        parquet.write_table,
        {"data_page_version": "2.0", "use_dictionary": False, "store_decimal_as_integer": True},
    ),
    "stripes": ("orc", orc.write_table, {"compression": "snappy"}),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_logical_types_keep_their_meaning(gamay, writer):
    at = datetime(2024, 3, 31, 1, 2, 3, 456789, tzinfo=UTC)
    rows = pa.table(
        {
            "at_ms": pa.array([at], pa.timestamp("us", "UTC")),
            "on_day": [date(1899, 12, 31)],
            "price": pa.array([Decimal("-1234.50")], pa.decimal128(9, 2)),
            "tags": [["a", "é"]],
            "doc": [{"at": at, "sums": [Decimal("0.10")]}],
        }
    )
    types = ["LONG", "DATE", "BIG_DECIMAL", "STRING[]", "JSON"]
    create(gamay, writer, dict(zip(rows.column_names, types, strict=True)))
    input_format, write, options = WRITERS[writer]
    load(gamay, writer, written(write, rows, **options), input_format, 1)
    doc = '{"at":"2024-03-31T01:02:03.456789Z","sums":[0.10]}'
    assert gamay.rows(f'SELECT at_ms, on_day, price, tags, doc FROM "{writer}"') == [
        [1711846923456, "1899-12-31", "-1234.5", ["a", "é"], doc]
    ]


@pytest.mark.parametrize("writer", WRITERS)
def test_the_end_of_time_does_not_wrap_around(gamay, writer):
    table = f"far_{writer}"
    create(gamay, table, {"until_ms": "LONG"})
    rows = pa.table({"until_ms": [datetime(9999, 12, 31, tzinfo=UTC)]})
    input_format, write, options = WRITERS[writer]
    load(gamay, table, written(write, rows, **options), input_format, 1)
    assert gamay.rows(f"SELECT until_ms FROM {table}") == [[253402214400000]]


def test_a_uuid_needs_no_arrow_schema(gamay):
    key = uuid.UUID(int=2**127 + 1)
    create(gamay, "keys", {"id": "STRING"})
    rows = pa.table({"id": pa.array([key.bytes], pa.uuid())})
    load(gamay, "keys", written(parquet.write_table, rows, store_schema=False), "parquet", 1)
    assert gamay.rows("SELECT id FROM keys") == [[str(key)]]


def test_a_german_spreadsheet_loads_and_an_ambiguous_one_changes_nothing(gamay):
    create(gamay, "sales", {"city": "STRING", "amount": "DOUBLE", "sold_on": "DATE"})
    text = "Umsatz;;\r\n;;\r\nCity ;Amount;Sold on\r\nKöln;1.234,5;02.01.2024\r\n;;\r\n"
    load(gamay, "sales", text.encode("utf-16"), "csv", 1)
    refused = gamay.send_file("sales", text.replace("1.234,5", "1.234").encode(), "csv")
    assert refused.status == 400
    assert "line 4" in refused.json()["error"]
    assert "decimalSeparator" in refused.json()["error"]
    assert gamay.rows("SELECT city, amount, sold_on FROM sales") == [["Köln", 1234.5, "2024-01-02"]]


def test_a_long_string_with_a_json_index_is_stored_whole(gamay):
    doc = json.dumps({"pad": "x" * 594, "last": "end"})
    assert len(doc) == 620
    create(gamay, "docs", {"doc": "STRING"}, jsonIndexColumns=["doc"])
    quoted = doc.replace('"', '""')
    load(gamay, "docs", f'doc\n"{quoted}"\n'.encode(), "csv", 1)
    assert gamay.rows("""SELECT doc FROM docs WHERE JSON_MATCH(doc, '"$.last" = ''end''')""") == [
        [doc]
    ]
