"""Spark, as the writer and the reader of tables."""

from contextlib import contextmanager
from itertools import count

import pyarrow.parquet as pq

from tests.lake.jvm.programs import java

_UNSHADED_ICEBERG = ("iceberg-api", "iceberg-bundled", "iceberg-common", "iceberg-core")
MERGE_ON_READ = ", ".join(f"'write.{verb}.mode'='merge-on-read'" for verb in ("delete", "update"))

COLUMNS = """id BIGINT, n INT, name STRING, price DECIMAL(9, 2), day DATE, ts TIMESTAMP,
    place STRUCT<city: STRING, zip: BIGINT>, tags ARRAY<BIGINT>, region STRING"""


def rows(first, end, more=""):
    return f"""
        SELECT id, CAST(id % 7 AS INT) AS n, IF(id % 5 = 0, NULL, CONCAT('name ', id % 11)) AS name,
          CAST(id / 4 AS DECIMAL(9, 2)) AS price, DATE_ADD('1969-12-20', INT(id % 30)) AS day,
          TIMESTAMP_MICROS((id - 20) * 3600000123) AS ts,
          NAMED_STRUCT('city', CONCAT('c', id % 3), 'zip', id * 2) AS place,
          ARRAY(id, id + 1) AS tags, {more} ELT(INT(id % 3) + 1, 'eu', 'us', 'far east') AS region
        FROM RANGE({first}, {end})"""


class Spark:
    def __init__(self, program):
        self.call, self.folder, self.metastore = program.call, program.folder, program.uri
        self._answers = count()

    def sql(self, *statements):
        for statement in statements:
            self.call("sql", statement)

    def write(self, query, using, path, mode="append", options=None):
        self.call("write", query, using, mode, {"path": str(path), **(options or {})})

    def read(self, source):
        path = self.folder / "answers" / str(next(self._answers))
        self.write(f"SELECT * FROM {source}", "parquet", path)
        return pq.read_table(path, coerce_int96_timestamp_unit="us")

    def iceberg(self, name, clauses):
        """Makes a table of 60 rows, and gives its name and its folder."""
        self.sql(f"CREATE TABLE iceberg.db.{name} USING iceberg {clauses} AS {rows(0, 60)}")
        return f"iceberg.db.{name}", self.folder / "iceberg/db" / name

    def delta(self, name, clauses):
        folder = self.folder / "delta" / name
        self.sql(f"CREATE TABLE delta.`{folder}` USING delta {clauses} AS {rows(0, 60)}")
        return f"delta.`{folder}`", folder

    def hudi(self, name, operation, query, settings=None):
        settings = {
            "table.name": name,
            "embed.timeline.server": "false",
            "write.markers.type": "DIRECT",
            "metadata.enable": "false",
            "datasource.write.operation": operation,
            "datasource.write.recordkey.field": "id",
            "datasource.write.precombine.field": "n",
            "datasource.write.partitionpath.field": "region",
            **(settings or {}),
        }
        folder = self.folder / "hudi" / name
        options = {f"hoodie.{key}": value for key, value in settings.items()}
        self.write(query, "hudi", folder, options=options)
        return folder

    def read_hudi(self, folder):
        self.sql(f"CREATE OR REPLACE TEMP VIEW latest USING hudi OPTIONS (path '{folder}')")
        return self.read("latest")


@contextmanager
def running_spark(folder):
    with java("Spark.java", folder, without=_UNSHADED_ICEBERG) as program:
        yield Spark(program)
