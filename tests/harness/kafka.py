"""Creates topics on a real Kafka broker and writes to them."""

import uuid
from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewPartitions, NewTopic

from tests.harness.network import HOST
from tests.harness.waiting import PATIENCE_SECONDS, wait_for


class Topic:
    """A new topic with a name of its own."""

    def __init__(self, port: int, partitions: int, config: dict[str, str] | None = None) -> None:
        self.brokers = f"{HOST}:{port}"
        self.name = f"test-{uuid.uuid4().hex}"
        self._create(partitions, config or {})

    def delete(self) -> None:
        admin = AdminClient({"bootstrap.servers": self.brokers})
        admin.delete_topics([self.name])[self.name].result()
        wait_for("the topic to go", lambda: self.name not in admin.list_topics().topics)

    def recreate(self, partitions: int) -> None:
        """Deletes the topic, and makes an empty one of the same name."""
        self.delete()
        self._create(partitions, {})

    def grow(self, partitions: int) -> None:
        admin = AdminClient({"bootstrap.servers": self.brokers})
        admin.create_partitions([NewPartitions(self.name, partitions)])[self.name].result()
        wait_for(
            "the partitions",
            lambda: len(admin.list_topics().topics[self.name].partitions) == partitions,
        )

    def delete_below(self, offset: int) -> None:
        """Deletes the first partition's oldest messages, as retention would."""
        admin = AdminClient({"bootstrap.servers": self.brokers})
        for deletion in admin.delete_records([TopicPartition(self.name, 0, offset)]).values():
            deletion.result()

    def produce(self, messages: Iterable[tuple[int, bytes | None]], **envelope: Any) -> None:
        """Writes each (partition, value) exactly once, and returns when the broker has them all.

        `envelope` may give them all a key, headers or a timestamp.
        """
        errors: list[KafkaError] = []
        producer = Producer(
            {
                "bootstrap.servers": self.brokers,
                "enable.idempotence": True,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _message: errors.append(error),
                "queue.buffering.max.messages": 0,  # No limit: the tests bound what they send.
            }
        )
        for partition, value in messages:
            producer.produce(self.name, value, partition=partition, **envelope)
        if (unsent := producer.flush(PATIENCE_SECONDS)) or errors:
            raise RuntimeError(f"{unsent} messages were not sent, and these failed: {errors[:3]}")

    def _create(self, partitions: int, config: dict[str, str]) -> None:
        admin = AdminClient({"bootstrap.servers": self.brokers})
        admin.create_topics([NewTopic(self.name, partitions, 1, config=config)])[self.name].result()
        wait_for("the topic to appear", lambda: self.name in admin.list_topics().topics)
