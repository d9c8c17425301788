"""Sending a request from a task. Importing this module is cheap: httpx loads with the first request.

reply = await send(context, Call("POST", url, json={"text": text}), self.options)
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct

from engine.errors import FlowdeckError, LimitError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.limits import MIB
from engine.plugins.core.http.options import HttpOptions

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")

BODY_BYTES = 19 * MIB  # Kestra's limit on a body in outputs


class Part(Struct, frozen=True):
    """One field of a multipart form."""

    name: str
    content: str | Path
    filename: str | None = None


class Call(Struct, frozen=True):
    """A request, with at most one of `content`, `json`, `form` and `parts` as its body."""

    method: str
    url: str
    headers: Mapping[str, str] = {}
    params: Sequence[tuple[str, str]] = ()
    content: bytes | None = None
    json: Any = None
    form: Mapping[str, Any] | None = None
    parts: Sequence[Part] = ()
    shows_path: bool = False
    """Messages name only the host unless this is set, since the path of a webhook is its password."""

    @property
    def full_url(self) -> str:
        from urllib.parse import urlencode

        address, mark, fragment = self.url.strip().replace(" ", "%20").partition("#")
        if self.params:
            address += ("&" if "?" in address else "?") + urlencode(self.params)
        return address + mark + fragment


class Reply(Struct, frozen=True):
    """A whole answer. The names of its headers are in lower case."""

    code: int
    headers: dict[str, list[str]]
    content: bytes
    charset: str
    host: str

    @property
    def text(self) -> str:
        return self.content.decode(self.charset, errors="replace")

    def json(self) -> Any:
        try:
            return parse_json(self.text)
        except FlowdeckError:
            kind = self.headers.get("content-type", ["no stated type"])[0]
            raise TaskError(f"{self.host} answered {self.code} with a body that is not JSON ({kind})") from None


async def send(context: RunContext, call: Call, options: HttpOptions | None = None) -> Reply:
    """Send the request and read the answer. A status that the options don't allow raises `StatusError`."""
    return await stream(context, call, options, _read_whole)


async def stream(
    context: RunContext, call: Call, options: HttpOptions | None, read: Callable[["httpx.Response"], T]
) -> T:
    """Like `send`, but `read` takes the body as it arrives, in a thread."""
    from engine.plugins.core.http.exchange import Exchange

    exchange = Exchange(call, options or HttpOptions(), context.run.masker, context.log.debug)
    return await context.blocking(exchange.run, read, cancel=exchange.cancel)


class StatusError(TaskError):
    """The server answered with a status that the options don't allow."""

    code: int
    headers: dict[str, list[str]]


def headers_of(response: "httpx.Response") -> dict[str, list[str]]:
    return {name: response.headers.get_list(name) for name in response.headers}


def _read_whole(response: "httpx.Response") -> Reply:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > BODY_BYTES:
            raise LimitError(
                f"the answer from {response.url.host} is larger than {BODY_BYTES // MIB} MiB",
                hint="fetch it as a file, with io.kestra.plugin.core.http.Download",
            )
    charset = response.encoding or "utf-8"
    return Reply(response.status_code, headers_of(response), bytes(content), charset, response.url.host)
