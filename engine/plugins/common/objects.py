"""What object stores share: listing, downloading and deleting in bulk, and the trigger that watches for objects."""

import time
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, ClassVar, Literal, Protocol, TypeVar

from msgspec import Struct

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import POSITIVE, Between, Model
from engine.model.data import to_data
from engine.model.plugin import Event, PollingTrigger
from engine.plugins.common.clients import Remote, RemoteTask
from engine.plugins.common.fetching import structured
from engine.plugins.common.groups import Group, Grouped
from engine.plugins.common.payloads import batches

T = TypeVar("T")

Action = Annotated[Literal["MOVE", "DELETE", "NONE"], "What becomes of each object once it is safely stored."]
Filter = Annotated[Literal["FILES", "DIRECTORY", "BOTH"], "Files, folders (whose names end in a slash), or both."]
OutputFiles = Annotated[dict[str, str], "The stored files, by their objects' names."]
MaxFiles = Annotated[int | None, "The most files to take. By default all, or 25 for each firing.", POSITIVE]

KESTRA_MAX_FILES = 25


class StoredObject(Struct):
    """`version` changes when the content does. `details` is what the flow reads."""

    bucket: str
    key: str
    size: int = 0
    version: str = ""
    details: Model | None = None

    @property
    def is_folder(self) -> bool:
        return self.key.endswith("/")


class ObjectStore(Protocol):
    """A connected client. Its methods block."""

    def find(self, bucket: str, key: str) -> StoredObject | None: ...

    def download(self, item: StoredObject, path: Path) -> dict[str, Any]:
        """Write the object to `path`, and give what that adds to its details."""

    def copy(self, item: StoredObject, bucket: str, key: str) -> object: ...

    def delete(self, item: StoredObject) -> object: ...


def download(context: RunContext, store: ObjectStore, item: StoredObject) -> dict[str, Any]:
    """The object's details, with the URI of its copy in internal storage."""
    more = store.download(item, path := context.temporary())
    context.metric("file.size", path.stat().st_size)
    name = PurePosixPath(item.key).name[-60:]
    uri = context.store(path, name if name.strip(".") else None)
    return {**(to_data(item.details) or {}), **to_data(more), "uri": uri}


def files_to_upload(context: RunContext, source: Any, key: str) -> dict[str, tuple[str, Path]]:
    """Each file's key and path, by its name. A lone file takes `key` itself, and several go under it."""
    source = structured(source)
    uris = list(source.values()) if isinstance(source, dict) else source if isinstance(source, list) else [source]
    paths = [context.path_of(str(uri).strip()) for uri in uris]
    names = list(source) if isinstance(source, dict) else [path.name for path in paths]
    if not paths:
        raise TaskError('"from" names no file')
    if len(set(names)) < len(names):
        raise TaskError('two files in "from" have the same name', hint="give a map from names to files")
    if len(paths) == 1:
        return {names[0]: (key, paths[0])}
    return {name: (under(key, name), path) for name, path in zip(names, paths, strict=True)}


def under(folder: str, name: str) -> str:
    return f"{folder.rstrip('/')}/{name}".lstrip("/")


def first(context: RunContext, files: Iterable[T], most: int | None) -> list[T]:
    """Up to `most` files, with a warning where flowdeck or Kestra leaves some out."""
    taken = list(islice(files, most and most + 1))
    if most and len(taken) > most:
        context.log.warn(f"there are more files than the {most} that the flow allows")
    elif most is None and len(taken) > KESTRA_MAX_FILES:
        context.log.warn(f"found {len(taken)} files; without maxFiles, Kestra takes the first {KESTRA_MAX_FILES}")
    return taken[:most]


