"""Pinot's examples run from their unchanged files, with Pinot's commands.

Their old rows outlast their retention here, since a new segment is kept for some hours.
"""

import csv
import io
import json
import shutil
from collections import Counter
from datetime import datetime
from decimal import Decimal

import fastavro
import pyarrow.parquet
import pytest

from tests.harness.gamay import run_command
from tests.harness.kafka import Topic
from tests.harness.paths import SHARED

EXAMPLES = SHARED / "pinot-examples"

pytestmark = pytest.mark.skipif(not EXAMPLES.is_dir(), reason=f"{EXAMPLES} is absent")


def read_snappy_block(file):
    """fastavro's own reader of these needs one more package."""
    block = file.read(fastavro.schemaless_reader(file, "long"))[:-4]  # Less its checksum.
    size_bytes = next(i for i, byte in enumerate(block) if byte < 128) + 1
    size = sum((byte & 127) << 7 * i for i, byte in enumerate(block[:size_bytes]))
    return io.BytesIO(pyarrow.decompress(block, size, "snappy", asbytes=True))


fastavro.read.BLOCK_READERS["snappy"] = read_snappy_block


def records_in(folder):
    """The rows of an example's data, as other readers than Gamay's see them."""
    records = []
    for path in sorted(folder.glob("rawdata/**/*.*")):
        if path.suffix == ".parquet":
            records += pyarrow.parquet.ParquetFile(path).read().to_pylist()
        elif path.suffix == ".avro":
            with path.open("rb") as file:
                records += fastavro.reader(file)
        else:
            with path.open(newline="") as file:
                records += csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)
    return records


def add_table(gamay, config_file, schema_file):
    return run_command(
        *("AddTable", "-schemaFile", schema_file, "-tableConfigFile", config_file),
        *("-controllerHost", "127.0.0.1", "-controllerPort", gamay.controller.port, "-exec"),
    )


def load(gamay, scratch, example):
    """Loads a batch example, and returns its records."""
    folder = shutil.copytree(EXAMPLES / "batch" / example, scratch / "examples/batch" / example)
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755)  # The originals may be read-only, and the job writes beside them.
    [config], [schema] = folder.glob("*_table_config.json"), folder.glob("*_schema.json")
    added = add_table(gamay, config, schema)
    assert added.returncode == 0, added.stdout
    job = run_command(
        *("LaunchDataIngestionJob", "-jobSpecFile", folder / "ingestionJobSpec.yaml"),
        *("-controllerURI", gamay.controller.url),
        cwd=scratch,
    )
    assert job.returncode == 0, job.stdout
    return records_in(folder)


def add_stream_table(gamay, scratch, config_file, topic):
    """Only the addresses of the config change."""
    config = json.loads(config_file.read_text())
    [stream] = config["ingestionConfig"]["streamIngestionConfig"]["streamConfigMaps"]
    if stream["streamType"] == "kafka":
        stream["stream.kafka.broker.list"] = topic.brokers
        stream["stream.kafka.topic.name"] = topic.name
    (scratch / "table.json").write_text(json.dumps(config))
    [schema] = config_file.parent.glob("*_schema.json")
    return add_table(gamay, scratch / "table.json", schema)


def stream(gamay, scratch, kafka, example):
    """Publishes a stream example's records as JSON, and returns them once they are read."""
    folder = EXAMPLES / "stream" / example
    topic = Topic(kafka.port, partitions=1)
    records = records_in(folder)
    topic.produce((0, json.dumps(record).encode()) for record in records)
    [config] = folder.glob("*_table_config.json")
    added = add_stream_table(gamay, scratch, config, topic)
    assert added.returncode == 0, added.stdout
    gamay.rows(f"SELECT COUNT(*) FROM {example}", "waitForStream=true;timeoutMs=60000")
    return records


def assert_flights(gamay, flights):
    assert gamay.count("airlineStats") == len(flights) == 9746
    rows = gamay.rows(
        "SELECT Carrier, FlightNum, Origin, CAST(ts AS LONG), RandomAirports FROM airlineStats "
        "LIMIT 10000"
    )
    assert sorted(rows) == sorted(
        [
            *(flight["Carrier"], flight["FlightNum"], flight["Origin"]),
            *(flight["DaysSinceEpoch"] * 86_400_000, flight["RandomAirports"] or ["null"]),
        ]
        for flight in flights
    )


def test_airline_stats(gamay, tmp_path):
    assert_flights(gamay, load(gamay, tmp_path, "airlineStats"))


