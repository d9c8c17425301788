"""Amazon SQS."""

from collections.abc import Callable
from datetime import timedelta
from typing import Annotated, Any, ClassVar

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import NOT_NEGATIVE, Between, Model
from engine.plugins.aws.login import AwsLogin
from engine.plugins.common.clients import RemoteTask
from engine.plugins.common.payloads import as_text, batches, given
from engine.plugins.common.queues import (
    Batching,
    BatchTrigger,
    ConsumeTask,
    Consuming,
    Counted,
    Messages,
    MessageTrigger,
    Published,
    Received,
    SerdeType,
    messages_of,
)

_BATCH = 10
_BATCH_BYTES = 256 * 1024
_LONGEST_HIDING = 12 * 3600


class Message(Model):
    """A message to send."""

    data: Annotated[Any, "Text, or a value to send as JSON."]
    group_id: Annotated[str | None, "Its group, in a FIFO queue."] = None
    deduplication_id: Annotated[str | None, "What tells a repeat, in a FIFO queue."] = None
    delay_seconds: Annotated[int | None, "How long it stays hidden."] = None


class Queue(AwsLogin):
    __slots__ = ()

    queue_url: Annotated[str, "The queue's address."]

    obsolete: ClassVar[dict[str, str]] = dict.fromkeys(
        ("maxConcurrency", "connectionAcquisitionTimeout"), "one connection is used"
    )

    @property
    def target(self) -> str:
        return f"SQS queue {self.queue_url}"


def _check_batch(answer: dict[str, Any], what: str) -> None:
    if failed := answer.get("Failed"):
        raise TaskError(f"SQS failed to {what} {len(failed)} messages: {failed[0].get('Message') or failed[0]['Code']}")


class Publish(Queue, RemoteTask, tag="io.kestra.plugin.aws.sqs.Publish"):
    """Send messages, each with `data`, and perhaps `groupId`, `deduplicationId` and `delaySeconds`."""

    from_: Messages

    Output = Published

    def work(self, context: RunContext) -> Published:
        client, count = self.client(context, "sqs"), 0
        entries = (
            given(
                Id=str(number),
                MessageBody=as_text(message.data),
                MessageGroupId=message.group_id,
                MessageDeduplicationId=message.deduplication_id,
                DelaySeconds=message.delay_seconds,
            )
            for number, message in enumerate(messages_of(context, self.from_, Message))
        )
        for batch in batches(entries, _BATCH, _BATCH_BYTES, lambda entry: len(entry["MessageBody"].encode())):
            _check_batch(client.send_message_batch(QueueUrl=self.queue_url, Entries=batch), "take")
            count += len(batch)
        context.metric("sqs.publish.messages", count, tags={"queue": self.queue_url})
        return Published(messages_count=count)


class _Subscription:
    def __init__(self, client: Any, source: "Receiving", decode: Callable[[str], Any], most: int, **waits: int) -> None:
        self._client, self._source, self._decode, self._most, self._waits = client, source, decode, most, waits

    def receive(self, most: int) -> list[Received]:
        answer = self._client.receive_message(
            QueueUrl=self._source.queue_url, MaxNumberOfMessages=min(most, self._most), **self._waits
        )
        return [
            Received(self._decode(each["Body"]), each["ReceiptHandle"], each["MessageId"])
            for each in answer.get("Messages", ())
        ]

    def acknowledge(self, receipts: list[Any]) -> None:
        for batch in batches(receipts if self._source.auto_delete else (), _BATCH):
            entries = [{"Id": str(number), "ReceiptHandle": receipt} for number, receipt in enumerate(batch)]
            _check_batch(self._client.delete_message_batch(QueueUrl=self._source.queue_url, Entries=entries), "delete")

    def close(self) -> None:
        self._client.close()


class Receiving(Queue, Consuming):
    __slots__ = ()

    serde_type: SerdeType = "STRING"
    auto_delete: Annotated[bool, "Delete each message once it is safely stored."] = True
    visibility_timeout: Annotated[int, "For how many seconds a message is hidden from others.", NOT_NEGATIVE] = 30


class Gathering(Receiving, Batching):
    __slots__ = ()
    counted_in = "sqs.consume.messages"

    def subscribe(self, context: RunContext) -> _Subscription:
        # Messages are deleted only at the end, so they must stay hidden until then.
        gathering = int(self.max_duration.total_seconds()) if self.max_duration and self.auto_delete else 0
        return _Subscription(
            self.client(context, "sqs"),
            self,
            lambda body: self.decode(context, body, self.serde_type),
            _BATCH,
            WaitTimeSeconds=1,
            VisibilityTimeout=min(self.visibility_timeout + gathering, _LONGEST_HIDING),
        )

    def waits_for_more(self, count: int) -> bool:
        return count > 0 and self.max_duration is not None


class Consume(Gathering, ConsumeTask, tag="io.kestra.plugin.aws.sqs.Consume"):
    """Take messages into an Ion file."""

    Output = Counted


class Trigger(Gathering, BatchTrigger, tag="io.kestra.plugin.aws.sqs.Trigger"):
    """Fire with an Ion file of the messages that are waiting."""

    Output = Counted


class RealtimeTrigger(Receiving, MessageTrigger, tag="io.kestra.plugin.aws.sqs.RealtimeTrigger"):
    """Fire for each message."""

    wait_time: Annotated[timedelta, "How long each request waits for messages.", Between(1, 20)] = timedelta(seconds=20)
    max_number_of_message: Annotated[int, "The most messages in each request.", Between(1, _BATCH)] = 5
    client_retry_max_attempts: Annotated[int, "How often a failed request is tried again.", NOT_NEGATIVE] = 3

    class Output(Model):
        data: Annotated[Any, "The message's body."]

    def subscribe(self, context: RunContext) -> _Subscription:
        return _Subscription(
            self.client(context, "sqs", retries={"mode": "standard", "max_attempts": self.client_retry_max_attempts}),
            self,
            lambda body: self.Output(data=self.decode(context, body, self.serde_type)),
            self.max_number_of_message,
            WaitTimeSeconds=int(self.wait_time.total_seconds()),
            VisibilityTimeout=self.visibility_timeout,
        )
