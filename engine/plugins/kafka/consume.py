"""Consume, and the two triggers."""

import struct
import time
from contextlib import suppress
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

Place = tuple[str, int]
"""A topic, and one of its partitions."""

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

    def record(self, context: RunContext, message: Any) -> Record | None:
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
        if content is None or serde == "VOID" or (serde == "JSON" and not content):
            return None
        if layout := NUMBER_FORMATS.get(serde):
            if len(content) != struct.calcsize(layout):
                raise TaskError(f"{self.target} holds a record of {len(content)} bytes, which is no {serde}")
            return struct.unpack(layout, content)[0]
        return content if serde.startswith("BYTE") else self.decode(context, content, serde)


class _Subscription:
    def __init__(self, context: RunContext, source: Reading, patience: float, *, ends_by_itself: bool = False) -> None:
        from confluent_kafka import Consumer, TopicPartition

        # The library wants a group even of a consumer that never joins it.
        fixed = {"group.id": source.group or "flowdeck", "enable.auto.commit": False, "enable.partition.eof": True}
        self._consumer = consumer = source.connect(context, Consumer, {}, fixed)
        self._context, self._source, self._patience, self._ends_by_itself = context, source, patience, ends_by_itself
        self._assigned_at: float | None = None
        self._behind: set[Place] = set()  # the partitions whose end has not been reached yet
        self._read_to: dict[Place, int] = {}
        self._unacknowledged: dict[Place, int] = {}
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
        self._behind = {(each.topic, each.partition) for each in partitions}
        self._assigned_at = time.monotonic()

    def receive(self, most: int) -> list[Received]:
        """The wait starts once the consumer has joined its group, which alone takes seconds."""
        joining_due, due = time.monotonic() + REQUEST_SECONDS, time.monotonic() + self._patience
        while not self._has_caught_up():
            self._context.checkpoint()
            first = self._consumer.poll(_SLICE_SECONDS)
            messages = [] if first is None else [first, *(self._consumer.consume(most - 1, 0) if most > 1 else ())]
            if received := [taken for message in messages if (taken := self._take(message))]:
                return received
            is_joining = self._assigned_at is None and time.monotonic() < joining_due
            if is_joining or (self._behind and messages):
                due = time.monotonic() + self._patience
            if time.monotonic() >= due:
                break
        return []

    def _has_caught_up(self) -> bool:
        """A topic that is written all the time never falls silent, so a batch with no maxDuration ends here."""
        if not self._ends_by_itself or self._assigned_at is None or self._behind:
            return False
        return time.monotonic() >= self._assigned_at + self._patience

    def _take(self, message: Any) -> Received | None:
        from confluent_kafka import KafkaError, KafkaException

        place = (message.topic(), message.partition())
        if not (error := message.error()):
            record = self._source.record(self._context, message)
            self._read_to[place] = offset = message.offset()
            if record is not None:
                self._unacknowledged[place] = offset
                return Received(record, (place, offset), str((place, offset)))
        elif error.code() == KafkaError._PARTITION_EOF:
            self._behind.discard(place)
        elif error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART and self._joins:  # Kestra waits for it to appear
            self._context.log.warn(f"{self._source.target}: {error.str()}")
            self._assigned_at = self._assigned_at or time.monotonic()
        else:
            raise KafkaException(error)
        return None

    def acknowledge(self, receipts: list[Any]) -> None:
        last = dict(receipts)
        self._commit(last)
        self._unacknowledged = dict(self._unacknowledged.items() - last.items())

    def _commit(self, last: dict[Place, int]) -> None:
        from confluent_kafka import TopicPartition

        if last and self._source.group:
            offsets = [TopicPartition(*place, offset + 1) for place, offset in last.items()]
            self._consumer.commit(offsets=offsets, asynchronous=False)

    def close(self) -> None:
        """The group also moves past what headerFilters left out, or each poll would read all of that again."""
        from confluent_kafka import KafkaException

        with suppress(KafkaException):
            if self._source.header_filters:
                self._commit({place: at for place, at in self._read_to.items() if place not in self._unacknowledged})
        self._consumer.close()


class Gathering(Reading, Batching):
    __slots__ = ()
    counted_as = "messagesCount"
    needs_limit = False

    poll_duration: Annotated[timedelta, "Stop when no record has come for this long."] = timedelta(seconds=5)

    def subscribe(self, context: RunContext) -> _Subscription:
        return _Subscription(context, self, self.poll_duration.total_seconds(), ends_by_itself=not self.max_duration)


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
        return _Subscription(context, self, 1)
