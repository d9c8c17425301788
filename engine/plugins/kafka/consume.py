"""Consume, and the two triggers."""

import struct
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Lacking, Model
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.fetching import structured
from engine.plugins.common.queues import (
    Batching,
    BatchTrigger,
    ConsumeTask,
    Consuming,
    MessagesCounted,
    MessageTrigger,
    Received,
)
from engine.plugins.kafka.connection import NUMBER_FORMATS, REQUEST_SECONDS, Cluster, Serde

_SLICE_SECONDS = 0.1


class Record(Model):
    """One record."""

    key: Annotated[Any, "Its key."]
    value: Annotated[Any, "Its value."]
    topic: Annotated[str, "Its topic."]
    headers: Annotated[list[dict[str, str]], "Its headers, each a map of one name."]
    partition: Annotated[int, "Its partition."]
    timestamp: Annotated[datetime, "Its time."]
    offset: Annotated[int, "Its place in the partition."]


class Reading(Cluster, Consuming):
    __slots__ = ()

    topic: Annotated[str | list[str] | None, "One topic or several."] = None
    topic_pattern: Annotated[str | None, "A regular expression for topics, in place of their names."] = None
    partitions: Annotated[list[int], "Only these partitions."] = []
    group_id: Annotated[str | None, "The consumer group, which remembers how far it has read."] = None
    group_type: Annotated[Literal["CONSUMER"], "The kind of group.", Lacking(("SHARE",))] = "CONSUMER"
    since: Annotated[datetime | None, "Where to start, unless the group has read before."] = None
    key_deserializer: Serde = "STRING"
    value_deserializer: Serde = "STRING"
    header_filters: Annotated[dict[str, str], "Only records with these headers."] = {}

    unsupported: ClassVar[tuple[str, ...]] = ("onSerdeError",)
    obsolete = {"acknowledgeType": "it applies only to SHARE groups"}

    def __post_init__(self) -> None:
        if (self.topic is None) == (self.topic_pattern is None):
            raise ValueError('set either "topic" or "topicPattern"')
        if not self.group and (self.topic_pattern or not isinstance(self, RemoteTask)):
            raise ValueError('"groupId" is missing')

    @property
    def group(self) -> str | None:
        return self.group_id or self.properties.get("group.id")

    def listen_to(self, context: RunContext, patience: float) -> "_Subscription":
        from confluent_kafka import Consumer

        # The library wants a group even of a consumer that never joins it.
        fixed = {"group.id": self.group or "flowdeck", "enable.auto.commit": False}
        consumer = self.connect(context, Consumer, {}, fixed)
        return _Subscription(
            consumer, self, lambda message: self._record(context, message), patience, context.checkpoint
        )

    def _record(self, context: RunContext, message: Any) -> Record | None:
        headers = [(name, (value or b"").decode(errors="replace")) for name, value in message.headers() or ()]
        if not self.header_filters.items() <= dict(headers).items():
            return None
        return Record(
            key=self._deserialize(context, message.key(), self.key_deserializer),
            value=self._deserialize(context, message.value(), self.value_deserializer),
            topic=message.topic(),
            headers=[{name: value} for name, value in headers],
            partition=message.partition(),
            timestamp=datetime.fromtimestamp(message.timestamp()[1] / 1000, UTC),
            offset=message.offset(),
        )

    def _deserialize(self, context: RunContext, content: bytes | None, serde: str) -> Any:
        if content is None or serde == "VOID":
            return None
        if layout := NUMBER_FORMATS.get(serde):
            if len(content) != struct.calcsize(layout):
                raise TaskError(f"{self.target} holds a record of {len(content)} bytes, which is no {serde}")
            return struct.unpack(layout, content)[0]
        return content if serde.startswith("BYTE") else self.decode(context, content, serde)


