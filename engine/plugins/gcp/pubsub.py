"""Google Pub/Sub, over its REST API."""

from binascii import a2b_base64, b2a_base64
from collections.abc import Callable
from itertools import groupby
from typing import Annotated, Any, ClassVar

from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import Model
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.common.jobs import pause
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
from engine.plugins.gcp.login import GcpLogin
from engine.plugins.gcp.rest import GoogleApi

_BATCH = 1000
_BATCH_BYTES = 9 * MIB
_PULL_SECONDS = 10
_LONGEST_LEASE = 600


class Message(Model):
    """One message."""

    data: Annotated[Any, "Text, or a value that is sent as JSON."] = None
    attributes: Annotated[dict[str, str], "Its attributes."] = {}
    message_id: Annotated[str | None, "Its id, which Google gives it."] = None
    ordering_key: Annotated[str | None, "Messages with the same key keep their order."] = None


class Topic(GcpLogin):
    __slots__ = ()

    topic: Annotated[str, "The topic's name."]
    serde_type: SerdeType = "STRING"

    emulator_variable = "PUBSUB_EMULATOR_HOST"
    tested_with: ClassVar[str] = REQUEST_CHECK

    @property
    def target(self) -> str:
        return f"Pub/Sub topic {self.topic}"


class _Api(GoogleApi):
    def __init__(self, context: RunContext, topic: Topic) -> None:
        super().__init__(context, topic, "pubsub")

    def name(self, kind: str, name: str) -> str:
        return name if name.startswith("projects/") else f"projects/{self.project}/{kind}/{name}"


class Publish(Topic, RemoteTask, tag="io.kestra.plugin.gcp.pubsub.Publish"):
    """Publish messages, each with `data`, and perhaps `attributes` and an `orderingKey`."""

    from_: Messages

    Output = Published

    def work(self, context: RunContext) -> Published:
        api, count = _Api(context, self), 0
        messages = (
            given(
                data=None if each.data is None else b2a_base64(as_text(each.data).encode(), newline=False).decode(),
                attributes=each.attributes,
                orderingKey=each.ordering_key,
            )
            for each in messages_of(context, self.from_, Message)
        )
        # The messages of one request must share their ordering key.
        for _, alike in groupby(messages, lambda message: message.get("orderingKey")):
            for batch in batches(alike, _BATCH, _BATCH_BYTES, lambda message: len(str(message))):
                api.call("POST", f"{api.name('topics', self.topic)}:publish", {"messages": batch})
                count += len(batch)
        context.metric("records", count, tags={"topic": self.topic})
        return Published(messages_count=count)


class _Subscription(_Api):
    def __init__(self, context: RunContext, source: "Pulling", read: Callable[[bytes], Any]) -> None:
        from google.api_core.exceptions import Forbidden, NotFound

        super().__init__(context, source)
        self._context, self._read, self._name = context, read, self.name("subscriptions", source.subscription)
        self._unsettled: set[str] = set()
        if source.auto_create_subscription:
            try:
                self.call("GET", self._name)
            except NotFound:
                self.call("PUT", self._name, {"topic": self.name("topics", source.topic)})
            except Forbidden:
                pass  # a mere subscriber may pull from it without being allowed to look at it

    def receive(self, most: int) -> list[Received]:
        from requests import ReadTimeout

        try:
            pulled = self.call("POST", f"{self._name}:pull", {"maxMessages": most}, _PULL_SECONDS).get(
                "receivedMessages", []
            )
        except ReadTimeout:  # Google holds the request open while there is nothing to give
            return []
        if not pulled:
            pause(self._context, 0.2)
        receipts = [each["ackId"] for each in pulled]
        self._unsettled.update(receipts)
        self._settle("modifyAckDeadline", receipts, ackDeadlineSeconds=_LONGEST_LEASE)
        return [
            Received(self._message(each["message"]), each["ackId"], each["message"]["messageId"]) for each in pulled
        ]

    def _message(self, message: dict[str, Any]) -> Message:
        content = a2b_base64(message.get("data", ""))
        return Message(
            data=self._read(content) if content else None,
            attributes=message.get("attributes", {}),
            message_id=message["messageId"],
            ordering_key=message.get("orderingKey", ""),
        )

    def acknowledge(self, receipts: list[Any]) -> None:
        self._settle("acknowledge", receipts)
        self._unsettled.difference_update(receipts)

    def close(self) -> None:
        self._settle("modifyAckDeadline", list(self._unsettled), ackDeadlineSeconds=0)
        super().close()

    def _settle(self, verb: str, receipts: list[str], **more: int) -> None:
        for batch in batches(receipts, _BATCH):
            self.call("POST", f"{self._name}:{verb}", {"ackIds": batch, **more})


class Pulling(Topic, Consuming):
    __slots__ = ()

    subscription: Annotated[str, "The subscription's name."]
    auto_create_subscription: Annotated[bool, "Create it if it is absent."] = True

    def subscribe(self, context: RunContext) -> _Subscription:
        return _Subscription(context, self, lambda content: self.decode(context, content, self.serde_type))


class Gathering(Pulling, Batching):
    __slots__ = ()

    def waits_for_more(self, count: int) -> bool:
        return self.max_duration is not None


class Consume(Gathering, ConsumeTask, tag="io.kestra.plugin.gcp.pubsub.Consume"):
    """Take messages into an Ion file."""

    Output = Counted


class Trigger(Gathering, BatchTrigger, tag="io.kestra.plugin.gcp.pubsub.Trigger"):
    """Fire with an Ion file of the messages that are waiting."""

    Output = Counted


class RealtimeTrigger(Pulling, MessageTrigger, tag="io.kestra.plugin.gcp.pubsub.RealtimeTrigger"):
    """Fire for each message."""

    obsolete = dict.fromkeys(
        ("interval", "maxRecords", "maxDuration"), "a realtime trigger takes each message as it comes"
    )
    Output = Message