def in_parallel(work: Callable[[T], Any], items: Iterable[T], threads: int) -> Iterator[Any]:
    """Like `map`. Items are taken a few at a time, so a failure soon stops the rest."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        for batch in batches(items, threads * 4):
            yield from pool.map(work, batch)


class Listing(Remote):
    """A choice of objects."""

    __slots__ = ()
    listed_as: ClassVar[str] = "objects"

    def open_store(self, context: RunContext) -> ObjectStore:
        raise NotImplementedError

    def candidates(self, store: Any) -> Iterator[StoredObject]:
        """Every object under the prefix, page after page."""
        raise NotImplementedError

    def is_wanted(self, item: StoredObject) -> bool:
        raise NotImplementedError

    @property
    def most(self) -> int | None:
        """The least of the limits that the flow has set."""
        limits = (getattr(self, name, None) for name in ("max_files", "max_keys"))
        return min(filter(None, limits), default=None)

    def matching(self, context: RunContext, store: ObjectStore) -> Iterator[StoredObject]:
        for item in self.candidates(store):
            context.checkpoint()
            if self.is_wanted(item):
                yield item


def fits(item: StoredObject, kind: str, pattern: str | None, name: str) -> bool:
    from engine.expressions.regex import matches

    is_of_kind = kind == "BOTH" or item.is_folder == (kind == "DIRECTORY")
    return is_of_kind and (pattern is None or matches(pattern, name))


class Limited(Listing):
    """A choice of objects that ends up in outputs."""

    __slots__ = ()

    max_files: MaxFiles = None

    def listed(self, context: RunContext, store: ObjectStore) -> list[StoredObject]:
        return first(context, self.matching(context, store), self.most)


class Collecting(Limited):
    """Objects that are downloaded, and then perhaps moved or deleted."""

    __slots__ = ()

    action: Action = "NONE"

    def move_folder(self, item: StoredObject) -> tuple[str, str] | None:
        """The bucket and folder that MOVE puts an object in, if the flow names them."""
        raise NotImplementedError

    def destinations(self, items: list[StoredObject]) -> list[tuple[str, str] | None]:
        if self.action != "MOVE":
            return [None] * len(items)
        places: list[tuple[str, str] | None] = []
        for item in items:
            if (folder := self.move_folder(item)) is None:
                raise TaskError("the action MOVE needs a place to move objects to", hint="set moveTo or moveDirectory")
            places.append((folder[0], under(folder[1], item.key.rpartition("/")[2])))
        return places

    def dispose(self, context: RunContext, store: ObjectStore, items: list[StoredObject]) -> list[StoredObject]:
        """Move or delete, but never so that content which nobody has downloaded is lost. Gives those that are gone."""
        gone, taken = [], set()
        for item, place in zip(items, self.destinations(items), strict=True):
            if self.action == "NONE" or place == (item.bucket, item.key):
                continue
            current = store.find(item.bucket, item.key)
            if current and current.version != item.version:
                context.log.warn(f"{item.key} has changed since it was downloaded, and stays")
            elif place and place in taken:
                context.log.warn(f"{item.key} stays, since another object has just been moved to {place[1]}")
            elif current:
                if place:
                    store.copy(item, *place)
                    taken.add(place)
                store.delete(item)
                gone.append(item)
        return gone


class ListTask(Limited, RemoteTask):
    def work(self, context: RunContext) -> dict[str, Any]:
        items = self.listed(context, self.open_store(context))
        context.metric("size", len(items))
        return {self.listed_as: [item.details for item in items]}


class DownloadsTask(Collecting, RemoteTask):
    def work(self, context: RunContext) -> dict[str, Any]:
        store = self.open_store(context)
        items = [item for item in self.listed(context, store) if not item.is_folder]
        self.destinations(items)
        details = [download(context, store, item) for item in items]
        files = {item.key: each["uri"] for item, each in zip(items, details, strict=True)}
        outputs = {self.listed_as: details, "outputFiles": files}
        try:
            self.guarded(self.dispose, context, store, items)
        except TaskError as error:  # some objects may now exist only as these files
            raise TaskError(error.message, outputs=outputs) from None
        return outputs


class DeleteListTask(Listing, RemoteTask):
    concurrent: Annotated[int | None, "How many objects to delete at once.", Between(2)] = None
    error_on_empty: Annotated[bool, "Fail if nothing matches."] = False

    class Output(Model):
        count: Annotated[int, "How many objects were deleted."]
        size: Annotated[int, "Their size in bytes."]

    def work(self, context: RunContext) -> Output:
        store = self.open_store(context)
        items = list(islice(self.matching(context, store), self.most))
        if self.error_on_empty and not items:
            raise TaskError(f"nothing to delete matches in {self.target}")
        for _ in in_parallel(store.delete, items, self.concurrent or 1):
            context.checkpoint()
        size = sum(item.size for item in items)
        context.log.info(f"deleted {len(items)} objects, {size} bytes in all")
        return self.Output(count=len(items), size=size)


class Watching(Group):
    """Tells new and changed things from those that a trigger has already fired for."""

    __slots__ = ()

    on: Annotated[Literal["CREATE", "UPDATE", "CREATE_OR_UPDATE"], "Which changes fire."] = "CREATE_OR_UPDATE"
    state_key: Annotated[str, "The name under which versions are remembered. A new name starts afresh."] = "seen"
    state_ttl: Annotated[timedelta | None, "How long a version is remembered."] = None

    def changes(self, context: RunContext, versions: dict[str, str]) -> dict[str, str]:
        """CREATE or UPDATE for each name that is to fire, given all that there are. `remember` them afterwards."""
        oldest = time.time() - self.state_ttl.total_seconds() if self.state_ttl else 0
        before = context.memory.get(self.state_key, {})
        seen = {name: entry for name, entry in before.items() if name in versions and entry[1] >= oldest}
        context.memory[self.state_key] = seen
        changes = {
            name: "UPDATE" if name in seen else "CREATE"
            for name, version in versions.items()
            if name not in seen or seen[name][0] != version
        }
        self.remember(context, {name: versions[name] for name, change in changes.items() if change not in self.on})
        return {name: change for name, change in changes.items() if change in self.on}

    def remember(self, context: RunContext, versions: dict[str, str]) -> None:
        context.memory[self.state_key] |= {name: [version, time.time()] for name, version in versions.items()}


class ObjectTrigger(Watching, Collecting, PollingTrigger, metaclass=Grouped):
    async def poll(self, context: RunContext) -> Event | None:
        return await self.attempt(context, self._look, context)

    def _look(self, context: RunContext) -> Event | None:
        store = self.open_store(context)
        found = {item.key: item for item in self.matching(context, store) if not item.is_folder}
        changes = self.changes(context, {key: item.version for key, item in found.items()})
        items = [
            found[key] for key in islice(changes, min(self.most or len(changes), self.max_files or KESTRA_MAX_FILES))
        ]
        if not items:
            return None
        self.destinations(items)
        details = [download(context, store, item) | {"changeType": changes[item.key]} for item in items]
        self.remember(context, {item.key: item.version for item in items})  # stored along with the execution
        return Event({self.listed_as: details}, partial(self.attempt, context, self._settle, context, store, items))

    def _settle(self, context: RunContext, store: ObjectStore, items: list[StoredObject]) -> None:
        for item in self.dispose(context, store, items):
            del context.memory[self.state_key][item.key]  # the same file, sent again, is a new one
