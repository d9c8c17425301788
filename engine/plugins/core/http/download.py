"""Download."""

from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Annotated

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.common.progress import Progress
from engine.plugins.core.http.client import headers_of, stream
from engine.plugins.core.http.request import Headers, Requesting

if TYPE_CHECKING:
    import httpx

_LONGEST_NAME = 60  # characters: four bytes for each still fit a file's name


class Download(Requesting, Task, metaclass=Grouped, tag="io.kestra.plugin.core.http.Download"):
    """Fetch a file of any size into internal storage."""

    fail_on_empty_response: Annotated[bool, "Fail if the file is empty."] = True
    save_as: Annotated[str | None, "The file's name. By default, the one that the server or the address gives."] = None

    class Output(Model):
        uri: Annotated[str, "The stored file."]
        code: Annotated[int, "The status."]
        length: Annotated[int, "The file's size in bytes."]
        headers: Headers

    async def run(self, context: RunContext) -> Output:
        return await stream(context, self.call(context), self.all_options, lambda answer: self._keep(context, answer))

    def _keep(self, context: RunContext, response: "httpx.Response") -> Output:
        stated = response.headers.get("Content-Length", "")
        is_exact = stated.isdigit() and "Content-Encoding" not in response.headers
        progress = Progress(context, "downloaded", int(stated) if is_exact else None)
        with (path := context.temporary()).open("wb") as file:
            file.writelines(progress.chunks(response.iter_bytes()))
            length = file.tell()
        context.checkpoint()  # a cancelled body of no stated length looks complete
        if not length:
            if self.fail_on_empty_response and not self.all_options.allow_failed:
                hint = "failOnEmptyResponse: false accepts that"
                raise TaskError(f"{response.url.host} sent an empty file", hint=hint)
            context.log.warn(f"{response.url.host} sent an empty file")
        uri = context.store(path, _file_name(self.save_as) or _file_name(self._offered_name(context, response)) or None)
        return self.Output(uri=uri, code=response.status_code, length=length, headers=headers_of(response))

    def _offered_name(self, context: RunContext, response: "httpx.Response") -> str:
        from email.message import Message

        header = Message()
        header["Content-Disposition"] = response.headers.get("Content-Disposition", "")
        name = PurePosixPath((response.history or [response])[0].url.path).name
        if context.run.masker.holds(self.uri):
            name = "download" + PurePosixPath(name).suffix
        return (header.get_filename() or name)[-_LONGEST_NAME:]


def _file_name(name: str | None) -> str:
    """The last part of a path, which cannot lead out of its folder."""
    last = (name or "").replace("\\", "/").replace("\0", "").rpartition("/")[2]
    return last if last.strip(". ") else ""
