"""Tables that Spark writes and reads, in folders, in a Hive metastore and in HDFS."""

import json

import pytest

from tests.harness.network import HOST
from tests.lake.jvm.spark import COLUMNS, MERGE_ON_READ, rows, running_spark


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with running_spark(tmp_path_factory.mktemp("spark", numbered=False)) as running:
        yield running


def delete_file_kinds(spark, table):
    """1 is for positions, and 2 for equality."""
    return set(spark.read(f"(SELECT content FROM {table}.delete_files)")["content"].to_pylist())


@pytest.mark.parametrize("files", ["parquet", "orc"])
def test_iceberg_position_deletes(spark, lake, files):
    properties = f"TBLPROPERTIES ({MERGE_ON_READ}, 'write.format.default'='{files}')"
    table, folder = spark.iceberg(f"positions_{files}", f"PARTITIONED BY (region) {properties}")
    spark.sql(f"ALTER TABLE {table} CREATE TAG whole", f"DELETE FROM {table} WHERE id % 4 = 1")
    lake.attach("t", "iceberg", folder)
    lake.check("t", spark.read(table))
    spark.sql(
        f"INSERT INTO {table} {rows(60, 90)}",
        f"UPDATE {table} SET name = 'changed', region = 'us' WHERE n = 2",
        f"DELETE FROM {table} WHERE id IN (0, 2, 59, 89)",
        f"ALTER TABLE {table} RENAME COLUMN place.city TO town",
        f"ALTER TABLE {table} RENAME COLUMN name TO label",
        f"ALTER TABLE {table} ALTER COLUMN n TYPE BIGINT",
    )
    assert delete_file_kinds(spark, table) == {1}
    lake.check("t", spark.read(table))
    lake.check("t FOR VERSION AS OF 'whole'", spark.read(f"{table} VERSION AS OF 'whole'"))


@pytest.mark.parametrize("files", ["parquet", "orc"])
def test_iceberg_equality_deletes_spare_later_rows(spark, lake, files):
    properties = f"TBLPROPERTIES ({MERGE_ON_READ}, 'write.format.default'='{files}')"
    table, folder = spark.iceberg(f"equality_{files}", properties)
    spark.call("deleteEqual", table, ["n"], [{"n": 3}])
    pairs = [{"n": 1, "name": "name 8"}, {"n": 5, "name": None}]
    spark.call("deleteEqual", table, ["n", "name"], pairs)
    assert spark.read(table).num_rows == 60 - 9 - 1 - 2
    spark.sql(f"INSERT INTO {table} {rows(60, 90)}", f"DELETE FROM {table} WHERE id IN (2, 61)")
    assert delete_file_kinds(spark, table) == {1, 2}
    lake.attach("t", "iceberg", folder)
    lake.check("t", spark.read(table))
    spark.sql(f"ALTER TABLE {table} RENAME COLUMN n TO m")
    lake.check("t", spark.read(table), ["id", "m"])


def test_iceberg_equality_deletes_keep_to_their_partition_unless_they_have_none(spark, lake):
    table, folder = spark.iceberg("equality_partitioned", "PARTITIONED BY (region)")
    spark.call("deleteEqual", table, ["n"], [{"n": 3, "region": "eu"}])
    spark.sql(f"ALTER TABLE {table} DROP PARTITION FIELD region")
    spark.call("deleteEqual", table, ["n"], [{"n": 4}])
    expected = spark.read(table)
    assert expected.num_rows == 60 - 3 - 8
    lake.attach("t", "iceberg", folder)
    lake.check("t", expected)


def test_iceberg_transforms_as_java_computes_them(spark, lake):
    transforms = "bucket(2, name), bucket(2, price), days(ts), months(day), truncate(40, id)"
    table, folder = spark.iceberg("transforms", f"PARTITIONED BY ({transforms})")
    lake.attach("t", "iceberg", folder)
    lake.check("t", spark.read(table))


