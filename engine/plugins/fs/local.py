"""This machine's files: those in the workspace, and under the setting `allowedPaths`."""

import posixpath
from datetime import datetime
from pathlib import Path
from typing import Annotated

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.common.objects import first
from engine.plugins.fs import operations
from engine.plugins.fs.operations import Sort, in_order
from engine.plugins.fs.place import Entry, Place
from engine.plugins.fs.remote import moment


class LocalFile(Model):
    """A file on this machine."""

    uri: Annotated[str, "Its file:// URI, or that of its copy once it is stored."]
    local_path: Annotated[str, "Its path."]
    name: Annotated[str, "Its name."]
    parent: Annotated[str, "Its folder."]
    size: Annotated[int | None, "Its size in bytes."]
    modified_date: Annotated[datetime | None, "When it last changed."]
    accessed_date: Annotated[datetime | None, "When it was last read."]
    directory: Annotated[bool, "Always false."] = False


class _Local(operations.Placed):
    __slots__ = ()

    def place(self, context: RunContext) -> Place:
        from engine.plugins.fs.drivers.local import LocalPlace

        return LocalPlace(context)

    def describe(self, place: Place, entry: Entry, uri: str | None = None) -> LocalFile:
        return LocalFile(
            uri=uri or place.uri(entry.path),
            local_path=entry.path,
            name=entry.name,
            parent=posixpath.dirname(entry.path),
            size=entry.size,
            modified_date=moment(entry.modified),
            accessed_date=moment(entry.accessed),
        )


class Written(Model):
    uri: Annotated[str, "Where the file is now."]
    size: Annotated[int | None, "Its size in bytes."]


class List(operations.Listing, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.List"):
    """List the files of a local folder."""

    sort: Sort = "NONE"

    class Output(Model):
        files: Annotated[list[LocalFile], "The files."]
        count: Annotated[int, "How many they are."]

    async def run(self, context: RunContext) -> Output:
        found = await (place := self.place(context)).use(self.chosen)
        entries = first(context, in_order(found, self.sort), self.max_files)
        return self.Output(files=[self.describe(place, entry) for entry in entries], count=len(entries))


class Download(operations.Verifying, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.Download"):
    """Copy a local file to internal storage."""

    class Output(Written):
        checksum: Annotated[str, "Its checksum, in hexadecimal."]

    async def run(self, context: RunContext) -> Output:
        entry, uri, checksum = await self.place(context).use(self.fetch)
        return self.Output(uri=uri, size=entry.size, checksum=checksum)


class Downloads(operations.Collecting, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.Downloads"):
    """Copy the files of a local folder to internal storage, then perhaps move or delete them."""

    class Output(Model):
        files: Annotated[list[LocalFile], "The files."]
        output_files: Annotated[dict[str, str], "The URI of each, by its local path."]

    async def run(self, context: RunContext) -> Output:
        kept = await (place := self.place(context)).use(self.collect)
        by_path = {entry.path: uri for entry, uri in kept}
        output = self.Output(files=[self.describe(place, *each) for each in kept], output_files=by_path)
        return await self.finish(context, [entry for entry, _ in kept], output)


class Upload(operations.Sending, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.Upload"):
    """Write a stored file to a local path."""

    Output = Written

    async def run(self, context: RunContext) -> Written:
        source, uri = await self.place(context).use(self.send)
        return Written(uri=uri, size=source.stat().st_size)


class Uploads(operations.SendingMany, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.Uploads"):
    """Write several stored files to a local folder."""


class Move(operations.Moving, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.Move"):
    """Move a local file or folder."""

    async def run(self, context: RunContext) -> None:
        await self.place(context).use(self.move)


class Copy(operations.Moving, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.Copy"):
    """Copy a local file, or the files of a folder."""

    async def run(self, context: RunContext) -> None:
        await self.place(context).use(self._copy)

    def _copy(self, place: Place) -> None:
        source, target = self.ends(place)
        if Path(target).is_relative_to(source.path):
            raise TaskError(f"{source.path} cannot be copied into itself")
        for entry in operations.matching(place, source, None, recursive=True):
            path = target + entry.path.removeprefix(source.path)
            if source.is_folder and not self.overwrite and place.stat(path):
                place.context.log.warn(f"{path} already exists, and stays")
            else:
                place.put(Path(entry.path), path, overwrite=self.overwrite, mode=entry.mode)


class Delete(operations.Deleting, _Local, Task, metaclass=Grouped, tag="io.kestra.plugin.fs.local.Delete"):
    """Delete a local file or folder, or the files that match."""

    from_: Annotated[str, "The file or folder."]
    recursive: Annotated[
        bool | None, "Also what is below the folder. By default only under compat 1.3, without regExp."
    ] = None

    async def run(self, context: RunContext) -> operations.Deleting.Output:
        by_default = context.settings.compat == "1.3" and self.reg_exp is None
        recursive = by_default if self.recursive is None else self.recursive
        return await self.place(context).use(lambda place: self.delete(place, self.from_, recursive))


class Trigger(_Local, operations.FileTrigger, tag="io.kestra.plugin.fs.local.Trigger"):
    """Start an execution when files arrive or change in a local folder."""
