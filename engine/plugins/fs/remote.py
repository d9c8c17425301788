"""The tasks that SFTP, FTP and FTPS have alike. Each protocol's module adds its server's properties."""

from datetime import UTC, datetime
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.common.objects import first
from engine.plugins.fs import operations
from engine.plugins.fs.operations import Sort, in_order
from engine.plugins.fs.place import Entry, Place


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)


class RemoteFile(Model):
    """A file on a server."""

    path: Annotated[str, "Its path there, or the URI of its copy once it is downloaded."]
    name: Annotated[str, "Its name."]
    file_type: Annotated[str, "Always FILE."] = "FILE"
    symbolic_link: Annotated[bool, "Whether it is a link."]
    size: Annotated[int | None, "Its size in bytes."]
    updated_date: Annotated[datetime | None, "When it last changed."]
    access_date: Annotated[datetime | None, "When it was last read (SFTP)."]
    user_id: Annotated[int | None, "Its owner (SFTP)."]
    group_id: Annotated[int | None, "Its group (SFTP)."]
    permissions: Annotated[int | None, "Its mode (SFTP)."]


class Remote(operations.Placed):
    """A server's files."""

    __slots__ = ()

    root_dir: Annotated[bool, "Paths start at the user's home folder, not at the server's root."] = True

    def describe(self, place: Place, entry: Entry, uri: str | None = None) -> RemoteFile:
        return RemoteFile(
            path=uri or entry.path,
            name=entry.name,
            symbolic_link=entry.is_link,
            size=entry.size,
            updated_date=moment(entry.modified),
            access_date=moment(entry.accessed),
            user_id=entry.user_id,
            group_id=entry.group_id,
            permissions=entry.mode,
        )


class Transfer(Model):
    from_: Annotated[str, "Where the file was."]
    to: Annotated[str, "Where it is now."]


class List(operations.Listing, Remote, Task, metaclass=Grouped):
    sort: Sort = "NONE"

    class Output(Model):
        files: Annotated[list[RemoteFile], "The files."]

    async def run(self, context: RunContext) -> Output:
        entries = await (place := self.place(context)).use(self.chosen)
        return self.Output(
            files=[
                self.describe(place, entry) for entry in first(context, in_order(entries, self.sort), self.max_files)
            ]
        )


class Download(operations.Verifying, Remote, Task, metaclass=Grouped):
    class Output(Transfer):
        checksum: Annotated[str, "Its checksum, in hexadecimal."]

    async def run(self, context: RunContext) -> Output:
        entry, uri, checksum = await (place := self.place(context)).use(self.fetch)
        return self.Output(from_=place.uri(entry.path), to=uri, checksum=checksum)


class Downloads(operations.Collecting, Remote, Task, metaclass=Grouped):
    class Output(Model):
        files: Annotated[list[RemoteFile], "The files."]
        output_files: Annotated[dict[str, str], "The URI of each, by name."]

    async def run(self, context: RunContext) -> Output:
        kept = await (place := self.place(context)).use(self.collect)
        entries, uris = [entry for entry, _ in kept], [uri for _, uri in kept]
        by_name = dict(zip(self.names(place, entries), uris, strict=True))
        output = self.Output(files=[self.describe(place, *each) for each in kept], output_files=by_name)
        return await self.finish(context, entries, output)


class Upload(operations.Sending, Remote, Task, metaclass=Grouped):
    Output = Transfer

    async def run(self, context: RunContext) -> Transfer:
        _, uri = await self.place(context).use(self.send)
        return Transfer(from_=self.from_, to=uri)


class Uploads(operations.SendingMany, Remote, Task, metaclass=Grouped):
    pass


class Move(operations.Moving, Remote, Task, metaclass=Grouped):
    Output = Transfer

    async def run(self, context: RunContext) -> Transfer:
        source, target = await self.place(context).use(self.move)
        return Transfer(from_=source, to=target)


class Delete(operations.Deleting, Remote, Task, metaclass=Grouped):
    uri: Annotated[str, "The path of the file or folder."]
    recursive: Annotated[bool, "Also what is in the folder and below it."] = False

    async def run(self, context: RunContext) -> operations.Deleting.Output:
        return await self.place(context).use(lambda place: self.delete(place, self.uri, self.recursive))


class Trigger(Remote, operations.FileTrigger):
    pass
