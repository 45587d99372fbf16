"""Iceberg tables that pyiceberg writes and reads, by their location and in a REST catalog."""

import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.transforms import BucketTransform, IdentityTransform, MonthTransform
from pyiceberg.typedef import Record
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType

from tests.harness.s3 import ACCESS_KEY, SECRET_KEY
from tests.lake.answers import s3_keys
from tests.lake.rest_catalog import CREDENTIAL, TOKEN, WAREHOUSE, serving
from tests.lake.samples import all_types, events

each_version = pytest.mark.parametrize("version", ["1", "2"])


@pytest.fixture
def catalog(tmp_path):
    uri, warehouse = f"sqlite:///{tmp_path}/catalog.db", f"file://{tmp_path}/warehouse"
    with SqlCatalog("test", uri=uri, warehouse=warehouse) as made:
        made.create_namespace("db")
        yield made


def create(catalog, rows, *partitions, name="db.t", version="2", **more):
    """Each partition is a column and a transform."""
    table = catalog.create_table(name, rows.schema, properties={"format-version": version}, **more)
    with table.update_spec() as spec:
        for column, transform in partitions:
            spec.add_field(column, transform)
    table.append(rows)
    return table


def create_in_s3(catalog, bucket):
    catalog.properties |= {
        "s3.endpoint": bucket.endpoint,
        "s3.region": "us-east-1",
        "s3.access-key-id": ACCESS_KEY,
        "s3.secret-access-key": SECRET_KEY,
    }
    return create(catalog, events(0, 40), ("region", "identity"), location=f"{bucket.uri}/t")


def local(uri):
    return Path(uri.removeprefix("file://"))


def read(table, snapshot=None):
    return table.scan(snapshot_id=snapshot).to_arrow()


@each_version
def test_appends_deletes_and_overwrites(lake, catalog, version):
    table = create(catalog, events(0, 40), ("region", "identity"), version=version)
    lake.attach("t", "iceberg", local(table.location()))
    lake.check("t", read(table))
    table.append(events(40, 60))
    table.delete("n = 2")
    table.delete("region = 'us'")
    lake.check("t", read(table))
    table.overwrite(events(100, 110), "id < 30")
    lake.check("t", read(table), ["id", "region"])
    table.delete()
    lake.check("t", read(table), ["id"])


def test_all_types(lake, catalog):
    rows = all_types(300, without=["i8", "i16"])
    table = create(catalog, rows[:75])
    for first in 75, 150, 225:
        table.append(rows.take(list(range(first, first + 75))))
    lake.attach("t", "iceberg", local(table.location()))
    lake.check("t", read(table))


def test_a_table_without_a_snapshot(lake, catalog):
    table = catalog.create_table("db.t", events(0, 0).schema)
    lake.attach("t", "iceberg", table.location())
    lake.check("t", read(table))


@pytest.mark.parametrize(
    ("transform", "columns"),
    [
        ("identity", "n name price day ts"),
        ("bucket[4]", "id n name price day ts"),
        ("truncate[3]", "id n name"),
        ("truncate[150]", "price"),
        ("year", "day ts"),
        ("month", "day ts"),
        ("day", "day ts"),
        ("hour", "ts"),
    ],
)
def test_partition_transforms(lake, catalog, transform, columns):
    for column in columns.split():
        table = create(catalog, events(10, 30), (column, transform), name=f"db.by_{column}")
        lake.attach("t", "iceberg", local(table.location()))
        lake.check("t", read(table), [column])


@each_version
def test_partitions_evolve(lake, catalog, version):
    table = create(catalog, events(0, 15), version=version)
    with table.update_spec() as spec:
        spec.add_field("region", IdentityTransform()).add_field("day", MonthTransform(), "monthly")
    table.append(events(15, 30))
    with table.update_spec() as spec:
        spec.remove_field("monthly").add_field("id", BucketTransform(2))
    table.append(events(30, 45))
    table.update_schema().rename_column("day", "born").commit()
    lake.attach("t", "iceberg", local(table.location()))
    lake.check("t", read(table), ["id", "region", "born"])


@each_version
def test_columns_are_followed_by_id(lake, catalog, version):
    table = create(catalog, events(0, 30), ("n", "bucket[2]"), version=version)
    lake.attach("t", "iceberg", local(table.location()))
    lake.check("t", read(table), [])
    with table.update_schema() as schema:
        schema.update_column("n", LongType()).update_column("ratio", DoubleType())
        schema.update_column("price", DecimalType(20, 2))
        schema.rename_column("region", "area").rename_column("place.at.zip", "code")
        schema.delete_column("name").add_column(("place", "street"), StringType())
    with table.update_schema() as schema:
        schema.add_column("name", StringType()).add_column("region", LongType())
        schema.move_first("ts")
    lake.check("t", read(table))
    row = {"id": 30, "n": 2**40, "name": "again", "region": 7, "place": {"street": "High"}}
    table.append(pa.Table.from_pylist([row], table.schema().as_arrow()))
    lake.check("t", read(table))


def test_added_files_are_read_through_the_name_mapping(lake, catalog, tmp_path):
    table = create(catalog, events(0, 20))
    pq.write_table(events(20, 40), tmp_path / "added.parquet")
    table.add_files([f"file://{tmp_path}/added.parquet"])
    with table.update_schema() as schema:
        schema.rename_column("name", "label").rename_column("place.city", "town")
    lake.attach("t", "iceberg", local(table.location()))
    lake.check("t", read(table))