@pytest.mark.parametrize(
    ("name", "setting", "words"),
    [
        ("v3", "'format-version'='3'", "format version 3"),
        ("row_files", "'write.format.default'='avro'", "AVRO"),
    ],
    ids=["v3", "row_files"],
)
def test_iceberg_refusals(spark, lake, name, setting, words):
    _, folder = spark.iceberg(name, f"TBLPROPERTIES ({setting})")
    lake.check_refused("iceberg", folder, words)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_delta_column_mapping(spark, lake, mode):
    mapped = f"PARTITIONED BY (region) TBLPROPERTIES ('delta.columnMapping.mode'='{mode}')"
    table, folder = spark.delta(f"mapped_by_{mode}", mapped)
    spark.sql(
        f"ALTER TABLE {table} RENAME COLUMN region TO area",
        f"ALTER TABLE {table} RENAME COLUMN place.city TO town",
        f"ALTER TABLE {table} DROP COLUMN name",
        f"ALTER TABLE {table} ADD COLUMN name STRING",
        f"UPDATE {table} SET name = 'again' WHERE area = 'eu' AND n < 3",
    )
    lake.attach("t", "delta", folder)
    lake.check("t", spark.read(table))
    lake.check("t FOR VERSION AS OF 0", spark.read(f"{table} VERSION AS OF 0"))


def test_delta_checkpoint_in_parts(spark, lake):
    clauses = "PARTITIONED BY (region) TBLPROPERTIES ('delta.checkpointInterval'='2')"
    table, folder = spark.delta("checkpoint_in_parts", clauses)
    spark.sql(
        "SET spark.databricks.delta.checkpoint.partSize = 4",
        f"INSERT INTO {table} {rows(60, 90)}",
        f"DELETE FROM {table} WHERE n = 3",
        "RESET spark.databricks.delta.checkpoint.partSize",
        f"INSERT INTO {table} {rows(90, 99)}",
    )
    expected, log = spark.read(table), folder / "_delta_log"
    assert json.loads((log / "_last_checkpoint").read_text())["parts"] > 1
    for version in range(2):
        (log / f"{version:020}.json").unlink()
    lake.attach("t", "delta", folder)
    lake.check("t", expected)


def test_delta_deletion_vectors_are_refused(spark, lake):
    table, folder = spark.delta("vectors", "TBLPROPERTIES ('delta.enableDeletionVectors'='true')")
    spark.sql(f"DELETE FROM {table} WHERE n = 3")
    assert list(folder.glob("deletion_vector_*"))
    lake.check_refused("delta", folder, "deletion vector")


def test_delta_v2_checkpoints_are_refused(spark, lake):
    _, folder = spark.delta("v2", "TBLPROPERTIES ('delta.checkpointPolicy'='v2')")
    lake.check_refused("delta", folder, "v2Checkpoint")


@pytest.mark.parametrize(("version", "hive_style"), [("8", "true"), ("6", "false")])
def test_hudi_copy_on_write(spark, lake, version, hive_style):
    def write(operation, query):
        settings = {
            "write.table.version": version,
            "write.auto.upgrade": "false",
            "datasource.write.hive_style_partitioning": hive_style,
        }
        return spark.hudi(f"version_{version}", operation, query, settings)

    folder = write("insert", rows(0, 60))
    assert f"hoodie.table.version={version}" in (folder / ".hoodie/hoodie.properties").read_text()
    lake.attach("t", "hudi", folder)
    lake.check("t", spark.read_hudi(folder))
    write("upsert", rows(50, 70).replace("'name '", "'changed '"))
    write("delete", rows(10, 20))
    lake.check("t", spark.read_hudi(folder))
    write("insert_overwrite", rows(100, 120) + " WHERE id % 3 = 0")
    write("upsert", rows(121, 122, "NULLIF(id, 0) AS added,"))
    expected = spark.read_hudi(folder)
    assert "added" in expected.column_names
    lake.check("t", expected)


def test_hudi_without_partitions_and_with_its_metadata_table(spark, lake):
    settings = {"datasource.write.partitionpath.field": "", "metadata.enable": "true"}
    folder = spark.hudi("flat", "bulk_insert", rows(0, 60), settings)
    lake.attach("t", "hudi", folder)
    lake.check("t", spark.read_hudi(folder))
    lake.check_refused("parquet", folder, "USING hudi")


def test_hudi_merge_on_read_is_refused(spark, lake):
    settings = {"datasource.write.table.type": "MERGE_ON_READ"}
    folder = spark.hudi("merging", "insert", rows(0, 1), settings)
    lake.check_refused("hudi", folder, "MERGE_ON_READ")


