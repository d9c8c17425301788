"""The KV store's tasks."""

from contextlib import AbstractContextManager
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.base import Later, Model
from engine.model.data import deep_merge, nest
from engine.model.kv_values import type_of, typed_value
from engine.model.plugin import Task
from engine.store.kv import KvEntry, KvType, lineage


class _InNamespace(Task):
    runs_on_owner = True
    later_variables = ()

    namespace: Annotated[str | None, "Defaults to the flow's own."] = None

    def _namespace(self, context: RunContext) -> str:
        return self.namespace or context.flow.namespace

    def _writing(self, context: RunContext) -> AbstractContextManager[object]:
        """The task's end is synced before the flow goes on, and that takes this write to the disk with it."""
        return context.workspace.store.database.transaction(sync=False)


class _OnKey(_InNamespace):
    key: Annotated[str, "The key."]
    error_on_missing: Annotated[bool, "Fail if the key is absent."] = False

    def _entry(self, context: RunContext, *, inherit: bool = False) -> KvEntry | None:
        namespace = self._namespace(context)
        entry = context.workspace.store.kv.get(namespace, self.key, inherit=inherit, masker=context.run.masker)
        if entry is None and self.error_on_missing:
            raise TaskError(
                f'no key "{self.key}" in {namespace}', hint=f"see the keys with: flowdeck kv list {namespace}"
            )
        return entry


class Get(_OnKey, tag="io.kestra.plugin.core.kv.Get"):
    """Read a key. In the flow's own namespace, it may also come from a parent namespace."""

    has_effects = False

    class Output(Model):
        value: Annotated[Any, "The value, or null if the key is absent."]

    async def run(self, context: RunContext) -> dict[str, Any]:
        entry = self._entry(context, inherit=self._namespace(context) == context.flow.namespace)
        return {"value": entry.value if entry else None}


class Set(_InNamespace, tag="io.kestra.plugin.core.kv.Set"):
    """Store a value under a key."""

    key: Annotated[str, "The key."]
    value: Annotated[Later[str], "The value. A lone expression keeps its type."]
    kv_type: Annotated[KvType | None, "The type to convert the value to."] = None
    kv_description: Annotated[str | None, "A note for readers."] = None
    ttl: Annotated[timedelta | None, "How long until the key expires."] = None
    overwrite: Annotated[bool, "If false, fail when the key exists."] = True

    async def run(self, context: RunContext) -> None:
        value = context.resolve_typed(self.value)
        value, kind = typed_value(to_text(value), self.kv_type) if self.kv_type else (value, type_of(value))
        with self._writing(context):
            context.workspace.store.kv.set(
                self._namespace(context),
                self.key,
                value,
                kind,
                ttl=self.ttl,
                description=self.kv_description,
                overwrite=self.overwrite,
                masker=context.run.masker,
            )


class Put(_OnKey, tag="io.kestra.plugin.core.kv.Put"):
    """Merge a map into the one under a key, or else replace the value. Its expiry and description stay."""

    value: Annotated[Later[Any], "The value. A lone expression keeps its type."]

    async def run(self, context: RunContext) -> None:
        value, store = context.resolve_typed(self.value), context.workspace.store
        with self._writing(context):
            entry = self._entry(context)
            value = _merged(entry.value if entry else None, value)
            ttl = timedelta(seconds=entry.expires - context.run.engine.clock.now()) if entry and entry.expires else None
            description = entry.description if entry else None
            namespace, masker = self._namespace(context), context.run.masker
            store.kv.set(namespace, self.key, value, type_of(value), ttl=ttl, description=description, masker=masker)


def _merged(current: Any, value: Any) -> Any:
    """A list of `{key, value}` sets those dotted keys, and a lone `{value}` replaces everything."""
    entries = value if isinstance(value, list) else []
    if not (entries and all(isinstance(each, dict) and each.keys() - {"key"} == {"value"} for each in entries)):
        return deep_merge(current, value)
    if len(entries) == 1 and "key" not in entries[0]:
        return entries[0]["value"]
    if not all(each.get("key") for each in entries):
        raise TaskError('an entry without "key" must stand alone')
    if current is not None and not isinstance(current, dict):
        raise TaskError("entries with keys can only be merged into a map")
    return deep_merge(current, nest((str(each["key"]), each["value"]) for each in entries))


class Delete(_OnKey, tag="io.kestra.plugin.core.kv.Delete"):
    """Remove a key."""

    class Output(Model):
        deleted: Annotated[bool, "Whether the key existed."]

    async def run(self, context: RunContext) -> Output:
        with self._writing(context):
            self._entry(context)
            return self.Output(deleted=context.workspace.store.kv.delete(self._namespace(context), self.key))


class GetKeys(_InNamespace, tag="io.kestra.plugin.core.kv.GetKeys"):
    """List a namespace's keys."""

    has_effects = False

    prefix: Annotated[str, "Only keys that start with this."] = ""

    class Output(Model):
        keys: Annotated[list[str], "The keys, in order."]

    async def run(self, context: RunContext) -> Output:
        entries = context.workspace.store.kv.entries(self._namespace(context))
        return self.Output(keys=[entry.key for entry in entries if entry.key.startswith(self.prefix)])


class KeyPurge(Model):
    unsupported = ("before", "keepAmount")

    type: Annotated[Literal["key"], "Purge whole keys. flowdeck keeps no past versions of a value."] = "key"
    expired_only: Annotated[bool, "Only keys that have expired."] = True


class PurgeKV(Task, tag="io.kestra.plugin.core.kv.PurgeKV"):
    """Remove expired keys for good, or all that match."""

    runs_on_owner = True

    key_pattern: Annotated[str, "Only keys that match this glob."] = "*"
    namespaces: Annotated[list[str], "Only these namespaces. By default, all."] = []
    namespace_pattern: Annotated[str | None, "Only namespaces that match this glob."] = None
    include_child_namespaces: Annotated[bool, "Also the namespaces under those listed."] = True
    behavior: Annotated[KeyPurge, "What to purge."] = KeyPurge()
    expired_only: Annotated[bool | None, "The older place of behavior.expiredOnly."] = None

    class Output(Model):
        size: Annotated[int, "How many keys were removed."]

    def __post_init__(self) -> None:
        if self.namespaces and self.namespace_pattern:
            raise ValueError('give "namespaces" or "namespacePattern", not both')

    async def run(self, context: RunContext) -> Output:
        store, now = context.workspace.store, context.run.engine.clock.now()
        expired_only = self.behavior.expired_only if self.expired_only is None else self.expired_only
        with store.database.transaction():
            doomed = [
                entry
                for entry in store.kv.entries(expired=True)
                if self._covers(entry) and (not expired_only or (entry.expires is not None and entry.expires <= now))
            ]
            return self.Output(size=sum(store.kv.erase(entry.namespace, entry.key) for entry in doomed))

    def _covers(self, entry: KvEntry) -> bool:
        names = lineage(entry.namespace) if self.include_child_namespaces else [entry.namespace]
        is_listed = not self.namespaces or any(name in self.namespaces for name in names)
        return (
            is_listed
            and fnmatchcase(entry.namespace, self.namespace_pattern or "*")
            and fnmatchcase(entry.key, self.key_pattern)
        )