def test_starbucks_stores(gamay, tmp_path):
    stores = load(gamay, tmp_path, "starbucksStores")
    assert gamay.count("starbucksStores") == len(stores) == 6443
    rows = gamay.rows(
        "SELECT name, lat, ST_AsText(location_st_point) FROM starbucksStores LIMIT 9999"
    )
    assert sorted(row[0] for row in rows) == sorted(store["name"].strip() for store in stores)
    assert all(float(point.split()[-1][:-1]) == pytest.approx(lat) for _, lat, point in rows)


def test_clickstream_funnel(gamay, tmp_path):
    clicks = load(gamay, tmp_path, "clickstreamFunnel")
    assert gamay.count("clickstreamFunnel") == len(clicks) == 16


def test_unnest(gamay, tmp_path):
    load(gamay, tmp_path, "testUnnest")
    assert gamay.count("testUnnest") == 3


@pytest.mark.parametrize(
    "example",
    [
        "clientSalaryNulls",
        *(f"ssb/{table}" for table in ("customer", "dates", "lineorder", "part", "supplier")),
    ],
)
def test_avro_tables(gamay, tmp_path, example):
    records = load(gamay, tmp_path, example)
    table = example.split("/")[-1]
    response = gamay.query(f"SELECT * FROM {table} LIMIT 1000000", "enableNullHandling=true")
    names = response["resultTable"]["dataSchema"]["columnNames"]
    assert Counter(map(tuple, response["resultTable"]["rows"])) == Counter(
        tuple(record[name] for name in names) for record in records
    )


def test_billing(gamay, tmp_path):
    records = load(gamay, tmp_path, "billing")
    assert gamay.count("billing") == 694
    rows = gamay.rows("SELECT customerId, city, isCarOwner, totalToPay FROM billing LIMIT 1000")
    assert Counter((*row[:3], Decimal(row[3])) for row in rows) == Counter(
        (int(r["customerId"]), r["city"], r["isCarOwner"] == "1", Decimal(r["totalToPay"]))
        for r in records
    )


@pytest.mark.parametrize(
    "example", ["dimBaseballTeams", "orders/ordersAPAC", "orders/ordersEU", "orders/ordersUS"]
)
def test_text_tables(gamay, tmp_path, example):
    records = load(gamay, tmp_path, example)
    table = example.split("/")[-1]
    rows = gamay.rows(f"SELECT {', '.join(records[0])} FROM {table} LIMIT 1000")
    assert sorted(rows) == sorted(list(record.values()) for record in records)


def test_lookup_in_the_baseball_teams(gamay, tmp_path):
    records = load(gamay, tmp_path, "dimBaseballTeams")
    rows = gamay.rows(
        "SELECT teamID, lookUp('dimBaseballTeams', 'teamName', 'teamID', teamID) "
        "FROM dimBaseballTeams LIMIT 1000"
    )
    assert dict(rows) == {record["teamID"]: record["teamName"] for record in records}


def test_streamed_airline_stats(gamay, tmp_path, kafka):
    flights = stream(gamay, tmp_path, kafka, "airlineStats")
    assert_flights(gamay, flights)


def test_streamed_daily_sales_are_aggregated(gamay, tmp_path, kafka):
    totals = {}
    for sale in stream(gamay, tmp_path, kafka, "dailySales"):
        key = sale["product_name"], sale["timestamp"] // 86_400_000
        count, total = totals.get(key, (0, 0))
        totals[key] = count + 1, total + sale["price"]
    rows = gamay.rows(
        "SELECT product_name, daysSinceEpoch, sales_count, total_sales FROM dailySales"
    )
    assert sorted(rows) == sorted([*key, *total] for key, total in totals.items())


def test_streamed_github_events(gamay, tmp_path, kafka):
    events = stream(gamay, tmp_path, kafka, "githubEvents")
    rows = gamay.rows("SELECT id, CAST(created_at_timestamp AS LONG) FROM githubEvents LIMIT 1000")
    assert sorted(rows) == sorted(
        [event["id"], datetime.fromisoformat(event["created_at"]).timestamp() * 1000]
        for event in events
    )


def test_stream_configs_without_data_are_accepted_or_refused_by_name(gamay, tmp_path, kafka):
    topic = Topic(kafka.port, partitions=2)
    configs = sorted(EXAMPLES.glob("stream/*/*_table_config.json"))
    without_data = [config for config in configs if not (config.parent / "rawdata").exists()]
    assert len(without_data) == 8
    for config in without_data:
        added = add_stream_table(gamay, tmp_path, config, topic)
        if "kinesis" in config.name:
            assert added.returncode == 1
            assert "kinesis" in added.stdout.lower().replace(config.name.lower(), "")
        else:
            assert added.returncode == 0, added.stdout
            assert gamay.count(config.parent.name) == 0