@pytest.mark.parametrize("kind", ["STORED AS parquet", "STORED AS orc", "USING parquet"])
def test_hive_partitions_are_where_the_metastore_says(spark, lake, kind):
    database = kind.lower().replace(" ", "_")
    table = f"{database}.t"
    home, elsewhere = spark.folder / "home" / database, spark.folder / "elsewhere" / database
    spark.sql(
        f"CREATE DATABASE {database}",
        f"CREATE TABLE {table} ({COLUMNS}) {kind} PARTITIONED BY (region) LOCATION '{home}'",
        f"INSERT INTO {table} {rows(0, 60)}",
    )
    lake.attach_catalog("hive", "hive", spark.metastore)
    assert table in lake.names("SHOW TABLES FROM hive")
    lake.check(f"hive.{table}", spark.read(table))
    spark.sql(
        f"ALTER TABLE {table} ADD PARTITION (region = 'a/b') LOCATION '{elsewhere}'",
        f"INSERT INTO {table} PARTITION (region = 'a/b') "
        f"SELECT id, n, name, price, day, ts, place, tags FROM ({rows(60, 70)})",
        f"INSERT INTO {table} "
        f"SELECT id, n, name, price, day, ts, place, tags, NULL FROM ({rows(70, 75)})",
        f"ALTER TABLE {table} DROP PARTITION (region = 'us')",
        f"ALTER TABLE {table} ADD COLUMNS (added INT)",
    )
    assert list(elsewhere.glob("part-*"))
    assert list(home.glob("region=us/part-*"))
    lake.check(f"hive.{table}", spark.read(table))


def test_hive_holds_iceberg_and_delta_tables_made_later(spark, lake):
    spark.sql("CREATE DATABASE later")
    lake.attach_catalog("hive", "hive", spark.metastore)
    for table, using in ("iceberg_hive.later.i", "iceberg"), ("spark_catalog.later.d", "delta"):
        spark.sql(f"CREATE TABLE {table} USING {using} PARTITIONED BY (region) AS {rows(0, 60)}")
        name = "hive." + table.partition(".")[2]
        lake.check(name, spark.read(table), ["id"])
        spark.sql(f"DELETE FROM {table} WHERE n = 3")
        lake.check(name, spark.read(table))


def test_hive_holds_hudi_tables(spark, lake):
    sync = {"enable": "true", "mode": "hms", "metastore.uris": spark.metastore, "table": "synced"}
    settings = {f"datasource.hive_sync.{key}": value for key, value in sync.items()}
    spark.hudi("synced", "insert", rows(0, 60), settings)
    folder = spark.hudi("synced", "delete", rows(10, 20))
    assert spark.read("(SELECT id FROM default.synced)").num_rows == 50
    lake.attach_catalog("hive", "hive", spark.metastore)
    lake.check('hive."default".synced', spark.read_hudi(folder))


@pytest.mark.parametrize(
    ("name", "clauses"),
    [
        ("lines_of_text", "STORED AS textfile"),
        ("acid", "STORED AS orc TBLPROPERTIES ('transactional'='true')"),
    ],
    ids=["text", "transactional"],
)
def test_hive_refusals_name_the_table(spark, lake, name, clauses):
    spark.sql(
        "CREATE DATABASE IF NOT EXISTS odd",
        f"CREATE TABLE odd.{name} (id INT) CLUSTERED BY (id) INTO 2 BUCKETS {clauses}",
    )
    lake.attach_catalog("hive", "hive", spark.metastore)
    with lake.refuses(name):
        lake.rows(f"SELECT * FROM hive.odd.{name}")


@pytest.fixture(scope="module")
def hdfs(spark):
    """The name node's RPC and HTTP addresses."""
    return [f"{HOST}:{port}" for port in spark.call("startHdfs")]


@pytest.mark.parametrize("using", ["parquet", "orc", "delta"])
def test_hdfs_folders(spark, hdfs, lake, using):
    rpc, http = hdfs
    location = f"hdfs://{rpc}/lake/{using}"
    spark.sql(
        f"CREATE TABLE in_hdfs_{using} USING {using} PARTITIONED BY (region) "
        f"LOCATION '{location}' AS {rows(0, 60)}"
    )
    expected = spark.read(f"in_hdfs_{using}")
    lake.attach("t", using, location, webhdfsUrl=f"http://{http}")
    lake.check("t", expected, ["id", "region"])
    lake.attach("t", using, f"webhdfs://{http}/lake/{using}", webhdfsUser="reader")
    lake.check("t", expected, [])


def test_hdfs_under_a_hive_catalog(spark, hdfs, lake):
    rpc, http = hdfs
    spark.sql(
        f"CREATE DATABASE remote LOCATION 'hdfs://{rpc}/remote'",
        f"CREATE TABLE iceberg_hive.remote.t USING iceberg AS {rows(0, 60)}",
    )
    lake.attach_catalog("hive", "hive", spark.metastore, webhdfsUrl=f"http://{http}")
    lake.check("hive.remote.t", spark.read("iceberg_hive.remote.t"), ["id"])
