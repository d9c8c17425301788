"""SseRequest: server-sent events."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated, Any

from engine import limits
from engine.errors import FlowdeckError, LimitError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json, to_text
from engine.model.base import Model
from engine.model.data import to_data
from engine.model.plugin import Task
from engine.plugins.common.groups import Grouped
from engine.plugins.core.http.client import stream
from engine.plugins.core.http.request import Requesting

if TYPE_CHECKING:
    import httpx


class ServerEvent(Model):
    """One event of the stream."""

    data: Annotated[Any, "Its data: the value if it is JSON, else the text."] = None
    id: Annotated[str | None, "Its id."] = None
    name: Annotated[str | None, "Its type."] = None
    comment: Annotated[str | None, "The last comment before it."] = None
    retry: Annotated[timedelta | None, "The wait that the server asks for before a new connection."] = None


class SseRequest(Requesting, Task, metaclass=Grouped, tag="io.kestra.plugin.core.http.SseRequest"):
    """Read server-sent events until the server ends the stream."""

    concat_jq_expression: Annotated[str | None, "A jq program that picks text from each event, to be joined."] = None
    failed_on_missing_jq: Annotated[bool, "Fail if the program gives no text for an event."] = True

    class Output(Model):
        uri: Annotated[str, "The address that was asked."]
        size: Annotated[int, "How many events came."]
        events: Annotated[list[ServerEvent] | None, "The events, unless there is a result."] = None
        result: Annotated[str | None, "The joined text, with concatJqExpression."] = None

    async def run(self, context: RunContext) -> Output:
        call = self.call(context)
        events = await stream(context, call, self.all_options, lambda response: list(_events(_lines(response))))
        context.metric("size", len(events))
        if pieces := await context.blocking(lambda: list(self._pieces(events))):
            return self.Output(uri=call.full_url, size=len(events), result="".join(pieces))
        return self.Output(uri=call.full_url, size=len(events), events=events)

    def _pieces(self, events: list[ServerEvent]) -> Iterator[str]:
        from engine.expressions.jq import run_jq

        for number, event in enumerate(events if self.concat_jq_expression else [], 1):
            try:
                values = run_jq(self.concat_jq_expression or "", to_data(event))
                if any(value is None or isinstance(value, list | dict) for value in values):
                    raise FlowdeckError("it gives no text")
                yield from map(to_text, values[-1:])
            except FlowdeckError as error:
                if self.failed_on_missing_jq:
                    message = f"concatJqExpression fails on event {number}: {error.message}"
                    raise TaskError(message, hint="failedOnMissingJq: false skips such events") from None


def _lines(response: "httpx.Response") -> Iterator[str]:
    """Split as bytes: text would also be split at separators, such as U+2028, that an event's data may hold."""
    rest, size = bytearray(), 0
    for chunk in response.iter_bytes():
        if (size := size + len(chunk)) > limits.OUTPUT_BYTES:
            raise LimitError(
                f"the events are more than the {limits.OUTPUT_BYTES // limits.MIB} MiB that outputs can hold"
            )
        complete, feed, tail = chunk.rpartition(b"\n")
        if feed:
            yield from (line.decode(errors="replace") for line in (rest + complete + feed).splitlines())
            rest.clear()
        rest += tail
    yield from (line.decode(errors="replace") for line in rest.splitlines())


def _events(lines: Iterable[str]) -> Iterator[ServerEvent]:
    data: list[str] = []
    fields: dict[str, str] = {}
    for line in lines:
        if line:
            name, _, value = line.removeprefix("\ufeff").partition(":")
            fields[name] = value.removeprefix(" ")
            data += [fields[name]] if name == "data" else []
            continue
        if data:
            content: Any = "\n".join(data) or None
            with suppress(FlowdeckError):
                content = content and parse_json(content)
            wait = fields.get("retry", "")
            retry = timedelta(milliseconds=int(wait)) if wait.isdecimal() and len(wait) < 15 else None
            yield ServerEvent(
                data=content, id=fields.get("id"), name=fields.get("event"), comment=fields.get(""), retry=retry
            )
        data, fields = [], {}
