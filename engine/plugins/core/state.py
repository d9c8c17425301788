"""The state store, which the KV store has replaced. As in Kestra 1.x, each state is kept under a KV key."""

from hashlib import sha256
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.data import deep_merge
from engine.model.plugin import Task


class _StateTask(Task):
    runs_on_owner = True

    name: Annotated[str, "The state's name."] = "default"
    namespace: Annotated[bool, "Share the state among all flows of the namespace."] = False
    taskrun_value: Annotated[bool, "Keep a state for each value of the enclosing loop."] = True

    def _key(self, context: RunContext) -> str:
        value = context.task_run.value if self.taskrun_value else None
        digest = sha256(repr((self.name, value)).encode()).hexdigest()[:16]
        return f"states_{digest}" if self.namespace else f"{context.flow.id}_states_{digest}"

    def _read(self, context: RunContext, *, required: bool = False) -> dict[str, Any] | None:
        entry = context.workspace.store.kv.get(context.flow.namespace, self._key(context), masker=context.run.masker)
        if entry is None and required:
            raise TaskError(f'there is no state "{self.name}"')
        return entry.value if entry else None


class Get(_StateTask, tag="io.kestra.plugin.core.state.Get"):
    """Read a state. `kv.Get` replaces it."""

    has_effects = False

    error_on_missing: Annotated[bool, "Fail if there is no such state."] = False

    class Output(Model):
        count: Annotated[int, "How many entries the state has."]
        data: Annotated[dict[str, Any] | None, "The entries."]

    async def run(self, context: RunContext) -> Output:
        data = self._read(context, required=self.error_on_missing)
        return self.Output(count=len(data or ()), data=data)


class Set(_StateTask, tag="io.kestra.plugin.core.state.Set"):
    """Merge entries into a state. `kv.Set` replaces it."""

    data: Annotated[dict[str, Any], "The entries."] = {}

    class Output(Model):
        count: Annotated[int, "How many entries the state now has."]
        key: Annotated[str, "The KV key that holds it."]

    async def run(self, context: RunContext) -> Output:
        store, key = context.workspace.store, self._key(context)
        with store.database.transaction():
            data = deep_merge(self._read(context), self.data)
            store.kv.set(context.flow.namespace, key, data, "JSON", masker=context.run.masker)
        return self.Output(count=len(data), key=key)


class Delete(_StateTask, tag="io.kestra.plugin.core.state.Delete"):
    """Remove a state. `kv.Delete` replaces it."""

    error_on_missing: Annotated[bool, "Fail if there is no such state."] = False

    class Output(Model):
        deleted: Annotated[bool, "Whether the state existed."]

    async def run(self, context: RunContext) -> Output:
        self._read(context, required=self.error_on_missing)
        return self.Output(deleted=context.workspace.store.kv.delete(context.flow.namespace, self._key(context)))