class _Subscription:
    def __init__(
        self,
        consumer: Any,
        source: Reading,
        read: Callable[[Any], Any],
        patience: float,
        checkpoint: Callable[[], None],
    ) -> None:
        from confluent_kafka import TopicPartition

        self._consumer, self._source, self._read = consumer, source, read
        self._patience, self._checkpoint = patience, checkpoint
        self._is_assigned = False
        self._joins = bool(source.group) and not source.partitions
        topics = structured(source.topic) or f"^({source.topic_pattern})$"
        topics = topics if isinstance(topics, list) else [topics]
        if self._joins:
            consumer.subscribe(topics, on_assign=self._start)
        else:
            self._start(
                consumer, [TopicPartition(name, number) for name in topics for number in self._partitions(name)]
            )

    def _partitions(self, name: str) -> list[int]:
        topic = self._consumer.list_topics(name, REQUEST_SECONDS).topics[name]
        if topic.error:
            raise TaskError(f"{self._source.target}, topic {name}: {topic.error.str()}")
        return self._source.partitions or list(topic.partitions)

    def _start(self, consumer: Any, partitions: list[Any]) -> None:
        """Choose where to start in each partition that the group has not read."""
        from confluent_kafka import OFFSET_BEGINNING, TopicPartition

        source = self._source
        partitions = consumer.committed(partitions, REQUEST_SECONDS) if source.group and partitions else partitions
        unread = [each for each in partitions if each.offset < 0]
        for each in unread:
            if source.since:
                moment = TopicPartition(each.topic, each.partition, int(source.since.timestamp() * 1000))
                each.offset = consumer.offsets_for_times([moment], REQUEST_SECONDS)[0].offset
            elif not self._joins:
                each.offset = OFFSET_BEGINNING
            elif source.properties.get("auto.offset.reset", "latest") == "latest":
                each.offset = consumer.get_watermark_offsets(each, REQUEST_SECONDS)[1]
        # Without this, a new group would start from the end at each poll, and miss whatever came in between.
        if source.group and (decided := [each for each in unread if each.offset >= 0]):
            consumer.commit(offsets=decided, asynchronous=False)
        is_cooperative = "cooperative" in source.properties.get("partition.assignment.strategy", "")
        (consumer.incremental_assign if is_cooperative and self._joins else consumer.assign)(partitions)
        self._is_assigned = True

    def receive(self, most: int) -> list[Received]:
        """The wait starts once the consumer has joined its group, which alone takes seconds."""
        from confluent_kafka import KafkaException

        joining_due, due = time.monotonic() + REQUEST_SECONDS, time.monotonic() + self._patience
        while True:
            self._checkpoint()
            first = self._consumer.poll(_SLICE_SECONDS)
            messages = [] if first is None else [first, *(self._consumer.consume(most - 1, 0) if most > 1 else ())]
            received = []
            for message in messages:
                if message.error():
                    raise KafkaException(message.error())
                if (record := self._read(message)) is not None:
                    place = (message.topic(), message.partition(), message.offset())
                    received.append(Received(record, place, str(place)))
            if messages or (not self._is_assigned and time.monotonic() < joining_due):
                due = time.monotonic() + self._patience
            if received or time.monotonic() >= due:
                return received

    def acknowledge(self, receipts: list[Any]) -> None:
        from confluent_kafka import TopicPartition

        last = {(topic, partition): offset for topic, partition, offset in receipts}
        if last and self._source.group:
            offsets = [TopicPartition(*place, offset + 1) for place, offset in last.items()]
            self._consumer.commit(offsets=offsets, asynchronous=False)

    def close(self) -> None:
        self._consumer.close()


class Gathering(Reading, Batching):
    __slots__ = ()
    counted_as = "messagesCount"
    needs_limit = False

    poll_duration: Annotated[timedelta, "Stop when no record has come for this long."] = timedelta(seconds=5)

    def subscribe(self, context: RunContext) -> _Subscription:
        return self.listen_to(context, self.poll_duration.total_seconds())


class Consume(Gathering, ConsumeTask, tag="io.kestra.plugin.kafka.Consume"):
    """Read records into an Ion file: from the start or, with a group, from where it left off."""

    Output = MessagesCounted


class Trigger(Gathering, BatchTrigger, tag="io.kestra.plugin.kafka.Trigger"):
    """Fire with an Ion file of the records that the group has not read."""

    Output = MessagesCounted


class RealtimeTrigger(Reading, MessageTrigger, tag="io.kestra.plugin.kafka.RealtimeTrigger"):
    """Fire for each record."""

    Output = Record

    def subscribe(self, context: RunContext) -> _Subscription:
        return self.listen_to(context, 1)
