"""Writes the archive that lets test_recorded.py read Spark's tables without a JVM.

scripts/env --file tests/lake/environment.yml python -m tests.lake.jvm.record
"""

import io
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq

from tests.lake.jvm.spark import MERGE_ON_READ, rows, running_spark
from tests.lake.test_recorded import ARCHIVE, BUCKET


def iceberg(spark):
    # Its files name each other by their whole URIs, so the folder poses as the bucket.
    viewfs = "org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme"
    (spark.folder / "iceberg").mkdir()
    for key, value in {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "hadoop",
        ".warehouse": f"s3://{BUCKET}",
        ".hadoop.fs.s3.impl": viewfs,
        f".hadoop.fs.viewfs.mounttable.{BUCKET}.link./iceberg": f"file://{spark.folder}/iceberg",
    }.items():
        spark.sql(f"SET `spark.sql.catalog.bucket{key}`={value}")
    table = "bucket.iceberg.t"
    clauses = f"PARTITIONED BY (region) TBLPROPERTIES ({MERGE_ON_READ})"
    spark.sql(f"CREATE TABLE {table} USING iceberg {clauses} AS {rows(0, 60)}")
    spark.call("deleteEqual", table, ["n"], [{"n": 3, "region": "eu"}])
    spark.sql(
        f"UPDATE {table} SET name = 'changed' WHERE n = 2",
        f"ALTER TABLE {table} DROP PARTITION FIELD region",
    )
    pairs = [{"n": 1, "name": "name 8"}, {"n": 5, "name": None}]
    spark.call("deleteEqual", table, ["n", "name"], pairs)
    spark.sql(
        f"ALTER TABLE {table} SET TBLPROPERTIES ('write.format.default'='orc')",
        f"INSERT INTO {table} {rows(60, 90)}",
        f"DELETE FROM {table} WHERE id IN (2, 61)",
    )
    return spark.read(table)


def delta(spark):
    properties = "'delta.columnMapping.mode'='name', 'delta.checkpointInterval'='3'"
    spark.sql("SET spark.databricks.delta.checkpoint.partSize = 2")
    table, _ = spark.delta("t", f"PARTITIONED BY (region) TBLPROPERTIES ({properties})")
    spark.sql(
        f"ALTER TABLE {table} RENAME COLUMN region TO area",
        f"ALTER TABLE {table} RENAME COLUMN place.city TO town",
        f"ALTER TABLE {table} DROP COLUMN name",
        f"ALTER TABLE {table} ADD COLUMN name STRING",
        f"UPDATE {table} SET name = 'again' WHERE area = 'eu' AND n < 3",
    )
    return spark.read(table)


def hudi(spark):
    spark.hudi("t", "insert", rows(0, 60))
    spark.hudi("t", "delete", rows(10, 20))
    spark.hudi("t", "insert_overwrite", rows(100, 120) + " WHERE id % 3 = 0")
    return spark.read_hudi(spark.hudi("t", "upsert", rows(58, 59, "NULLIF(id, 0) AS added,")))


def main():
    with TemporaryDirectory() as name, running_spark(folder := Path(name)) as spark:
        for write in iceberg, delta, hudi:
            pq.write_table(write(spark), folder / write.__name__ / "answer.parquet")
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for using in "iceberg", "delta", "hudi":
                for path in sorted((folder / using).rglob("*")):
                    if path.is_file() and not path.match(".*.crc"):
                        entry = tarfile.TarInfo(str(path.relative_to(folder)))
                        entry.size = path.stat().st_size
                        archive.addfile(entry, io.BytesIO(path.read_bytes()))


if __name__ == "__main__":
    main()
