"""Each format of message, and tables of several topics, on a real Kafka broker."""

import io
import json
import subprocess
import uuid

import fastavro
import pytest

from tests.e2e.streaming import START, WAIT, stream_of
from tests.harness.gamay import Gamay
from tests.harness.kafka import Topic
from tests.harness.schema_registry import SchemaRegistry, framed
from tests.harness.tables import realtime_config, time_field
from tests.harness.waiting import wait_for

NOW = 1_700_000_000_000
CSV = "csv.CSVMessageDecoder"
AVRO = "avro.SimpleAvroMessageDecoder"
PROTOBUF = "protobuf.ProtoBufMessageDecoder"
FRAMED_AVRO = "avro.confluent.KafkaConfluentSchemaRegistryAvroMessageDecoder"
FRAMED_PROTOBUF = "protobuf.KafkaConfluentSchemaRegistryProtoBufMessageDecoder"
REGISTRY_URL = "schema.registry.rest.url"

ORDER_PROTO = """
syntax = "proto3";
package shop;
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "line.proto";

message Other { int64 other = 1; }
message Order {
  enum State { OPEN = 0; PAID = 1; }
  int64 id = 1;
  google.protobuf.Timestamp ts = 2;
  State state = 3;
  optional int32 discount = 4;
  uint32 big = 5;
  repeated string tags = 6;
  map<int32, Line> lines = 7;
  oneof payment { string card = 8; bytes voucher = 9; }
  google.protobuf.StringValue note = 10;
  google.protobuf.Struct extra = 11;
  google.protobuf.Timestamp due = 12;
}
"""
LINE_PROTO = 'syntax = "proto3"; package shop; message Line { string item = 1; double price = 2; }'


@pytest.fixture(scope="module")
def gamay(tmp_path_factory):
    with Gamay(tmp_path_factory.mktemp("messages")) as process:
        yield process


class Table:
    """A real-time table with `id`, `ts` and these columns, whose types may end with []."""

    def __init__(self, gamay, streams, columns=None, **ingestion):
        self.gamay, self.ingestion = gamay, ingestion
        self.name = f"t{uuid.uuid4().hex}"
        specs = [
            {"name": name, "dataType": kind.removesuffix("[]"), "singleValueField": "[" not in kind}
            for name, kind in ({"id": "LONG"} | (columns or {})).items()
        ]
        schema = {
            "schemaName": self.name,
            "dimensionFieldSpecs": specs,
            "dateTimeFieldSpecs": [time_field("ts")],
        }
        gamay.create_table(schema, self.config(streams))

    def config(self, streams):
        config = realtime_config(self.name, "ts", {}, nullHandlingEnabled=True)
        maps = {"streamIngestionConfig": {"streamConfigMaps": streams}}
        return config | {"ingestionConfig": maps | self.ingestion}

    def call(self, method, route="", body=None):
        return self.gamay.controller.call(method, f"/tables/{self.name}{route}", body)

    def rows(self, columns, options=WAIT):
        sql = f"SELECT {columns} FROM {self.name} ORDER BY id LIMIT 100"
        return self.gamay.rows(sql, f"{options};enableNullHandling=true")

    def ids(self, options=WAIT):
        return [i for [i] in self.rows("id", options)]

    def consumers(self):
        segments = self.call("GET", "/consumingSegmentsInfo")["_segmentToConsumingInfoMap"]
        return {int(name.split("__")[1]): only for name, [only] in segments.items()}

    def rejections(self, partition=0):
        latest = self.consumers()[partition]["rejectedMessages"]["latest"]
        return {each["offset"]: each["cause"] for each in latest}

    def wait_for_stall(self, words):
        def reason():
            return self.call("GET", "/status")["ingestionStatus"]["errorMessage"]

        return wait_for(f"a stall with {words}", reason, lambda text: words in text)


def decoding(topic, decoder, properties):
    return (
        stream_of(topic)
        | {"stream.kafka.decoder.class.name": f"org.apache.pinot.plugin.inputformat.{decoder}"}
        | {f"stream.kafka.decoder.prop.{name}": value for name, value in properties.items()}
    )


def topic_of(kafka, *payloads):
    topic = Topic(kafka.port, 1)
    topic.produce((0, payload) for payload in payloads)
    return topic


def as_json(i):
    return json.dumps({"id": i, "ts": NOW}).encode()


def avro_schema(**fields):
    fields = [{"name": name, "type": kind} for name, kind in fields.items()]
    return {"type": "record", "name": "Event", "fields": fields}


def as_avro(schema, **record):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, record)
    return out.getvalue()


@pytest.fixture
def protoc(tmp_path):
    (tmp_path / "order.proto").write_text(ORDER_PROTO)
    (tmp_path / "line.proto").write_text(LINE_PROTO)

    def run(*arguments, text=""):
        command = ["protoc", *arguments, "order.proto"]
        return subprocess.check_output(command, input=text.encode(), cwd=tmp_path)

    return run


