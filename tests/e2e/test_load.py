"""`gamay load`, as a newcomer meets it."""

import gzip
import json
from datetime import date, datetime
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from tests.harness.gamay import Gamay, json_lines, run_command
from tests.harness.waiting import wait_for

ORDERS = (
    "Order Id,Placed At,Zip,Total,Paid,Items\n"
    "1,2024-03-01 10:00:00,01234,12.5,true,2\n"
    "2,2024-03-02 11:30:00,90210,7,false,\n"
)


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("load")) as process:
        yield process


def load(gamay, *arguments, status=0):
    result = run_command("load", *arguments, "--controller", gamay.controller.url)
    assert result.returncode == status, result.stdout
    return result.stdout


def rows(gamay, sql):
    return gamay.rows(sql, "dialect=standard")


def tables(gamay):
    return gamay.controller.call("GET", "/tables")["tables"]


def test_from_a_file_to_an_answer_with_no_server(tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)
    result = run_command(
        *("load", "orders.csv", "--controller-port", 0, "--broker-port", 0),
        *("--query", "SELECT SUM(Total) AS total FROM orders"),
        cwd=tmp_path,
    )
    assert result.returncode == 0, result.stdout
    assert '{"name": "Zip", "dataType": "STRING"}' in result.stdout
    assert '"timeColumnName": "Placed_At"' in result.stdout
    assert result.stdout.splitlines()[-2].strip() == "19.5"
    assert [path.name for path in tmp_path.iterdir()] == ["orders.csv"]


def test_its_own_server_stays_up_and_keeps_its_data(tmp_path):
    (file := tmp_path / "orders.csv").write_text(ORDERS)
    with Gamay(tmp_path, str(file), command="load") as gamay:
        wait_for("the load", lambda: "Gamay is running" in gamay.log())
        assert gamay.count("orders") == 2
    with Gamay(tmp_path) as gamay:
        assert gamay.count("orders") == 2


def test_values_keep_their_meaning_and_a_repeat_adds_nothing(gamay, tmp_path):
    (file := tmp_path / "2024 orders.csv.gz").write_bytes(gzip.compress(ORDERS.encode()))
    load(gamay, file)
    assert "existing table t_2024_orders" in load(gamay, file)
    query = "SELECT Order_Id, Placed_At, Zip, Total, Paid, Items FROM t_2024_orders ORDER BY 1"
    assert rows(gamay, query) == [
        [1, "2024-03-01 10:00:00.0", "01234", 12.5, True, 2],
        [2, "2024-03-02 11:30:00.0", "90210", 7, False, None],
    ]
    assert gamay.rows("SELECT SUM(Items) FROM t_2024_orders") == [[2]]


def test_a_folder_of_several_formats_becomes_one_table(gamay, tmp_path):
    (tmp_path / "a.csv").write_text("id,name\n1,csv\n")
    (tmp_path / "b.data").write_bytes(json_lines([{"id": 2, "name": "json", "tags": ["x", "y"]}]))
    pyarrow.parquet.write_table(pa.table({"id": [3], "name": ["parquet"]}), tmp_path / "c.parquet")
    pyarrow.orc.write_table(pa.table({"id": [4], "name": ["orc"]}), tmp_path / "d.orc")
    fields = [{"name": "id", "type": "int"}, {"name": "name", "type": "string"}]
    with (tmp_path / "e.avro").open("wb") as file:
        schema = {"type": "record", "name": "r", "fields": fields}
        fastavro.writer(file, schema, [{"id": 5, "name": "avro"}])
    (tmp_path / "_SUCCESS").touch()
    load(gamay, tmp_path, "--table", "mixed")
    assert rows(gamay, "SELECT name, tags FROM mixed ORDER BY id") == [
        ["csv", None],
        ["json", ["x", "y"]],
        ["parquet", None],
        ["orc", None],
        ["avro", None],
    ]


def test_parquet_types_carry_over(gamay, tmp_path):
    record = {
        "price": Decimal("12.30"),
        "day": date(2024, 2, 29),
        "seen": datetime(2024, 2, 29, 1, 2, 3),
        "place": {"city": "Lyon"},
    }
    pyarrow.parquet.write_table(pa.Table.from_pylist([record]), tmp_path / "typed.parquet")
    load(gamay, tmp_path / "typed.parquet")
    [[price, day, seen, place]] = rows(gamay, 'SELECT price, "day", seen, place FROM typed')
    assert (Decimal(str(price)), day, seen) == (
        record["price"],
        "2024-02-29",
        "2024-02-29 01:02:03.0",
    )
    assert json.loads(place) == record["place"]


def test_the_last_row_counts_for_the_types(gamay, tmp_path):
    records = [{"n": 1, "code": 1}] * 50_000 + [{"n": 0.5, "code": "x", "late": True}]
    (file := tmp_path / "late.json").write_bytes(json_lines(records))
    load(gamay, file)
    assert rows(gamay, "SELECT SUM(n), MAX(code), COUNT(late) FROM late") == [[50_000.5, "x", 1]]


def test_a_time_with_gaps_is_not_filled_from_the_clock(gamay, tmp_path):
    (file := tmp_path / "gaps.csv").write_text("id,seen\n1,2024-03-01T10:00:00Z\n2,\n")
    load(gamay, file)
    assert rows(gamay, "SELECT id FROM gaps WHERE seen IS NULL") == [[2]]


def test_a_dry_run_or_a_failure_leaves_no_table(gamay, tmp_path):
    before = tables(gamay)
    (good := tmp_path / "good.csv").write_text("a,b\n1,2\n")
    (bad := tmp_path / "bad.csv").write_text("a,b\n1,2\n3,4,5\n")
    assert '"schemaName": "good"' in load(gamay, good, "--dry-run")
    assert "bad.csv: line 3" in load(gamay, good, bad, status=1)
    assert "absent.csv" in load(gamay, tmp_path / "absent.csv", status=1)
    assert "--table" in load(gamay, good, "--table", "a/b", status=1)
    assert tables(gamay) == before


def test_the_query_goes_to_the_cluster_that_was_loaded(gamay, tmp_path):
    (tmp_path / "asked.csv").write_text("n\n40\n2\n")
    output = load(gamay, tmp_path / "asked.csv", "--query", "SELECT SUM(n) AS total FROM asked")
    assert output.splitlines()[-2].strip() == "42"
