"""What queues share: consuming in batches or one by one, and acknowledging only what is safely stored."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import partial
from threading import Lock
from typing import Annotated, Any, ClassVar, Literal, Protocol

from msgspec import Struct, structs

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext, in_thread
from engine.expressions import parse_json
from engine.model.base import POSITIVE, Model
from engine.model.models import model_shape
from engine.model.pending import Mismatch
from engine.model.plugin import Event, PollingTrigger, RealtimeTrigger
from engine.plugins.common.clients import Remote, RemoteTask
from engine.plugins.common.fetching import items_of
from engine.plugins.common.groups import Grouped
from engine.plugins.common.progress import Progress

SerdeType = Annotated[Literal["STRING", "JSON"], "Whether a message is plain text or JSON."]
Messages = Annotated[Any, "A message, a list of them, or the URI of an Ion file of them."]

_BATCH = 500
_CLOSING_SECONDS = 2.0


class Received(Struct):
    """`row` is what the flow reads. A message that comes twice is known by its `id`, if it has one."""

    row: Any
    receipt: Any = None
    id: str | None = None


class Subscription(Protocol):
    """An open source of messages. Its methods block."""

    def receive(self, most: int) -> list[Received]:
        """Up to `most` messages, or none after a short wait."""

    def acknowledge(self, receipts: list[Any]) -> None: ...

    def close(self) -> None:
        """What has not been acknowledged will be delivered again."""


class Published(Model):
    messages_count: Annotated[int, "How many messages were sent."]


class Counted(Model):
    count: Annotated[int, "How many messages were taken."]
    uri: Annotated[str, "The Ion file of them."]


class MessagesCounted(Model):
    messages_count: Annotated[int, "How many messages were taken."]
    uri: Annotated[str, "The Ion file of them."]


def messages_of(context: RunContext, source: Any, model: type[Model]) -> Iterator[Any]:
    """Each item of a property such as `from`, as that model."""
    for number, item in enumerate(items_of(context, source), 1):
        try:
            yield model_shape(model).convert(item)
        except Mismatch as mismatch:
            raise TaskError(f"message {number}: {mismatch.message}", hint=mismatch.hint) from None


def _fields(row: Any) -> Any:
    """A model as a map whose times and bytes keep their types, for Ion."""
    if not isinstance(row, Model):
        return row
    return dict(zip(row.__struct_encode_fields__, structs.astuple(row), strict=True))


class Consuming(Remote):
    __slots__ = ()

    def subscribe(self, context: RunContext) -> Subscription:
        raise NotImplementedError

    def decode(self, context: RunContext, payload: str | bytes, serde: str) -> Any:
        """A task fails on a message that is not JSON. A trigger passes it on as text, or it would be stuck there."""
        text = payload if isinstance(payload, str) else payload.decode(errors="replace")
        try:
            return parse_json(text) if serde == "JSON" else text
        except FlowdeckError as error:
            if isinstance(self, RemoteTask):
                raise TaskError(f"{self.target} holds a message that is not JSON: {error.message}") from None
            context.log.warn(f"{self.target} holds a message that is not JSON, which is passed on as text")
            return text


class Batching(Consuming):
    """Messages gathered into one file."""

    __slots__ = ()
    counted_as: ClassVar[str] = "count"
    counted_in: ClassVar[str] = "records"
    """The name of the metric."""
    needs_limit: ClassVar[bool] = True

    max_records: Annotated[int | None, "Stop after this many messages.", POSITIVE] = None
    max_duration: Annotated[timedelta | None, "Stop after this long."] = None

    def waits_for_more(self, count: int) -> bool:
        """Whether to go on when no message has come, after `count` have."""
        return False

    def gather(self, context: RunContext, subscription: Subscription, *, keep_empty: bool) -> tuple[Any, list[Any]]:
        """The outputs, and the receipts to acknowledge."""
        from engine.formats import ion

        if self.needs_limit and self.max_records is None and self.max_duration is None:
            raise TaskError("set maxRecords or maxDuration, or this would never end")
        receipts: dict[Any, Any] = {}
        rows = Progress(context, "received").rows(self._rows(context, subscription, receipts))
        ion.write_rows(path := context.temporary(".ion"), rows)
        context.metric(self.counted_in, len(receipts))
        if not (receipts or keep_empty):
            path.unlink()
            return None, []
        return {self.counted_as: len(receipts), "uri": context.store(path)}, list(receipts.values())

    def _rows(self, context: RunContext, subscription: Subscription, receipts: dict[Any, Any]) -> Iterator[Any]:
        due = time.monotonic() + (float("inf") if self.max_duration is None else self.max_duration.total_seconds())
        while (most := min(_BATCH, self.max_records - len(receipts)) if self.max_records else _BATCH) > 0:
            before = len(receipts)
            for message in subscription.receive(most):
                if (key := message.id or len(receipts)) not in receipts:
                    yield _fields(message.row)
                receipts[key] = message.receipt
            context.checkpoint()
            if time.monotonic() >= due or (len(receipts) == before and not self.waits_for_more(before)):
                return


class ConsumeTask(Batching, RemoteTask):
    def work(self, context: RunContext) -> Any:
        with closing(self.subscribe(context)) as subscription:
            outputs, receipts = self.gather(context, subscription, keep_empty=True)
            try:
                self.guarded(subscription.acknowledge, receipts)
            except TaskError as error:  # some messages may now exist only in this file
                raise TaskError(error.message, outputs=outputs) from None
        return outputs


class BatchTrigger(Batching, PollingTrigger, metaclass=Grouped):
    async def poll(self, context: RunContext) -> Event | None:
        return await self.attempt(context, self._look, context)

    def _look(self, context: RunContext) -> Event | None:
        with ExitStack() as held:
            subscription = held.enter_context(closing(self.subscribe(context)))
            outputs, receipts = self.gather(context, subscription, keep_empty=False)
            if outputs is None:
                return None
            still_open = held.pop_all()

        def settle() -> None:
            with still_open:
                subscription.acknowledge(receipts)

        return Event(outputs, partial(self.attempt, context, settle))


class MessageTrigger(Consuming, RealtimeTrigger, metaclass=Grouped):
    async def listen(self, context: RunContext) -> AsyncIterator[Event]:
        context.is_cancelled = False
        subscription = await self.attempt(context, self.subscribe, context)
        in_use = Lock()  # a receive may still be waiting when the trigger is stopped

        def call(method: Any, *arguments: Any) -> Any:
            with in_use:
                return self.guarded(method, *arguments)

        try:
            while True:
                for message in await in_thread(call, subscription.receive, _BATCH):
                    acknowledge = partial(in_thread, call, subscription.acknowledge, [message.receipt])
                    yield Event(message.row, acknowledge)
        finally:
            context.is_cancelled = True
            closed = in_thread(call, subscription.close)
            closed.add_done_callback(lambda done: done.exception())
            await asyncio.wait([closed], timeout=_CLOSING_SECONDS)
