"""Lists, used as queues."""

from collections.abc import Callable
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Model
from engine.plugins.common.fetching import items_of
from engine.plugins.common.payloads import batches
from engine.plugins.common.queues import (
    Batching,
    BatchTrigger,
    ConsumeTask,
    Consuming,
    Counted,
    Messages,
    MessageTrigger,
    Received,
    SerdeType,
)
from engine.plugins.redis.connection import Key, RedisTask, Server, serialize


class ListPush(RedisTask, tag="io.kestra.plugin.redis.list.ListPush"):
    """Push items onto the head of a list."""

    key: Key
    from_: Messages
    serde_type: SerdeType = "STRING"
    batch_size: Annotated[int, "How many items to send at a time.", POSITIVE] = 500

    class Output(Model):
        count: Annotated[int, "How many items were pushed."]

    def use(self, context: RunContext, client: Any) -> Output:
        count = 0
        for batch in batches(
            (serialize(item, self.serde_type) for item in items_of(context, self.from_)), self.batch_size
        ):
            client.lpush(self.key, *batch)
            count += len(batch)
        context.metric("inserted.records.count", count)
        return self.Output(count=count)


class _Subscription:
    """A popped item waits in a second list until it is acknowledged, so that a crash loses none."""

    def __init__(self, context: RunContext, source: "Popping", read: Callable[[bytes], Any], most: int | None) -> None:
        """Without `most`, it waits for one item at a time."""
        owner = context.task_run.id or f"{context.flow.namespace}.{context.flow.id}.{context.task_run.task_id}"
        self._client, self._read, self._most = source.connect(), read, most
        self._key, self._held = source.key, f"{source.key}:flowdeck-held:{owner}"
        self._put_back()

    def receive(self, most: int) -> list[Received]:
        if self._most is None:
            items = [self._client.blmove(self._key, self._held, 1, "LEFT", "RIGHT")]
        else:
            items = self._move(
                min(most, self._most, self._client.llen(self._key)), self._key, self._held, "LEFT", "RIGHT"
            )
        return [Received(self._read(item)) for item in items if item is not None]

    def acknowledge(self, receipts: list[Any]) -> None:
        self._client.ltrim(self._held, len(receipts), -1)

    def close(self) -> None:
        with self._client:
            self._put_back()

    def _put_back(self) -> None:
        self._move(self._client.llen(self._held), self._held, self._key, "RIGHT", "LEFT")

    def _move(self, count: int, *way: str) -> Any:
        steps = self._client.pipeline()
        for _ in range(count):
            steps.lmove(*way)
        return steps.execute()


class Popping(Server, Consuming):
    __slots__ = ()

    key: Key
    serde_type: SerdeType = "STRING"


class Gathering(Popping, Batching):
    __slots__ = ()
    counted_in = "popped.records.count"

    count: Annotated[int, "How many items to take at a time.", POSITIVE] = 100

    def subscribe(self, context: RunContext) -> _Subscription:
        return _Subscription(context, self, lambda item: self.decode(context, item, self.serde_type), self.count)


class ListPop(Gathering, ConsumeTask, tag="io.kestra.plugin.redis.list.ListPop"):
    """Take items from the head of a list into an Ion file."""

    Output = Counted


class Trigger(Gathering, BatchTrigger, tag="io.kestra.plugin.redis.list.Trigger"):
    """Fire with an Ion file of the items that are waiting."""

    Output = Counted


class RealtimeTrigger(Popping, MessageTrigger, tag="io.kestra.plugin.redis.list.RealtimeTrigger"):
    """Fire for each item."""

    class Output(Model):
        value: Annotated[Any, "The item."]

    def subscribe(self, context: RunContext) -> _Subscription:
        return _Subscription(
            context, self, lambda item: self.Output(value=self.decode(context, item, self.serde_type)), None
        )
