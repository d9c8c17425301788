"""An execution's log: as JSON, as text, and as it is written."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from app.server.answers import event_stream, parameter
from app.server.executions import changes_of, find_execution
from app.server.service import service_of
from engine.execution.kestra_json import log_json
from engine.model.records import Level
from engine.store.codec import encode
from engine.store.executions import Follower


class LogReader:
    """The lines that a request's filters let through. They come a chunk at a time, since a log can be huge."""

    def __init__(self, request: Request) -> None:
        self.execution = find_execution(request)
        self._store = service_of(request).store
        self._level = parameter(request, "minLevel", Level) or Level.TRACE
        wanted = {name: request.query_params.get(name) for name in ("taskId", "taskRunId")}
        given = wanted | {"attemptNumber": parameter(request, "attempt", int)}
        self._wanted = {name: value for name, value in given.items() if value is not None}
        self._seen = 0

    def unread(self, follower: Follower | None = None) -> Iterator[tuple[dict[str, Any], list[str]]]:
        """Each chunk's messages, after what they share."""
        execution = self.execution
        task_runs = (follower or Follower(self._store.executions, execution)).task_runs
        for chunk, messages in self._store.logs.messages(execution.id, self._seen, self._level):
            self._seen = chunk.id
            shared = log_json(chunk) | {
                "namespace": execution.namespace,
                "flowId": execution.flow_id,
                "executionId": execution.id,
                "taskRunId": task_runs[chunk.task_run].id if chunk.task_run in task_runs else None,
            }
            if self._wanted.items() <= shared.items():
                yield shared, messages


async def read(request: Request) -> Response:
    reader = LogReader(request)

    def pieces() -> Iterator[bytes]:
        separator = b""
        yield b"["
        for shared, messages in reader.unread():
            yield separator + encode([shared | {"message": message} for message in messages])[1:-1]
            separator = b","
        yield b"]"

    return StreamingResponse(pieces(), media_type="application/json")


async def download(request: Request) -> Response:
    reader = LogReader(request)

    def pieces() -> Iterator[str]:
        separator = ""
        for shared, messages in reader.unread():
            prefix = f"{shared['timestamp']} {shared['level']} "
            yield separator + prefix + f"\n{prefix}".join(messages)
            separator = "\n"

    headers = {"Content-Disposition": f'attachment; filename="{reader.execution.id}.log"', "Cache-Control": "no-cache"}
    return StreamingResponse(pieces(), media_type="text/plain", headers=headers)


async def follow(request: Request) -> Response:
    reader = LogReader(request)

    async def events() -> AsyncIterator[tuple[str, Any]]:
        yield "start", {}
        async for follower in changes_of(service_of(request), reader.execution):
            for shared, messages in reader.unread(follower):
                for message in messages:
                    yield "progress", shared | {"message": message}

    return event_stream(events())


ROUTES = [
    Route("/api/logs/{execution_id}", read),
    Route("/api/logs/{execution_id}/download", download),
    Route("/api/logs/{execution_id}/follow", follow),
]
