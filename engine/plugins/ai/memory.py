"""What a model is told of earlier conversations."""

from datetime import timedelta
from typing import Annotated, Literal

import msgspec

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import POSITIVE
from engine.model.plugin import Plugin
from engine.plugins.ai.conversation import Message


class Memory(Plugin):
    """Keeps the latest messages between tasks."""

    def recall(self, context: RunContext) -> list[Message]:
        raise NotImplementedError

    def keep(self, context: RunContext, messages: list[Message]) -> None:
        raise NotImplementedError


class KestraKVStore(Memory, tag="io.kestra.plugin.ai.memory.KestraKVStore"):
    """Keep the conversation under one key of the namespace's KV store."""

    memory_id: Annotated[str | None, "The key. By default, the execution's correlation id."] = None
    messages: Annotated[int, "How many messages to keep.", POSITIVE] = 10
    ttl: Annotated[timedelta, "How long to keep them."] = timedelta(hours=1)
    drop: Annotated[Literal["NEVER", "BEFORE_TASKRUN", "AFTER_TASKRUN"], "When to forget them."] = "NEVER"

    def recall(self, context: RunContext) -> list[Message]:
        key = self._key(context)
        entry = context.workspace.store.kv.get(context.flow.namespace, key, masker=context.run.masker)
        if entry is None or self.drop == "BEFORE_TASKRUN":
            return []
        try:
            return msgspec.convert(entry.value, list[Message])
        except msgspec.ValidationError:
            raise TaskError(f'the key "{key}" holds something other than a chat', hint="set another memoryId") from None

    def keep(self, context: RunContext, messages: list[Message]) -> None:
        kv, namespace, key = context.workspace.store.kv, context.flow.namespace, self._key(context)
        if self.drop == "AFTER_TASKRUN":
            kv.delete(namespace, key)
            return
        kept = messages[-self.messages :]
        if kept[0].role != "user":  # some providers refuse a conversation that the model opens
            del kept[0]
        kv.set(namespace, key, msgspec.to_builtins(kept), "JSON", ttl=self.ttl, masker=context.run.masker)

    def _key(self, context: RunContext) -> str:
        return self.memory_id or context.execution.labels.get("system.correlationId", context.execution.id)
