"""The client's side of the Model Context Protocol, as far as tools need it: JSON-RPC over pipes or HTTP."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from engine.errors import FlowdeckError, LimitError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json, to_json
from engine.limits import MIB
from engine.plugins.ai.assistant import Function
from engine.plugins.ai.conversation import ToolSpec
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import call_api
from engine.plugins.core.http.client import BODY_BYTES, Call
from engine.plugins.core.http.options import HttpOptions

_VERSION = "2025-06-18"
_METHOD_NOT_FOUND = -32601
_MOST_PAGES = 100
_FAREWELL_SECONDS = 5


class Link:
    """A way to one server. Requests are made one at a time."""

    def __init__(self, name: str) -> None:
        self.name = f"the MCP server {name}"
        self.version = _VERSION
        self._ids = count(1)

    async def send(self, message: dict[str, Any]) -> None:
        raise NotImplementedError

    async def receive(self) -> Any:
        raise NotImplementedError

    async def request(self, method: str, params: dict[str, Any]) -> Any:
        await self.send({"jsonrpc": "2.0", "id": (asked := next(self._ids)), "method": method, "params": params})
        while True:
            message = await self.receive()
            if "method" not in message and message.get("id") in (asked, None):
                if "error" in message:
                    raise TaskError(f"{self.name} refused {method}: {message['error']['message']}")
                return message["result"]
            if "method" in message and "id" in message:
                refusal = {"error": {"code": _METHOD_NOT_FOUND, "message": "not supported"}}
                answer = {"result": {}} if message["method"] == "ping" else refusal
                await self.send({"jsonrpc": "2.0", "id": message["id"], **answer})


class PipeLink(Link):
    """One message a line. Whoever runs the server sets `write`, and calls `feed` and `end` on the event loop."""

    write: Callable[[bytes], Awaitable[object]]

    def __init__(self, context: RunContext, name: str, logs_events: bool) -> None:
        super().__init__(name)
        self._context, self._logs_events = context, logs_events
        self._output = asyncio.StreamReader(limit=BODY_BYTES)
        self._complaints = b""
        self.feed, self.end = self._output.feed_data, self._output.feed_eof

    def complain(self, data: bytes) -> None:
        """Keep the end of stderr, which tells why a server has died."""
        self._complaints = (self._complaints + data)[-MIB:]

    async def send(self, message: dict[str, Any]) -> None:
        self._note("to", line := to_json(message, keep_nulls=True))
        with suppress(OSError):  # its end shows at the next read, with its last words
            await self.write(line.encode() + b"\n")

    async def receive(self) -> Any:
        while line := await self._line():
            self._note("from", line.decode(errors="replace").rstrip())
            with suppress(FlowdeckError):  # servers print banners, though they must not
                if isinstance(message := parse_json(line), dict):
                    return message
        words = self._context.run.masker.mask(self._complaints.decode(errors="replace")).strip()[-1000:]
        raise TaskError(f"{self.name} ended before it had answered{': ' if words else ''}{words}")

    async def _line(self) -> bytes:
        try:
            return await self._output.readline()
        except ValueError:
            raise LimitError(f"a message from {self.name} is larger than {BODY_BYTES // MIB} MiB") from None

    def _note(self, direction: str, line: str) -> None:
        if self._logs_events:
            self._context.log.debug(f"{direction} {self.name}: {line}")


class HttpLink(Link):
    """Each message is a POST, which is answered with JSON or with a stream of events."""

    def __init__(self, context: RunContext, url: str, headers: dict[str, str], options: HttpOptions) -> None:
        from urllib.parse import urlsplit

        super().__init__(urlsplit(url).hostname or "")
        self._context, self._url, self._options = context, url, options
        self._headers = headers | {"Accept": "application/json, text/event-stream"}
        self._received: list[Any] = []

    async def send(self, message: dict[str, Any]) -> None:
        headers = self._headers | {"MCP-Protocol-Version": self.version}
        reply = await call_api(self._context, Call("POST", self._url, headers, json=message), self._options)
        if session := reply.headers.get("mcp-session-id"):
            self._headers["Mcp-Session-Id"] = session[0]
        if "event-stream" not in reply.headers.get("content-type", [""])[0]:
            self._received += [reply.json()] if reply.code != 202 else []
            return
        for event in reply.text.replace("\r\n", "\n").split("\n\n"):
            data = "\n".join(line[5:] for line in event.split("\n") if line.startswith("data:"))
            self._received += [parse_json(data)] if data.strip() else []

    async def receive(self) -> Any:
        if not self._received:
            raise TaskError(f"{self.name} gave no answer")
        return self._received.pop(0)

    async def close(self) -> None:
        if "Mcp-Session-Id" in self._headers:
            with suppress(TaskError, TimeoutError):  # a server need not let its sessions be ended
                async with asyncio.timeout(_FAREWELL_SECONDS):
                    await call_api(self._context, Call("DELETE", self._url, self._headers), self._options, retry_on=())


async def functions_of(link: Link) -> list[Function]:
    """Greet the server, and list its tools."""
    greeting = {"protocolVersion": _VERSION, "capabilities": {}, "clientInfo": {"name": "flowdeck", "version": "1"}}
    try:
        link.version = (await link.request("initialize", greeting))["protocolVersion"]
        await link.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        functions, cursor = [], None
        for _ in range(_MOST_PAGES):
            page = await link.request("tools/list", given({"cursor": cursor}))
            for tool in page["tools"]:
                spec = ToolSpec(tool["name"], tool.get("description") or tool["name"], tool["inputSchema"])
                functions.append(Function(spec, partial(_call, link, spec.name)))
            if not (cursor := page.get("nextCursor")):
                return functions
    except (LookupError, TypeError, AttributeError):
        raise TaskError(f"{link.name} does not speak the protocol") from None
    raise LimitError(f"{link.name} lists more than {_MOST_PAGES} pages of tools")


async def _call(link: Link, name: str, arguments: dict[str, Any]) -> str:
    result = await link.request("tools/call", {"name": name, "arguments": arguments})
    parts = [
        part["text"] if part.get("type") == "text" else f"[{part.get('type')}]" for part in result.get("content", ())
    ]
    text = "\n".join(parts) or to_json(result.get("structuredContent", {}))
    if result.get("isError"):
        raise TaskError(f'the tool "{name}" failed: {text}')
    return text
