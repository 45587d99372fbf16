"""External tables, side indexes and clustered tables that earlier versions stored still answer.

To add a folder for a new format: scripts/env python -m tests.e2e.test_stored_lake NAME
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.e2e.star import STANDARD, checked
from tests.harness.fixtures import gamay_on_fixture, write_fixture
from tests.harness.waiting import wait_for

# An index is of a file at one place and with one time, so these never change.
LAKE = Path("/tmp/gamay-stored-lake")
MODIFIED = 1_700_000_000
FILES, ROWS = 3, 500
LOOKUPS = {
    "bitmap": "bitmap = 301",
    "range": '"range" = 301',
    "bloom": "bloom = 301",
    "bloom_range": "bloom_range = 301",
    "text": "TEXT_MATCH(text, 'n301')",
}


def place_files(source):
    """Other runs may be reading them."""
    LAKE.mkdir(exist_ok=True)
    for file in source.iterdir():
        with tempfile.NamedTemporaryFile(dir=LAKE, prefix=".", delete=False) as copy:
            copy.write(file.read_bytes())
        os.utime(copy.name, (MODIFIED, MODIFIED))
        Path(copy.name).replace(LAKE / file.name)


def indexed_counts(gamay):
    return [row[3] for row in gamay.rows("SHOW INDEXES ON t")]


def test_older_side_indexes_and_clustering_still_prune(tmp_path):
    gamay = gamay_on_fixture("lake_v1", tmp_path)
    place_files(gamay.data_dir / "lake")
    stored = set(gamay.data_dir.glob("deep-store/*/*.seg"))
    with gamay:
        assert indexed_counts(gamay) == [FILES] * len(LOOKUPS)
        for condition in LOOKUPS.values():
            response = checked(gamay, f"SELECT id FROM t WHERE {condition}")
            assert response["resultTable"]["rows"] == [[301]]
            assert response["numSegmentsPrunedByValue"] == FILES - 1

        gamay.wait_for_count("hashed", FILES * ROWS)
        gamay.rows("REFRESH TABLE hashed")
        response = checked(gamay, "SELECT id FROM hashed WHERE id = 301 AND text = 'n301'")
        assert response["resultTable"]["rows"] == [[301]]
        assert response["numSegmentsQueried"] == 1
    assert "without its index" not in gamay.log()
    assert set(gamay.data_dir.glob("deep-store/*/*.seg")) <= stored, "something was built again"


def fill(gamay):
    (source := gamay.data_dir / "lake").mkdir()
    for file in range(FILES):
        ids = range(file, FILES * ROWS, FILES)
        columns = dict.fromkeys(["id", *LOOKUPS], ids) | {"text": [f"n{i}" for i in ids]}
        pq.write_table(pa.table(columns), source / f"{file}.parquet")
    shutil.rmtree(LAKE, ignore_errors=True)
    place_files(source)
    gamay.rows(f"CREATE EXTERNAL TABLE t USING parquet LOCATION '{LAKE}'")
    for kind in LOOKUPS:
        gamay.rows(f'CREATE INDEX by_{kind} ON t ("{kind}") USING {kind}')
    wait_for("the indexes", lambda: indexed_counts(gamay) == [FILES] * len(LOOKUPS))
    gamay.rows("""CREATE TABLE hashed (id LONG, text STRING) CLUSTER BY HASH (id, text)
                  WITH (clustering.rowsPerSegment = 300)""")
    gamay.rows("INSERT INTO hashed SELECT id, text FROM t", STANDARD)
    gamay.rows("REFRESH TABLE hashed")


if __name__ == "__main__":
    write_fixture(sys.argv[1], fill)
