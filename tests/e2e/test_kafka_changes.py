"""A table follows, or visibly stops at, what happens to its topic on a real Kafka broker."""

import time
from datetime import UTC, datetime

import pytest
from confluent_kafka import Consumer, Producer, TopicPartition

from tests.e2e import events
from tests.e2e.streaming import (
    START,
    assert_comes_to_hold,
    consumer,
    ids_after_waiting,
    message,
    produce,
    resume,
    status,
    stream_of,
    update_stream,
    wait_until_stopped,
)
from tests.harness.kafka import Topic
from tests.harness.network import HOST, free_ports
from tests.harness.tables import realtime_config
from tests.harness.waiting import PATIENCE_SECONDS, wait_for

LARGEST = {START: "largest"}


def assert_is_level_with_no_loss(gamay, offset):
    info = consumer(gamay)
    assert info["consumerState"] == "CONSUMING"
    assert info["partitionToOffsetMap"] == {"0": str(offset)}
    assert info["partitionOffsetInfo"]["recordsLagMap"] == {"0": "0"}
    assert info["rejectedMessages"] == {"count": 0, "lostOffsets": 0, "latest": []}


def stored_offsets(topic):
    """Of the first partition's messages, committed or not, and the offset at which it ends."""
    settings = {
        "group.id": "test",
        "enable.auto.commit": False,
        "enable.partition.eof": True,
        "isolation.level": "read_uncommitted",
        "fetch.wait.max.ms": 10,
    }
    reader = Consumer({"bootstrap.servers": topic.brokers} | settings)
    reader.assign([TopicPartition(topic.name, 0, 0)])
    offsets = []
    while not (record := reader.poll(PATIENCE_SECONDS)).error():
        offsets.append(record.offset())
    reader.close()
    return offsets, record.offset()


def test_only_committed_transactions_are_read(gamay, kafka):
    topic = Topic(kafka.port, 1)
    events.create_realtime(gamay, stream_of(topic, segment_rows=100))
    producer = Producer({"bootstrap.servers": topic.brokers, "transactional.id": topic.name})
    producer.init_transactions()

    def begin(ids):
        producer.begin_transaction()
        for i in ids:
            producer.produce(topic.name, message(i), partition=0)
        producer.flush()

    for ids, commits in (([1, 2], True), ([3], False), ([4], True), ([5], False)):
        begin(ids)
        (producer.commit_transaction if commits else producer.abort_transaction)()
    # Five messages and four markers, which the broker writes after it has replied.
    wait_for("the last marker", lambda: stored_offsets(topic)[1] == 9)
    assert_comes_to_hold(gamay, [1, 2, 4])
    gamay.crash_and_restart()
    events.assert_holds_exactly(gamay, [1, 2, 4])
    assert_is_level_with_no_loss(gamay, 9)

    # An open transaction holds up neither a restart nor waitForStream.
    begin([6])
    gamay.crash_and_restart()
    assert_comes_to_hold(gamay, [1, 2, 4])
    assert_is_level_with_no_loss(gamay, 9)
    producer.commit_transaction()
    gamay.wait_for_count("events", 4)


def test_the_gaps_of_a_compacted_topic_are_no_loss(gamay, kafka):
    compact = {"cleanup.policy": "compact", "min.cleanable.dirty.ratio": "0", "segment.ms": "60000"}
    topic = Topic(kafka.port, 1, compact)
    producer = Producer({"bootstrap.servers": topic.brokers})
    hour_ago = int(time.time() * 1000) - 3_600_000
    for i, key in enumerate("abbcc"):
        producer.produce(topic.name, message(i), key=key, timestamp=hour_ago)
    producer.flush()
    # Being so much newer, this begins a new log segment, and so lets the old one be compacted.
    producer.produce(topic.name, message(5), key="d")
    producer.flush()
    wait_for("compaction", lambda: stored_offsets(topic)[0] == [0, 2, 4, 5])

    events.create_realtime(gamay, stream_of(topic, segment_rows=2))
    assert_comes_to_hold(gamay, [0, 2, 4, 5])
    gamay.crash_and_restart()
    events.assert_holds_exactly(gamay, [0, 2, 4, 5])
    assert_is_level_with_no_loss(gamay, 6)


def test_a_new_table_starts_where_it_is_told(gamay, kafka):
    topic = Topic(kafka.port, 1)
    now, day = int(time.time()), 86_400
    producer = Producer({"bootstrap.servers": topic.brokers})
    for i, age in enumerate([5 * day, 3 * day, day]):
        producer.produce(topic.name, message(i), timestamp=(now - age) * 1000)
    producer.flush()

    def iso(seconds):
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    starts = {
        "smallest": [0, 1, 2, 3],
        "largest": [3],
        "2d": [2, 3],
        iso(now - 3 * day): [1, 2, 3],
        iso(now - 60): [3],
    }
    for n, start in enumerate(starts):
        config = realtime_config(f"t{n}", "ts", stream_of(topic) | {START: start})
        gamay.create_table(events.SCHEMA | {"schemaName": f"t{n}"}, config)
    produce(topic, [3])
    assert {start: ids_after_waiting(gamay, f"t{n}") for n, start in enumerate(starts)} == starts


