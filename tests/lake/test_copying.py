"""INSERT INTO ... SELECT brings rows into a native table, and COPY writes them to a file."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow.fs
import pyarrow.parquet as pq
import pytest

from tests.e2e import star
from tests.e2e import test_stored_formats as all_types
from tests.harness.gamay import Gamay
from tests.harness.s3 import ACCESS_KEY, SECRET_KEY
from tests.harness.security import Security, as_user
from tests.harness.tables import offline_config
from tests.lake.parquet_tables import (
    ask,
    create,
    error_of,
    keys_of,
    total,
    with_clause,
    write_numbered,
)

ALL_COLUMNS = ", ".join(f'"{name}"' for name in all_types.COLUMNS)


@pytest.fixture
def source(gamay, tmp_path):
    """The rows of the external table `source`."""
    rows = write_numbered(tmp_path / "lake", 3, 1000)
    create(gamay, "source", tmp_path / "lake")
    return rows


def written(gamay, sql):
    response = ask(gamay, sql)
    assert response["resultTable"]["dataSchema"]["columnNames"] == ["rows"]
    [[count]] = response["rows"]
    return count


def create_all_types(gamay, table):
    schema = all_types.schema(table) | {"enableColumnBasedNullHandling": True}
    gamay.create_table(schema, offline_config(table))


def fill_all_types(gamay):
    create_all_types(gamay, "t")
    rows = [*all_types.rows(300), dict.fromkeys(all_types.COLUMNS) | {"id": 1000, "ts": 0}]
    gamay.add_segment("t", rows)
    return rows


def test_insert_matches_columns_by_name_or_by_its_list(gamay, source):
    gamay.rows("CREATE TABLE t (id LONG, x LONG, y LONG)")
    assert written(gamay, "INSERT INTO t SELECT y, id, x FROM source") == 3000
    sums = "SELECT COUNT(*), SUM(x), SUM(y) FROM t"
    x, y = total(source, "x"), total(source, "y")
    assert ask(gamay, sums)["rows"] == [[3000, x, y]]
    assert written(gamay, "INSERT INTO t (id, y, x) SELECT id, x, y FROM source") == 3000
    assert written(gamay, "INSERT INTO t SELECT * FROM source WHERE id < 0") == 0
    gamay.crash_and_restart()
    gamay.wait_for_count("t", 6000)
    assert ask(gamay, sums)["rows"] == [[6000, x + y, x + y]]


def test_insert_keeps_every_type_and_its_nulls(gamay):
    rows = fill_all_types(gamay)
    create_all_types(gamay, "twin")
    assert written(gamay, "INSERT INTO twin SELECT * FROM t") == len(rows)
    ours, theirs = (ask(gamay, f"SELECT * FROM {t} ORDER BY id")["rows"] for t in ("twin", "t"))
    assert ours == theirs


def test_insert_shows_all_of_its_rows_or_none(gamay, tmp_path):
    write_numbered(tmp_path / "lake", 6, 100_000)
    create(gamay, "source", tmp_path / "lake")
    gamay.rows("CREATE TABLE t (id LONG, x LONG)")
    failing = "INSERT INTO t SELECT id, x / (id - 599999) AS x FROM source"
    assert "zero" in error_of(gamay, failing)
    counts = {gamay.count("t")}
    assert counts == {0}
    with ThreadPoolExecutor() as pool:
        request = {"sql": "INSERT INTO t SELECT id, x FROM source", "queryOptions": star.STANDARD}
        inserting = pool.submit(gamay.controller.call, "POST", "/sql", request)
        while not inserting.done():
            counts.add(gamay.count("t"))
        assert inserting.result()["exceptions"] == []
    assert counts | {gamay.count("t")} == {0, 600_000}


@pytest.mark.usefixtures("source")
def test_insert_refuses_what_it_cannot_store(gamay):
    gamay.rows("CREATE TABLE t (id LONG)")
    star.create_sales(gamay, star.streamed())
    for statement, reason in [
        ("source SELECT * FROM source", "external"),
        ("sales SELECT id AS n FROM source", "offline"),
        ("nowhere SELECT id FROM source", "nowhere"),
        ("t SELECT id AS stray FROM source", "stray"),
        ("t (stray) SELECT id FROM source", "stray"),
        ("t (id) SELECT id, x FROM source", "column"),
    ]:
        assert reason in error_of(gamay, f"INSERT INTO {statement}").lower()
    assert [gamay.count(table) for table in ("t", "sales", "source")] == [0, 0, 3000]


def test_copy_writes_every_type_and_its_nulls(gamay, tmp_path):
    rows, file = fill_all_types(gamay), tmp_path / "out.parquet"
    assert written(gamay, f"COPY (SELECT {ALL_COLUMNS} FROM t ORDER BY id) TO '{file}'") == 301
    parsers = {
        "exact": Decimal,
        "moment": lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
        "day": date.fromisoformat,
        "digest": bytes.fromhex,
    }
    found = pq.read_table(file).to_pylist()
    for row, given in zip(found[:-1], rows[:-1], strict=True):
        # A BIG_DECIMAL may be written as text, and a timestamp without its zone.
        row |= {"exact": Decimal(row["exact"]), "moment": row["moment"].replace(tzinfo=UTC)}
        assert row == given | {name: parse(given[name]) for name, parse in parsers.items()}
    assert found[-1] == rows[-1]


def test_copy_writes_decimals_and_empty_results(gamay, source, tmp_path):
    query = "SELECT CAST(id / 4.0 AS DECIMAL(9, 2)) AS d FROM source WHERE id < {} ORDER BY id"
    for count in (0, len(source)):
        file = tmp_path / f"{count}.parquet"
        assert written(gamay, f"COPY ({query.format(count)}) TO '{file}'") == count
        assert pq.read_table(file)["d"].to_pylist() == [Decimal(i) / 4 for i in range(count)]


def test_copy_writes_to_s3_once(gamay, source, bucket):
    target = f"'{bucket.uri}/out/rows.parquet' {with_clause(keys_of(bucket))}"
    statement = f"COPY (SELECT id, x, y FROM source ORDER BY id) TO {target}"
    assert written(gamay, statement) == 3000
    assert "exists" in error_of(gamay, statement)
    store = pyarrow.fs.S3FileSystem(
        access_key=ACCESS_KEY,
        secret_key=SECRET_KEY,
        region="us-east-1",
        endpoint_override=bucket.endpoint,
    )
    copy = pq.read_table(f"{bucket.name}/out/rows.parquet", filesystem=store)
    assert copy.to_pydict() == source.to_pydict()

    create(gamay, "again", f"{bucket.uri}/out", **keys_of(bucket))
    assert ask(gamay, "SELECT SUM(x) FROM again")["rows"] == [[total(source)]]
    assert "again" in error_of(gamay, statement.replace("rows.parquet", "more.parquet"))


@pytest.mark.usefixtures("source")
def test_a_refused_or_failed_copy_leaves_no_file(gamay, tmp_path):
    (out := tmp_path / "out").mkdir()
    (taken := out / "taken.parquet").write_text("mine")
    for column, file, reason in [
        ("id", taken, "exists"),
        ("id", out / "rows.csv", ".parquet"),
        ("id", tmp_path / "lake/more.parquet", "source"),
        ("id", tmp_path / "lake/below/more.parquet", "source"),
        ("id", out / "../lake/more.parquet", "source"),
        ("x / (id - 2999) AS x", out / "failed.parquet", "zero"),
    ]:
        assert reason in error_of(gamay, f"COPY (SELECT {column} FROM source) TO '{file}'")
    two_in_one = f"SET clientQueryId='a;timeoutMs=1'; COPY (SELECT 1) TO '{out}/one.parquet'"
    assert "semicolon" in error_of(gamay, two_in_one)
    assert (list(out.iterdir()), taken.read_text()) == ([taken], "mine")
    assert len(list((tmp_path / "lake").iterdir())) == 3


def test_insert_needs_both_tables_and_copy_an_administrator(tmp_path):
    (out := tmp_path / "out").mkdir()
    security = Security(
        tmp_path,
        reader={"read": ["*"]},
        writer={"write": ["t"]},
        both={"read": ["source"], "write": ["t"]},
        owner={"manage": ["*"]},
    )
    flags = [*security.flags, f"--file-root={out}"]
    with Gamay(tmp_path / "gamay", *flags, connect=security.connect) as gamay:
        for table in ("source", "t"):
            gamay.rows(f"CREATE TABLE {table} (id INT)")
        gamay.add_segment("source", [{"id": 1}])

        def status(user, sql):
            request = {"sql": sql}
            return gamay.broker.send("POST", "/query/sql", request, headers=as_user(user)).status

        insert = "INSERT INTO t SELECT id FROM source"
        assert [status(user, insert) for user in ("reader", "writer", "both")] == [403, 403, 200]
        copy = f"COPY (SELECT id FROM t) TO '{out}/rows.parquet'"
        assert status("owner", copy) == 403
        assert written(gamay, copy) == 1


def test_insert_into_a_hybrid_table_must_name_the_half(gamay, source):
    star.create_sales(gamay, star.streamed())
    segments = {"segmentsConfig": {"replication": "1", "timeColumnName": "ts"}}
    gamay.controller.call("POST", "/tables", offline_config("sales") | segments)
    rows = "SELECT 1 AS n, 1700000000000 AS ts"
    assert "sales_OFFLINE" in error_of(gamay, f"INSERT INTO sales {rows}")
    gamay.rows(f"INSERT INTO sales_OFFLINE {rows}")
    assert gamay.count("sales_OFFLINE") == 1
