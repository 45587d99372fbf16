"""Folders of Parquet and ORC files that pyarrow writes, and the statements about lake tables."""

from datetime import date

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from tests.harness.s3 import SECRET_KEY
from tests.lake.answers import s3_keys
from tests.lake.samples import all_types, events

WRITERS = {"parquet": pq.write_table, "orc": orc.write_table}
each_format = pytest.mark.parametrize("using", WRITERS)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "table").mkdir()
    return tmp_path / "table"


def write(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[path.suffix[1:]](table, path)


def ids(*values):
    return pa.table({"id": pa.array(values, pa.int64())})


@pytest.mark.parametrize(
    "settings",
    [
        {"write_page_index": True, "max_rows_per_page": 16},
        {"use_dictionary": False, "compression": "zstd", "store_decimal_as_integer": True},
        {"data_page_version": "2.0", "compression": "gzip", "store_schema": False},
        {"use_deprecated_int96_timestamps": True, "write_statistics": False},
    ],
    ids=["page_index", "no_dictionary", "page_v2", "int96"],
)
def test_all_types_in_parquet(lake, folder, settings):
    pq.write_table(all_types(300), folder / "0.parquet", row_group_size=70, **settings)
    lake.attach("t", "parquet", folder)
    lake.check("t", pq.read_table(folder / "0.parquet", coerce_int96_timestamp_unit="us"))


def test_all_types_in_orc(lake, folder):
    table, path = all_types(300, without=["guid", "clock"]), folder / "0.orc"
    orc.write_table(table, path, stripe_size=1, batch_size=70, row_index_stride=16)
    assert orc.ORCFile(path).nstripes > 1
    lake.attach("t", "orc", folder)
    lake.check("t", in_microseconds(orc.read_table(path)))


def in_microseconds(table):
    """pyarrow reads ORC's timestamps as nanoseconds, which Python has no type for."""
    fields = [
        each.with_type(pa.timestamp("us", each.type.tz))
        if pa.types.is_timestamp(each.type)
        else each
        for each in table.schema
    ]
    return table.cast(pa.schema(fields))


def test_hive_partitions(lake, folder):
    table = events(0, 40).drop_columns("ts")
    keys = pa.schema({"n": pa.int64(), "region": pa.string(), "day": pa.date32()})
    partitioning = ds.partitioning(keys, flavor="hive")
    table = table.set_column(1, "n", table["n"].cast(pa.int64()))
    ds.write_dataset(table, folder, format="parquet", partitioning=partitioning)
    lake.attach("t", "parquet", folder)
    lake.check("t", ds.dataset(folder, partitioning=partitioning).to_table())


@each_format
@pytest.mark.parametrize(
    ("texts", "values"),
    [
        (["-1", "0", "__HIVE_DEFAULT_PARTITION__"], [-1, 0, None]),
        (["01", "10"], ["01", "10"]),
        (["1969-12-31", "2024-02-29"], [date(1969, 12, 31), date(2024, 2, 29)]),
        (["2024-02-29", "7", "a%2Fb+c"], ["2024-02-29", "7", "a/b+c"]),
    ],
    ids=["long", "leading_zero", "date", "mixed"],
)
def test_partition_types(lake, folder, using, texts, values):
    for i, text in enumerate(texts):
        write(folder / f"p={text}/0.{using}", ids(i))
    lake.attach("t", using, folder)
    lake.check("t", pa.table({"id": range(len(values)), "p": values}))


@each_format
def test_the_schema_is_the_union_of_the_files(lake, folder, using):
    parts = [
        pa.table({"id": [0, 1], "n": pa.array([-1, None], pa.int32()), "old": ["a", "b"]}),
        pa.table({"n": [2**40, 3], "id": [2, 3], "added": [0.5, None]}),
    ]
    for i, part in enumerate(parts):
        write(folder / f"{i}.{using}", part)
    lake.attach("t", using, folder)
    lake.check("t", pa.concat_tables(parts, promote_options="permissive"))


def test_hidden_names_are_skipped(lake, folder):
    for i, name in enumerate(["0", "_1", ".2", "_temporary/3", ".staging/4"]):
        write(folder / f"{name}.parquet", ids(i))
    (folder / "_SUCCESS").touch()
    lake.attach("t", "parquet", f"file:{folder}")
    lake.check("t", ds.dataset(folder).to_table())


@each_format
def test_a_null_in_a_list_needs_lists_as_json(lake, folder, using):
    table = pa.table({"id": range(4), "gappy": [[1, None], [], None, [2]]})
    write(folder / f"0.{using}", table)
    lake.attach("t", using, folder)
    for words in "gappy", "listsAsJson":
        with lake.refuses(words):
            lake.rows("SELECT * FROM t")
    lake.attach("t", using, folder, listsAsJson=True)
    lake.check("t", table, lists_as_json=True)


@each_format
@pytest.mark.parametrize("harm", ["missing", "cut", "zeroed"])
def test_a_harmed_file_is_named(lake, folder, using, harm):
    path = folder / f"unlucky.{using}"
    write(folder / f"sound.{using}", events(0, 20))
    write(path, events(20, 40))
    lake.attach("t", using, folder, refreshInterval="1h")
    content = path.read_bytes()
    if harm == "missing":
        path.unlink()
    else:
        path.write_bytes(content[: len(content) // 2] if harm == "cut" else bytes(len(content)))
    with lake.refuses(path.name):
        lake.rows("SELECT * FROM t")


def test_refresh_finds_new_files_and_forgets_removed_ones(lake, folder):
    write(folder / "0.parquet", ids(0))
    lake.attach("t", "parquet", folder, refreshInterval="1h")
    lake.check("t", ids(0))
    write(folder / "1.parquet", ids(1))
    lake.check("t", ids(0))
    (folder / "0.parquet").unlink()
    lake.rows("REFRESH TABLE t")
    lake.check("t", ids(1))


def test_a_table_from_create_to_drop(lake, folder):
    table, create = events(0, 10), f"t USING parquet LOCATION '{folder}'"
    write(folder / "0.parquet", table)
    lake.rows(f"CREATE EXTERNAL TABLE {create}")
    lake.rows(f"CREATE EXTERNAL TABLE IF NOT EXISTS {create}")
    with lake.refuses("exists"):
        lake.rows(f"CREATE EXTERNAL TABLE {create}")
    assert lake.names("SHOW TABLES") == ["t"]
    described = {row[0]: row[1] for row in lake.rows("DESCRIBE t")}
    kinds = ["LONG", "INT", "STRING", "FLOAT", "DECIMAL", "DATE", "TIMESTAMP", "JSON", "STRING"]
    assert [described[name] for name in table.column_names] == kinds
    lake.gamay.crash_and_restart()
    lake.check("t", table, [])
    statement = lake.rows("SHOW CREATE TABLE t")[0][0]
    lake.rows("DROP TABLE t")
    assert lake.names("SHOW TABLES") == []
    lake.rows(statement)
    lake.check("t", table, [])


@pytest.mark.parametrize("using", ["parquet", "orc", "iceberg", "delta", "hudi"])
def test_a_table_that_cannot_be_read_is_not_made(lake, folder, using):
    with lake.refuses("absent"):
        lake.attach("t", using, folder / "absent")
    assert lake.names("SHOW TABLES") == []


@each_format
def test_a_folder_in_s3(lake, folder, bucket, using):
    for i, region in enumerate(["eu", "far%20east"]):
        path = folder / f"region={region}/{i}.{using}"
        write(path, events(20 * i, 20 * i + 20).drop_columns("region"))
        bucket.put(f"table/{path.relative_to(folder)}", path.read_bytes())
    bucket.put(f"table2/0.{using}", b"of another table")
    lake.attach("t", using, f"{bucket.uri}/table", **s3_keys(bucket))
    expected = ds.dataset(folder, format=using, partitioning="hive").to_table()
    lake.check("t", in_microseconds(expected), ["id", "region"])
    assert SECRET_KEY not in str(lake.rows("SHOW CREATE TABLE t"))


def test_a_table_is_as_fresh_under_its_offline_name(lake, folder):
    write(folder / "0.parquet", ids(1))
    lake.attach("t", "parquet", folder)
    assert lake.rows("SELECT COUNT(*) FROM t_OFFLINE") == [[1]]
    write(folder / "1.parquet", ids(2))
    assert lake.rows("SELECT COUNT(*) FROM t_offline") == [[2]]


def test_a_folder_that_vanishes_is_no_empty_table(lake, folder):
    write(folder / "0.parquet", ids(1))
    lake.attach("t", "parquet", folder)
    assert lake.rows("SELECT COUNT(*) FROM t") == [[1]]
    folder.rename(folder.with_name("elsewhere"))
    with lake.refuses("does not exist"):
        lake.rows("SELECT COUNT(*) FROM t")


def test_a_file_outside_the_partitions_gives_its_own_value(lake, folder):
    write(folder / "stored.parquet", ids(1).append_column("day", [[5]]))
    write(folder / "absent.parquet", ids(2))
    write(folder / "day=6/0.parquet", ids(3))
    write(folder / "day=__HIVE_DEFAULT_PARTITION__/0.parquet", ids(4).append_column("day", [[7]]))
    lake.attach("t", "parquet", folder)
    assert lake.rows('SELECT "day" FROM t ORDER BY id') == [[5], [None], [6], [None]]
    assert lake.rows('SELECT id FROM t WHERE "day" = 5') == [[1]]
