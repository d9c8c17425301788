"""Reading requests and writing answers in the shapes that Kestra's callers expect."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from engine.errors import FlowdeckError, LimitError
from engine.model.models import shape_of
from engine.model.pending import Mismatch
from engine.store.codec import encode
from engine.store.database import StoreError
from engine.store.executions import ExecutionNotFound
from engine.workspace.flows import FlowNotFound

T = TypeVar("T")

LARGEST_PAGE = 1000
_LARGEST_NUMBER = 2**31 - 1  # Kestra's parameters are Java's integers
_STATUSES = {ExecutionNotFound: 404, FlowNotFound: 404, LimitError: 413, StoreError: 503}


class HttpError(FlowdeckError):
    def __init__(self, status: int, message: str, *, hint: str | None = None) -> None:
        super().__init__(message, hint=hint)
        self.status = status


def json_answer(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(encode(value), status, headers, "application/json")


def error_answer(error: FlowdeckError) -> Response:
    status = getattr(error, "status", None) or _STATUSES.get(type(error), 422)
    headers = {
        401: {"WWW-Authenticate": 'Basic realm="flowdeck"'},
        429: {"Retry-After": "1"},
        503: {"Retry-After": "5"},
    }
    body = {"message": str(error), "_embedded": {"errors": [{"message": error.message}]}}
    return json_answer(body, status, headers.get(status))


def event_stream(events: AsyncIterator[tuple[str, Any]]) -> Response:
    async def lines() -> AsyncIterator[bytes]:
        async for name, value in events:
            yield b"id: %s\ndata: %s\n\n" % (name.encode(), encode(value))

    return StreamingResponse(lines(), media_type="text/event-stream", headers={"Cache-Control": "no-cache"})


def parameter(request: Request, name: str, kind: type[T]) -> T | None:
    text = request.query_params.get(name)
    try:
        value: T | None = None if text is None else shape_of(kind, rendered=False).convert(text)
    except Mismatch as mismatch:
        raise FlowdeckError(f'the parameter "{name}": {mismatch.message}', hint=mismatch.hint) from None
    if isinstance(value, int) and abs(value) > _LARGEST_NUMBER:
        raise FlowdeckError(f'the parameter "{name}" is larger than {_LARGEST_NUMBER:,}')
    return value


def required(request: Request, name: str) -> str:
    if not (text := request.query_params.get(name)):
        raise HttpError(400, f'the parameter "{name}" is missing')
    return text


def refuse_others(request: Request, *known: str) -> None:
    """A filter that was silently dropped would give a wrong answer."""
    for name in request.query_params.keys() - set(known):
        raise FlowdeckError(f'flowdeck does not support the parameter "{name}" here', hint=f"it has {', '.join(known)}")


def page_of(request: Request, items: Sequence[T]) -> Sequence[T]:
    page, size = parameter(request, "page", int), parameter(request, "size", int)
    page, size = 1 if page is None else page, 10 if size is None else size
    if page < 1 or not 1 <= size <= LARGEST_PAGE:
        raise FlowdeckError(f'"page" starts at 1, and "size" goes from 1 to {LARGEST_PAGE}')
    return items[(page - 1) * size : page * size]


async def body_text(request: Request) -> str:
    try:
        return (await request.body()).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FlowdeckError("the body is not UTF-8 text") from None
