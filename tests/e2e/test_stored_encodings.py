"""Columns that earlier versions compressed, shredded or scaled still give the right rows.

To add a folder for a new format: scripts/env python -m tests.e2e.test_stored_encodings NAME
"""

import sys

import pytest

from tests.harness.fixtures import gamay_on_fixture, write_fixture
from tests.harness.tables import offline_config

ROW_COUNT = 34_000
# A comment names the encoding that the column had when its folder was made.
COLUMNS = {
    "id": ("INT", lambda i: i),
    "url": ("STRING", lambda i: f"https://example.com/page/{i // 2}"),  # Compressed dictionary.
    "note": ("STRING", lambda i: f"pump {i} failed" if i % 9 else ""),  # Compressed rows.
    "document": ("JSON", lambda i: f'{{"a":{{"k":{i % 7}}},"n":{i // 50}}}'),  # Shredded.
    "price": ("DOUBLE", lambda i: i / 100),  # Decimal.
    "bonus": ("LONG", lambda i: i * 1_000_003 if i % 100 == 0 else 5),  # Sparse.
}
ROWS = [[make(i) for _, make in COLUMNS.values()] for i in range(ROW_COUNT)]

CASES = [
    ("url = 'https://example.com/page/77'", [154, 155]),
    ("note LIKE '%p 3399_ f%'", [i for i in range(33_990, ROW_COUNT) if i % 9]),
    ("jsonPathLong(document, '$.a.k') = 3", range(3, ROW_COUNT, 7)),
    ("price BETWEEN 0.07 AND 0.095", [7, 8, 9]),
    ("bonus > 5", range(100, ROW_COUNT, 100)),
]


@pytest.mark.parametrize("name", ["encodings_v2"])
def test_older_encodings_are_read_right(tmp_path, name):
    with gamay_on_fixture(name, tmp_path) as gamay:
        gamay.wait_for_count("encoded", ROW_COUNT)
        sql = f"SELECT {', '.join(COLUMNS)} FROM encoded ORDER BY id LIMIT {ROW_COUNT}"
        assert gamay.rows(sql) == ROWS
        for condition, ids in CASES:
            sql = f"SELECT COUNT(*), SUM(id) FROM encoded WHERE {condition}"
            assert gamay.rows(sql) == [[len(ids), sum(ids)]], condition


def fill(gamay):
    specs = [{"name": name, "dataType": kind} for name, (kind, _) in COLUMNS.items()]
    config = offline_config("encoded", noDictionaryColumns=["price", "bonus"])
    gamay.create_table({"schemaName": "encoded", "dimensionFieldSpecs": specs}, config)
    gamay.add_segment("encoded", [dict(zip(COLUMNS, row, strict=True)) for row in ROWS])


if __name__ == "__main__":
    write_fixture(sys.argv[1], fill)