def test_a_new_partition_is_read_from_its_first_message(gamay, kafka):
    topic = Topic(kafka.port, 1)
    produce(topic, [0])
    events.create_realtime(gamay, stream_of(topic) | LARGEST)
    produce(topic, [1])
    assert_comes_to_hold(gamay, [1])

    gamay.stop()
    topic.grow(partitions=2)
    produce(topic, [2, 3], partition=1)
    gamay.start()
    assert_comes_to_hold(gamay, [1, 2, 3])


def test_a_wrong_address_is_shown_and_can_be_corrected_without_loss(gamay, kafka):
    topic = Topic(kafka.port, 1)
    produce(topic, [0])
    wrong = f"{HOST}:{free_ports(1)[0]}"
    events.create_realtime(gamay, stream_of(topic) | LARGEST | {"stream.kafka.broker.list": wrong})
    assert wrong in status(gamay)["stallReason"]
    assert gamay.count("events") == 0

    produce(topic, [1, 2])
    update_stream(gamay, stream_of(topic) | LARGEST)
    assert_comes_to_hold(gamay, [1, 2])
    wait_for("the reason to clear", lambda: status(gamay)["stallReason"] is None)


def test_messages_deleted_before_they_were_read_are_reported(gamay, kafka):
    topic = Topic(kafka.port, 1)
    events.create_realtime(gamay, stream_of(topic))
    produce(topic, range(3))
    wait_for("a seal", lambda: gamay.segment_counts("events")[0] == 1)

    gamay.stop()
    produce(topic, range(3, 10))
    topic.delete_below(6)
    gamay.start()
    assert_comes_to_hold(gamay, [0, 1, 2, 6, 7, 8, 9])

    gamay.crash_and_restart()
    rejected = consumer(gamay)["rejectedMessages"]
    assert rejected["lostOffsets"] == 3
    assert "offsets 3 to 5" in rejected["latest"][0]["cause"]


@pytest.mark.parametrize("count", [2, 8])
def test_a_recreated_topic_pauses_the_table_until_it_is_resumed(gamay, kafka, count):
    topic = Topic(kafka.port, 1)
    events.create_realtime(gamay, stream_of(topic, segment_rows=5))
    produce(topic, range(5))
    wait_for("a seal", lambda: gamay.segment_counts("events")[0] == 1)

    gamay.stop()
    topic.recreate(partitions=1)
    new_ids = range(100, 100 + count)
    produce(topic, new_ids)
    gamay.start()

    # Not even while it ends its segment for the pause.
    assert {consumer(gamay)["consumerState"] for _ in range(100)} == {"NOT_CONSUMING"}
    paused = wait_until_stopped(gamay)
    assert paused["reasonCode"] == "TOPIC_CHANGED"
    assert "topic changed" in paused["comment"]
    gamay.crash_and_restart()
    wait_for("the reason", lambda: "topic changed" in (consumer(gamay)["stallReason"] or ""))
    events.assert_holds_exactly(gamay, range(5))

    [warning] = resume(gamay)["warnings"]
    assert "old topic held from offset 5" in warning
    assert_comes_to_hold(gamay, [*range(5), *new_ids])
    gamay.crash_and_restart()
    events.assert_holds_exactly(gamay, [*range(5), *new_ids])
    assert_is_level_with_no_loss(gamay, count)


def test_a_topic_recreated_under_a_running_table_keeps_the_consuming_rows(gamay, kafka):
    topic = Topic(kafka.port, 2)
    events.create_realtime(gamay, stream_of(topic, segment_rows=100))
    produce(topic, [0, 1])
    produce(topic, [2], partition=1)
    assert_comes_to_hold(gamay, range(3))

    topic.recreate(partitions=1)
    produce(topic, range(3, 10))
    wait_until_stopped(gamay)
    events.assert_holds_exactly(gamay, range(3))
    resume(gamay)
    assert_comes_to_hold(gamay, range(10))

    topic.grow(partitions=2)
    produce(topic, [10, 11], partition=1)
    assert_comes_to_hold(gamay, range(12))


def test_a_range_that_ended_but_went_with_its_topic_is_reported_lost(gamay, kafka):
    topic = Topic(kafka.port, 1)
    events.create_realtime(gamay, stream_of(topic))
    produce(topic, range(3))
    wait_for("a seal", lambda: gamay.segment_counts("events")[0] == 1)

    # A file in the folder's place makes uploads fail.
    [folder] = {path.parent for path in gamay.data_dir.glob("deep-store/*/*.seg")}
    aside = folder.rename(gamay.data_dir.parent / "aside")
    folder.touch()
    produce(topic, range(3, 6))
    wait_for("a failed seal", lambda: "cannot seal" in gamay.log())
    gamay.kill()
    folder.unlink()
    aside.rename(folder)
    topic.recreate(partitions=1)
    produce(topic, range(100, 108))
    gamay.start()

    [refusal] = gamay.query("SELECT COUNT(*) FROM events")["exceptions"]
    assert "topic changed" in refusal["message"]
    wait_for(
        "the pause", lambda: gamay.controller.call("GET", "/tables/events/pauseStatus")["pauseFlag"]
    )
    resume(gamay)
    wait_for("an answer", lambda: not gamay.query("SELECT 1 FROM events")["exceptions"])
    assert_comes_to_hold(gamay, [*range(3), *range(100, 108)])
    assert consumer(gamay)["rejectedMessages"]["lostOffsets"] == 3
