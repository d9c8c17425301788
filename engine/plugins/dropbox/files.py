"""Files and folders."""

import json
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.model.base import CREDENTIAL, Between, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.fetching import FETCH_DOC, Fetched, fetch_rows, store_pages
from engine.plugins.common.payloads import given
from engine.plugins.common.progress import Progress
from engine.plugins.common.web_api import Api, base_url, bearer, reading
from engine.plugins.core.http.client import Call, stream
from engine.plugins.core.http.options import HttpOptions

if TYPE_CHECKING:
    import httpx

Place = Annotated[str, "A path in Dropbox, or the URI of a file that holds one."]
Autorename = Annotated[bool, "Choose another name if that one is taken."]
Metadata = Annotated[dict[str, Any], "Its id, name, pathDisplay, size, rev, contentHash and the rest."]

_CHUNK_BYTES = 8 * MIB
_LONGEST_PATH = 4096


class DropboxTask(Task):
    tested_with = REQUEST_CHECK

    access_token: Annotated[str, "An access token.", CREDENTIAL]

    def api(self, context: RunContext, *, is_repeatable: bool = False) -> Api:
        site = base_url(context, "DROPBOX", "https://api.dropboxapi.com")
        return Api(context, f"{site}/2/files", bearer(self.access_token), is_repeatable=is_repeatable)

    def content_api(self, context: RunContext, arguments: dict[str, Any]) -> Api:
        """The body is a file's content, so the arguments go in a header, which must be ASCII."""
        site = base_url(context, "DROPBOX_CONTENT", "https://content.dropboxapi.com")
        headers = {"Dropbox-API-Arg": json.dumps(arguments), "Content-Type": "application/octet-stream"}
        return Api(context, f"{site}/2/files", bearer(self.access_token) | headers)


def _path(context: RunContext, written: str) -> str:
    if not written.startswith("kestra://"):
        return written
    with context.path_of(written).open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_LONGEST_PATH).strip()


def _entry(found: Any) -> dict[str, Any]:
    """As in Kestra, `id` is the path in lower case."""
    names = {"name": found["name"], "id": found.get("path_lower"), "path": found.get("path_display")}
    return given(names, type=found[".tag"], size=found.get("size"), clientModified=found.get("client_modified"))


def _metadata(found: Any) -> dict[str, Any]:
    spelled = ((name.split("_"), value) for name, value in found.items())
    return {words[0] + "".join(map(str.title, words[1:])): value for words, value in spelled}


class Changed(Model):
    file: Annotated[dict[str, Any], "Its name, id, path, type, size and clientModified."]


class List(DropboxTask, tag="io.kestra.plugin.dropbox.files.List"):
    """List a folder, page after page."""

    from_: Place = ""
    recursive: Annotated[bool, "Also what is in the folders below it."] = False
    limit: Annotated[int, "About how many entries a page has.", Between(1, 2000)] = 2000
    fetch_type: Annotated[Literal["FETCH", "FETCH_ONE", "STORE"], FETCH_DOC] = "FETCH"

    Output = Fetched

    async def run(self, context: RunContext) -> Fetched:
        if self.fetch_type == "STORE":
            uri, size = await store_pages(context, self._pages(context))
            return Fetched(uri=uri, size=size)
        rows = [row async for page in self._pages(context) for row in page]
        return await context.blocking(fetch_rows, context, rows, self.fetch_type)

    async def _pages(self, context: RunContext) -> AsyncIterator[list[Any]]:
        api, folder = self.api(context, is_repeatable=True), _path(context, self.from_).rstrip("/")  # the top is ""
        path, request = "/list_folder", {"path": folder, "recursive": self.recursive, "limit": self.limit}
        while True:
            with await api.post(path, request) as page:
                rows, has_more = [*map(_entry, page["entries"])], page["has_more"]
                path, request = "/list_folder/continue", {"cursor": page["cursor"]}
            yield rows
            if not has_more or (rows and self.fetch_type == "FETCH_ONE"):
                return


class Download(DropboxTask, tag="io.kestra.plugin.dropbox.files.Download"):
    """Fetch a file."""

    from_: Place

    class Output(Model):
        uri: Annotated[str, "The stored file."]
        metadata: Metadata

    async def run(self, context: RunContext) -> Output:
        def keep(answer: "httpx.Response") -> Download.Output:
            try:
                found = json.loads(answer.headers["Dropbox-API-Result"])
            except (KeyError, ValueError):
                raise TaskError(f"the answer from {answer.url.host} does not describe a file") from None
            with (path := context.temporary()).open("wb") as file:
                file.writelines(Progress(context, "downloaded", found["size"]).chunks(answer.iter_bytes()))
            if path.stat().st_size != found["size"]:
                raise TaskError(f"{answer.url.host} sent only part of {found['name']}")
            return self.Output(uri=context.store(path), metadata=_metadata(found))

        api = self.content_api(context, {"path": _path(context, self.from_)})
        call = Call("POST", f"{api.url}/download", api.headers, shows_path=True)
        return await stream(context, call, HttpOptions(follow_redirects=False, allowed_response_codes=[200]), keep)


class Upload(DropboxTask, tag="io.kestra.plugin.dropbox.files.Upload"):
    """Send a file, in parts. It appears only once it is whole."""

    from_: Annotated[str, "The file, such as an earlier task's output."]
    to: Annotated[str, "Its path in Dropbox."]
    mode: Annotated[Literal["ADD", "OVERWRITE"], "Whether to replace a file that is there."] = "ADD"
    autorename: Autorename = False

    class Output(Model):
        metadata: Metadata

    async def run(self, context: RunContext) -> Output:
        async def send(step: str, content: bytes, **arguments: Any) -> Any:
            return await self.content_api(context, arguments).send("POST", f"/upload_session/{step}", content=content)

        source = context.path_of(self.from_)
        progress = Progress(context, "uploaded", source.stat().st_size)
        with source.open("rb") as file:
            with reading(await send("start", file.read(_CHUNK_BYTES))) as started:
                cursor = {"session_id": started["session_id"], "offset": file.tell()}
            while chunk := file.read(_CHUNK_BYTES):
                await send("append_v2", chunk, cursor=cursor)
                cursor["offset"] = file.tell()
                progress.bytes_done(file.tell())
        commit = {"path": self.to, "mode": self.mode.lower(), "autorename": self.autorename}
        with reading(await send("finish", b"", cursor=cursor, commit=commit)) as finished:
            return self.Output(metadata=_metadata(finished))


class Move(DropboxTask, tag="io.kestra.plugin.dropbox.files.Move"):
    """Move a file or a folder."""

    from_: Place
    to: Place
    autorename: Autorename = False
    allow_ownership_transfer: Annotated[bool, "Move it even if that gives it another owner."] = False

    Output = Changed

    async def run(self, context: RunContext) -> Changed:
        ends = {"from_path": _path(context, self.from_), "to_path": _path(context, self.to)}
        options = {"autorename": self.autorename, "allow_ownership_transfer": self.allow_ownership_transfer}
        with await self.api(context).post("/move_v2", ends | options) as reply:
            return Changed(file=_entry(reply["metadata"]))


class Delete(DropboxTask, tag="io.kestra.plugin.dropbox.files.Delete"):
    """Delete a file, or a folder with all that is in it."""

    from_: Place

    Output = Changed

    async def run(self, context: RunContext) -> Changed:
        with await self.api(context).post("/delete_v2", {"path": _path(context, self.from_)}) as reply:
            return Changed(file=_entry(reply["metadata"]))