def test_time_travel(lake, catalog):
    table = create(catalog, events(0, 20))
    first, pinned = table.current_snapshot(), table.metadata_location
    table.manage_snapshots().create_tag(first.snapshot_id, "early").commit()
    time.sleep(0.002)
    table.update_schema().rename_column("name", "label").commit()
    table.delete("n = 2")
    second = table.current_snapshot()
    table.manage_snapshots().create_branch(second.snapshot_id, "audit").commit()
    table.append(events(20, 30).rename_columns({"name": "label"}), branch="audit")

    def at(milliseconds):
        moment = datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat("T", "milliseconds")
        return f"t FOR TIMESTAMP AS OF '{moment.replace('+00:00', 'Z')}'"

    lake.attach("t", "iceberg", local(table.location()))
    lake.attach("pinned", "iceberg", pinned)
    for source, snapshot in {
        "t": second,
        "pinned": first,
        f"t FOR VERSION AS OF {first.snapshot_id}": first,
        "t FOR VERSION AS OF 'early'": first,
        "t FOR VERSION AS OF 'audit'": table.snapshot_by_name("audit"),
        at(first.timestamp_ms): first,
        at(second.timestamp_ms - 1): first,
        at(second.timestamp_ms): second,
    }.items():
        lake.check(source, read(table, snapshot.snapshot_id), ["id"])
    for source, words in {
        "t FOR VERSION AS OF 12345": "12345",
        "t FOR VERSION AS OF 'unheard'": "unheard",
        at(first.timestamp_ms - 1): "",
    }.items():
        with lake.refuses(words):
            lake.rows(f"SELECT * FROM {source}")


def test_refusals(lake, catalog):
    table = create(catalog, events(0, 20))
    folder, metadata = local(table.location()), local(table.metadata_location)
    lake.check_refused("parquet", folder, "USING iceberg")
    (data,) = folder.rglob("*.parquet")
    data.unlink()
    lake.check_refused("iceberg", folder, data.name)
    newer = json.loads(metadata.read_text()) | {"format-version": 3, "next-row-id": 20}
    (folder / "metadata/00009-newer.metadata.json").write_text(json.dumps(newer))
    lake.check_refused("iceberg", folder, "format version 3")


def test_a_table_in_s3(lake, catalog, bucket):
    table = create_in_s3(catalog, bucket)
    table.delete("n = 2")
    lake.attach("t", "iceberg", table.location(), **s3_keys(bucket))
    lake.check("t", read(table), ["id", "region"])
    with serving(catalog) as uri:
        lake.attach_catalog(
            "ice", "iceberg", uri, warehouse=WAREHOUSE, token=TOKEN, **s3_keys(bucket)
        )
        lake.check("ice.db.t", read(table), ["id"])


@pytest.mark.parametrize("keys", [{"token": TOKEN}, {"credential": CREDENTIAL}], ids=min)
def test_a_rest_catalog(lake, catalog, keys):
    names = ["db.a", "db.b", "db.c", "other.a"]
    catalog.create_namespace("other")
    for i, name in enumerate(names):
        create(catalog, events(i, 20), name=name)
    with serving(catalog) as uri:
        lake.attach_catalog("ice", "iceberg", uri, warehouse=WAREHOUSE, **keys)
        assert lake.names("SHOW CATALOGS") == ["ice"]
        assert lake.names("SHOW TABLES FROM ice") == names
        client = RestCatalog("client", uri=uri, warehouse=WAREHOUSE, token=TOKEN)
        for name in names:
            lake.check(f"ice.{name}", read(client.load_table(name)), ["id"])
        with lake.refuses("later"):
            lake.rows("SELECT * FROM ice.db.later")
        table = create(catalog, events(0, 20), name="db.later")
        first = table.current_snapshot().snapshot_id
        lake.check("ice.db.later", read(table), [])
        table.append(events(20, 30))
        lake.check("ice.db.later", read(table), [])
        lake.check(f"ice.db.later FOR VERSION AS OF {first}", read(table, first), [])
        lake.rows("DROP CATALOG ice")
        assert lake.names("SHOW CATALOGS") == []


@pytest.mark.parametrize("keys", [{}, {"token": "wrong"}, {"credential": "id:wrong"}], ids=str)
def test_a_rest_catalog_refuses_strangers(lake, catalog, keys):
    with serving(catalog) as uri, lake.refuses("401"):
        lake.attach_catalog("ice", "iceberg", uri, warehouse=WAREHOUSE, **keys)
        lake.rows("SHOW TABLES FROM ice")


def test_a_dropped_table_never_stands_for_its_successor(lake, catalog):
    create(catalog, events(0, 10)).append(events(10, 10))
    catalog.drop_table("db.t")
    time.sleep(0.02)  # Times of change are kept in milliseconds.
    lake.check_refused("iceberg", create(catalog, events(100, 5)).location(), "two tables")


@pytest.mark.parametrize("column", ["pair", "items"])
def test_an_equality_delete_by_a_nested_value_is_refused(lake, catalog, column):
    table = create(catalog, pa.table({"id": [1], "pair": [{"a": 1}], "items": [[1]]}))
    data = next(iter(table.scan().plan_files())).file
    deletes = DataFile.from_args(
        content=DataFileContent.EQUALITY_DELETES,
        file_path=data.file_path,
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=1,
        file_size_in_bytes=data.file_size_in_bytes,
        equality_ids=[table.schema().find_field(column).field_id],
    )
    deletes.spec_id = 0
    with table.transaction() as changes, changes.update_snapshot().fast_append() as snapshot:
        snapshot.append_data_file(deletes)
    lake.check_refused("iceberg", table.location(), "not a primitive field")


def test_nothing_is_copied_into_a_table_that_was_never_read(lake, catalog):
    target = local(create(catalog, events(0, 10)).location()) / "data/new/a.parquet"
    with lake.refuses("never writes"):
        lake.rows(f"COPY (SELECT 1 AS a) TO '{target}'")
    assert not target.exists()
