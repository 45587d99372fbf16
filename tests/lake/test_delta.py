"""Delta tables that delta-rs writes and reads."""

import json
import os
from datetime import datetime

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from tests.harness.s3 import ACCESS_KEY, SECRET_KEY
from tests.lake.answers import s3_keys
from tests.lake.samples import all_types, events


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "table"


def read(location, **settings):
    return DeltaTable(location, **settings).to_pyarrow_table(engine="datafusion")


def commit_file(folder, version):
    return folder / f"_delta_log/{version:020}.json"


@pytest.mark.parametrize("partitions", [None, ["region"]], ids=["flat", "partitioned"])
def test_appends_deletes_updates_and_overwrites(lake, folder, partitions):
    write_deltalake(folder, events(0, 40), partition_by=partitions)
    lake.attach("t", "delta", folder)
    lake.check("t", read(folder))
    write_deltalake(folder, events(40, 60), mode="append")
    table = DeltaTable(folder)
    table.delete("n = 2")
    table.update({"region": "'moved'"}, predicate="n = 1")
    lake.check("t", read(folder))
    write_deltalake(folder, events(50, 70), mode="overwrite", predicate="id >= 50")
    DeltaTable(folder).optimize.compact()
    lake.check("t", read(folder), ["id", "region"])
    DeltaTable(folder).restore(1)
    lake.check("t", read(folder), ["id"])
    DeltaTable(folder).delete()
    lake.check("t", read(folder), ["id"])


def test_all_types(lake, folder):
    rows = all_types(300, without=["guid", "clock", "raw3"])
    for first in range(0, 300, 75):  # delta-rs aborts on slices of nested columns.
        write_deltalake(folder, rows.take(list(range(first, first + 75))), mode="append")
    lake.attach("t", "delta", folder)
    lake.check("t", read(folder))


@pytest.mark.parametrize("column", ["flag", "i16", "i64", "f64", "day", "wall", "instant"])
def test_partition_types(lake, folder, column):
    write_deltalake(folder, all_types(20).select([column, "id"]), partition_by=[column])
    lake.attach("t", "delta", folder)
    lake.check("t", read(folder))


def test_the_schema_and_the_partitions_change(lake, folder):
    write_deltalake(folder, events(0, 20).drop_columns("name"), partition_by=["region"])
    lake.attach("t", "delta", folder)
    lake.check("t", read(folder), [])
    wider = pa.table({"id": [20], "name": ["new"], "place": [{"street": "High"}], "region": ["eu"]})
    write_deltalake(folder, wider, mode="append", schema_mode="merge")
    lake.check("t", read(folder))
    other = pa.table({"id": [1, 2], "n": ["text", "now"], "region": [7, 8]})
    write_deltalake(folder, other, mode="overwrite", schema_mode="overwrite", partition_by=["n"])
    lake.check("t", read(folder))
    lake.check("t FOR VERSION AS OF 0", read(folder, version=0), ["region"])


@pytest.mark.parametrize("pointer", [True, False], ids=["last_checkpoint", "listing"])
def test_a_checkpoint_stands_for_the_commits_before_it(lake, folder, pointer):
    for first in 0, 20, 40:
        write_deltalake(folder, events(first, first + 20), mode="append", partition_by=["region"])
    table = DeltaTable(folder)
    table.delete("n = 2")
    table.create_checkpoint()
    table.delete("region = 'us'")
    write_deltalake(folder, events(60, 70), mode="append")
    for version in range(3):
        commit_file(folder, version).unlink()
    if not pointer:
        (folder / "_delta_log/_last_checkpoint").unlink()
    lake.attach("t", "delta", folder)
    lake.check("t", read(folder))
    lake.check("t FOR VERSION AS OF 3", read(folder, version=3), ["region"])
    with lake.refuses("version"):
        lake.rows("SELECT * FROM t FOR VERSION AS OF 1")


def test_time_travel(lake, folder):
    moments = ["2024-01-02T03:04:05.678Z", "2024-02-01T00:00:00.000Z", "2024-03-01T00:00:00.000Z"]
    for version, moment in enumerate(moments):
        write_deltalake(folder, events(10 * version, 10 * version + 15), mode="overwrite")
        # Readers take a commit's time from its file or from its content, so both are set.
        path = commit_file(folder, version)
        milliseconds = round(datetime.fromisoformat(moment).timestamp() * 1000)
        actions = [json.loads(line) for line in path.read_text().splitlines()]
        for action in actions:
            action.get("commitInfo", {})["timestamp"] = milliseconds
        path.write_text("".join(json.dumps(action) + "\n" for action in actions))
        os.utime(path, ns=(milliseconds * 10**6,) * 2)
    lake.attach("t", "delta", folder)
    for version in range(3):
        lake.check(f"t FOR VERSION AS OF {version}", read(folder, version=version), ["id"])
    for moment in [*moments, "2024-01-31T23:59:59.999Z"]:
        table = DeltaTable(folder)
        table.load_as_version(moment)
        lake.check(
            f"t FOR TIMESTAMP AS OF '{moment}'", table.to_pyarrow_table(engine="datafusion"), []
        )
    for clause, words in {
        "VERSION AS OF 12345": "12345",
        "TIMESTAMP AS OF '2024-01-02T03:04:05.677Z'": "",
    }.items():
        with lake.refuses(words):
            lake.rows(f"SELECT * FROM t FOR {clause}")


def test_refusals(lake, folder):
    write_deltalake(folder, events(0, 20))
    lake.check_refused("parquet", folder, "USING delta")
    (data,) = folder.glob("*.parquet")
    data.unlink()
    lake.check_refused("delta", folder, data.name)
    features = dict.fromkeys(["readerFeatures", "writerFeatures"], ("timestampNtz", "unheardOf"))
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7, **features}
    commit_file(folder, 1).write_text(json.dumps({"protocol": protocol}) + "\n")
    lake.check_refused("delta", folder, "unheardOf")


def test_a_table_in_s3(lake, bucket):
    location = f"{bucket.uri}/t"
    options = {
        "aws_endpoint_url": bucket.endpoint,
        "aws_region": "us-east-1",
        "aws_access_key_id": ACCESS_KEY,
        "aws_secret_access_key": SECRET_KEY,
        "aws_allow_http": "true",
    }
    write_deltalake(location, events(0, 40), partition_by=["region"], storage_options=options)
    table = DeltaTable(location, storage_options=options)
    table.create_checkpoint()
    table.delete("n = 2")
    lake.attach("t", "delta", location, **s3_keys(bucket))
    lake.check("t", table.to_pyarrow_table(engine="datafusion"), ["id", "region"])
