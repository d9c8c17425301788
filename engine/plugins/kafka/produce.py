"""Produce."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import SAVED_WITHOUT
from engine.model.data import new_id
from engine.model.times import parse_instant
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.fetching import items_of
from engine.plugins.common.payloads import as_text, given
from engine.plugins.common.queues import Messages, Published
from engine.plugins.kafka.connection import REQUEST_SECONDS, Cluster, Serde, serialize

# The Java client's, so that a key lands in the same partition as it does from Kestra.
_DEFAULTS = {"partitioner": "murmur2_random"}


class Produce(Cluster, RemoteTask, tag="io.kestra.plugin.kafka.Produce"):
    """Send records, each with a `value`, and perhaps a `key`, `headers`, `timestamp`, `partition` and `topic`."""

    from_: Annotated[Messages, SAVED_WITHOUT]
    topic: Annotated[str | None, "The topic of records that name none."] = None
    key_serializer: Serde = "STRING"
    value_serializer: Serde = "STRING"
    transactional: Annotated[bool, "Send all the records or none."] = True

    unsupported = ("keyAvroSchema", "valueAvroSchema")
    Output = Published

    def work(self, context: RunContext) -> Published:
        from confluent_kafka import KafkaException, Producer

        fixed = {"transactional.id": new_id()} if self.transactional else {}
        defaults = _DEFAULTS | {"enable.idempotence": self.properties.get("acks", "all") in ("all", "-1")}
        producer = self.connect(context, Producer, defaults, fixed)
        if self.transactional:
            producer.init_transactions(REQUEST_SECONDS)
            producer.begin_transaction()
        try:
            count = self._send(context, producer)
        except Exception:
            producer.purge()
            with suppress(KafkaException):
                producer.abort_transaction(REQUEST_SECONDS) if self.transactional else producer.flush(0)
            raise
        if self.transactional:
            producer.commit_transaction(REQUEST_SECONDS)
        context.metric("records", count)
        return Published(messages_count=count)

    def _send(self, context: RunContext, producer: Any) -> int:
        failures: list[Any] = []

        def note(error: Any, _record: Any) -> None:
            if error:
                failures.append(error)

        def drain(down_to: int) -> None:
            while len(producer) > down_to and not failures:
                context.checkpoint()
                producer.poll(0.1)
            if failures:
                raise TaskError(f"{self.target} refused a record: {failures[0].str()}")

        count = 0
        for count, row in enumerate(items_of(context, self.from_), 1):
            record = self._record(row, count)
            while True:
                try:
                    producer.produce(**record, on_delivery=note)
                    break
                except BufferError:
                    drain(len(producer) // 2)
        drain(0)
        return count

    def _record(self, row: Any, number: int) -> dict[str, Any]:
        if not isinstance(row, dict) or not {"key", "value"} & row.keys():
            raise TaskError(f'record {number} has no "key" and no "value"', hint="put its content under value")
        if not (topic := row.get("topic") or self.topic):
            raise TaskError(f"record {number} has no topic", hint='set "topic"')
        headers = row.get("headers") or {}
        pairs = [pair for each in (headers if isinstance(headers, list) else [headers]) for pair in each.items()]
        return given(
            topic=topic,
            key=serialize(row.get("key"), self.key_serializer),
            value=serialize(row.get("value"), self.value_serializer),
            partition=None if row.get("partition") is None else int(row["partition"]),
            timestamp=_milliseconds(row.get("timestamp")),
            headers=[(name, as_text(value).encode()) for name, value in pairs],
        )


def _milliseconds(moment: Any) -> int | None:
    if moment is None or str(moment).isdigit():
        return moment and int(moment)
    return round((moment if isinstance(moment, datetime) else parse_instant(moment)).timestamp() * 1000)