def test_keys_headers_and_places_fill_columns_and_tombstones_are_passed_over(gamay, kafka):
    topic = Topic(kafka.port, 2)
    headers = [("source", b"old"), ("source", b"web"), ("raw", b"\xff"), ("none", None)]
    topic.produce([(1, None), (1, b""), (1, as_json(1))], key="k-1", headers=headers, timestamp=NOW)
    topic.produce([(0, as_json(2))], timestamp=NOW + 1)
    columns = {
        "__key": "STRING",
        "__header$raw": "BYTES",
        "__header$none": "STRING",
        "__metadata$offset": "STRING",
        "__metadata$partition": "INT",
        "__metadata$recordTimestamp": "LONG",
        "origin": "STRING",
    }
    table = Table(
        gamay,
        [stream_of(topic) | {"stream.kafka.metadata.populate": "true"}],
        columns,
        transformConfigs=[
            {"columnName": "origin", "transformFunction": 'upper("__header$source")'}
        ],
    )
    assert table.rows(", ".join(f'"{name}"' for name in columns)) == [
        ["k-1", "ff", None, "2", 1, NOW, "WEB"],
        [None, None, None, "0", 0, NOW + 1, None],
    ]
    assert list(table.rejections(1)) == [1]  # Empty is not null.


def test_protobuf_waits_for_its_descriptor_file(gamay, kafka, protoc, tmp_path):
    full = """id: 1 ts { seconds: 1700000000 nanos: 5000000 } state: PAID discount: 0
        big: 4000000000 tags: "a" tags: "b" card: "visa" note { value: "né" } due { seconds: 7 }
        lines { key: 2 value { item: "pen" price: 1.5 } } lines { key: 1 value { item: "ink" } }
        extra { fields { key: "k" value { list_value { values { bool_value: true }
                                                       values { null_value: NULL_VALUE } } } } }"""
    sparse = 'id: 2 ts { seconds: 1700000000 } voucher: "\\377"'
    orders = [protoc("--encode=shop.Order", text=text) for text in (full, sparse)]
    topic = topic_of(kafka, *orders, orders[0][:-1])
    columns = {
        "state": "STRING",
        "discount": "INT",
        "big": "LONG",
        "tags": "STRING[]",
        "card": "STRING",
        "voucher": "BYTES",
        "note": "STRING",
        "due_second": "LONG",
        "lines": "JSON",
        "extra": "JSON",
    }
    descriptor = tmp_path / "order.desc"
    properties = {"descriptorFile": descriptor.as_uri(), "protoClassName": "Order"}
    due = {"columnName": "due_second", "transformFunction": "jsonPathLong(due, '$.seconds', -1)"}
    table = Table(gamay, [decoding(topic, PROTOBUF, properties)], columns, transformConfigs=[due])
    table.wait_for_stall("order.desc")
    protoc("--include_imports", "--descriptor_set_out=whole.desc")
    (tmp_path / "whole.desc").rename(descriptor)

    [first, second] = table.rows(", ".join(["ts", *columns]))
    assert first[:-2] == [NOW + 5, "PAID", 0, 4_000_000_000, ["a", "b"], "visa", None, "né", 7]
    assert first[-2:] == [
        '{"1":{"item":"ink","price":0.0},"2":{"item":"pen","price":1.5}}',
        '{"k":[true,null]}',
    ]
    assert second[:8] == [NOW, "OPEN", None, 0, None, None, "ff", None]
    assert "not a well-formed Protobuf message" in table.rejections()[2]


def test_protobuf_from_a_registry_over_tls(gamay, kafka, protoc):
    order = protoc("--encode=shop.Order", text='id: 1 lines { key: 1 value { item: "ink" } }')
    second_type, missing_type = b"\2\2", b"\2\4"
    topic = topic_of(kafka, framed(1, second_type + order), framed(1, missing_type + order))
    tls = kafka.folder / "tls"
    with SchemaRegistry(certificate=(tls / "broker.crt", tls / "broker.key")) as registry:
        references = [registry.add_reference("line.proto", LINE_PROTO)]
        registry.add(1, ORDER_PROTO, schemaType="PROTOBUF", references=references)
        properties = {REGISTRY_URL: registry.url}
        table = Table(gamay, [decoding(topic, FRAMED_PROTOBUF, properties)], {"lines": "JSON"})
        table.wait_for_stall("certificate")

        properties["schema.registry.ssl.truststore.type"] = "PEM"
        properties["schema.registry.ssl.truststore.location"] = str(tls / "ca.crt")
        table.call("PUT", body=table.config([decoding(topic, FRAMED_PROTOBUF, properties)]))
        assert table.rows("id, lines") == [[1, '{"1":{"item":"ink","price":0.0}}']]
        assert "no message type at [2]" in table.rejections()[1]


