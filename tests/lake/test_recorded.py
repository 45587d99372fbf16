"""What only Spark writes: Iceberg's delete files, Delta's column mapping, and Hudi.

jvm/record.py made the archive, which has each table and Spark's answer.
"""

import tarfile
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.harness.s3 import Bucket
from tests.lake.answers import s3_keys

ARCHIVE = Path(__file__).with_name("recorded.tar.xz")
BUCKET = "recorded"


@pytest.fixture(scope="module")
def recorded(minio):
    """The bucket, and the answers."""
    answers = {}
    with closing(Bucket(minio.port, BUCKET)) as bucket, tarfile.open(ARCHIVE) as archive:
        for entry in archive:
            using, _, rest = entry.name.partition("/")
            if rest == "answer.parquet":
                answers[using] = pq.read_table(archive.extractfile(entry))
            else:
                bucket.put(entry.name, archive.extractfile(entry).read())
    return bucket, answers


@pytest.mark.parametrize("using", ["iceberg", "delta", "hudi"])
def test_a_table_of_sparks(lake, recorded, using):
    bucket, answers = recorded
    lake.attach("t", using, f"{bucket.uri}/{using}/t", refreshInterval="1h", **s3_keys(bucket))
    lake.check("t", answers[using])