def test_a_registry_that_fails_stalls_and_only_its_own_verdict_rejects(gamay, kafka):
    colour = {"type": "enum", "name": "Colour", "symbols": ["RED", "BLUE"]}
    old, new = avro_schema(id="long", ts="long"), avro_schema(colour=colour, ts="long", id="int")
    first = [framed(1, as_avro(old, id=i, ts=NOW)) for i in range(4)]
    later = framed(2, as_avro(new, id=4, ts=NOW, colour="BLUE"))
    topic = topic_of(kafka, *first)
    with SchemaRegistry(login="ann:hunter2") as registry:
        registry.add(1, json.dumps(old))
        references = [registry.add_reference("Colour", json.dumps(colour))]
        by_reference = avro_schema(colour="Colour", ts="long", id="int")
        registry.add(2, json.dumps(by_reference), references=references)
        registry.add(3, "{}", schemaType="JSON")

        def stream(password):
            login = {"basic.auth.credentials.source": "USER_INFO"}
            login["basic.auth.user.info"] = f"ann:{password}"
            return decoding(topic, FRAMED_AVRO, {REGISTRY_URL: registry.url} | login)

        table = Table(gamay, [stream("hunter1")], {"colour": "STRING"})
        shown = table.wait_for_stall("HTTP 401")
        table.call("PUT", body=table.config([stream("hunter2")]))
        assert table.ids() == [0, 1, 2, 3]
        assert "hunter" not in shown + json.dumps(table.call("GET")) + gamay.log()

        registry.fault = 503
        topic.produce([(0, framed(1, as_avro(old, id=5, ts=NOW)))])
        assert table.ids() == [0, 1, 2, 3, 5]  # Its schema is cached.
        topic.produce([(0, later)])
        table.wait_for_stall("HTTP 503")
        registry.fault = 404  # As from a proxy, or a wrong path.
        table.wait_for_stall("HTTP 404")
        assert table.ids("timeoutMs=100000") == [0, 1, 2, 3, 5]

        registry.fault = None
        bad = [framed(9, b"\0\0"), framed(3, b"{}"), as_json(6), first[0] + b"\0"]
        topic.produce((0, each) for each in bad)
        assert table.rows("id, colour")[3:] == [[3, None], [4, "BLUE"], [5, None]]
        causes = ["no schema 9", "not of the type AVRO", "zero byte", "more after the record"]
        rejections = table.rejections()
        assert list(rejections) == [6, 7, 8, 9]
        assert all(cause in text for cause, text in zip(causes, rejections.values(), strict=True))

        registry.add(9, json.dumps(old))
        topic.produce([(0, framed(9, as_avro(old, id=7, ts=NOW)))])
        assert table.ids()[-1] == 7
    topic.produce([(0, framed(10, b""))])
    table.wait_for_stall(f"the schema registry at {registry.url}")
    assert len(table.rejections()) == len(bad)


def test_several_topics_keep_their_own_formats_offsets_and_troubles(gamay, kafka):
    schema = avro_schema(id="long", ts="long")
    lines = topic_of(kafka, *(f"{i}|{NOW}".encode() for i in range(4)))
    records = Topic(kafka.port, 2)
    records.produce((i % 2, as_avro(schema, id=i, ts=NOW)) for i in range(10, 13))
    streams = [
        decoding(lines, CSV, {"header": "id|ts", "delimiter": "|"}),
        decoding(records, AVRO, {"schema": json.dumps(schema)}),
    ]
    table = Table(gamay, streams)
    ids = [0, 1, 2, 3, 10, 11, 12]
    assert table.ids() == ids

    def ends():
        consumers = table.consumers().items()
        return {
            p: c["partitionOffsetInfo"]["latestUpstreamOffsetMap"][str(p)] for p, c in consumers
        }

    assert ends() == {0: "4", 10_000: "2", 10_001: "1"}

    # A topic that is added starts where it says, and a partition that is added at its beginning.
    added = topic_of(kafka, as_json(-1))
    streams.append(stream_of(added) | {START: "largest"})
    table.call("PUT", body=table.config(streams))
    records.grow(3)
    records.produce([(2, as_avro(schema, id=13, ts=NOW))])
    assert table.ids() == [*ids, 13]
    added.produce([(0, as_json(20))])
    ids += [13, 20]
    assert table.ids() == ids

    # One that is made again pauses the table, and is the only one that a resume reads afresh.
    added.recreate(1)
    wait_for("the pause", lambda: table.call("GET", "/pauseStatus")["pauseFlag"])
    added.produce([(0, as_json(21))])
    lines.produce([(0, f"4|{NOW}".encode())])
    [warning] = table.call("POST", "/resumeConsumption")["warnings"]
    assert warning.startswith("partition 20000: ")
    ids = sorted([*ids, 4, 21])
    assert table.ids() == ids
    gamay.crash_and_restart()
    assert table.ids() == ids

    # One that cannot be read holds up no other.
    absent = stream_of(added) | {"stream.kafka.topic.name": "absent"}
    table.call("PUT", body=table.config([*streams, absent]))
    table.wait_for_stall("no topic absent")
    lines.produce([(0, f"5|{NOW}".encode())])
    gamay.wait_for_count(table.name, len(ids) + 1)
    assert ends()[0] == "6"
