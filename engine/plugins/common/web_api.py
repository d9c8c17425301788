"""Calling a service's web API: where it is, what counts as an answer, and when to ask again."""

import asyncio
import json
from collections.abc import Container, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.payloads import given
from engine.plugins.core.http.client import Call, Reply, StatusError, send
from engine.plugins.core.http.options import HttpOptions

_PASSING = (408, 429, 500, 502, 503, 504, 529)
_RETRIES = 2
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60.0


def base_url(context: RunContext, service: str, default: str) -> str:
    """Where a service is: a variable such as OPENAI_BASE_URL moves it to a region, a gateway or a stand-in."""
    return (context.workspace.environment.get(f"{service}_BASE_URL") or default).rstrip("/")


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token.strip()}"}


def basic(username: str, password: str) -> dict[str, str]:
    from base64 import b64encode

    return {"Authorization": "Basic " + b64encode(f"{username.strip()}:{password.strip()}".encode()).decode()}


async def call_api(
    context: RunContext, call: Call, options: HttpOptions | None = None, *, retry_on: Container[int] = (429,)
) -> Reply:
    """Send a request, which only a 2xx status answers.

    Redirects are not followed: they would turn a POST into a GET of some login page, which looks like success, and
    carry the key along. By default only a 429 is tried again, since it alone promises that nothing was done.
    """
    options = replace(options or HttpOptions(), follow_redirects=False, allowed_response_codes=list(range(200, 300)))
    for retry in range(_RETRIES):
        try:
            return await send(context, call, options)
        except StatusError as error:
            wait = _asked_wait(error, default=_FIRST_WAIT * 2**retry)
            if error.code not in retry_on or not 0 <= wait <= _LONGEST_WAIT:
                raise
            context.log.warn(f"{error.message}; trying again in {wait:g} s")
            await asyncio.sleep(wait)
    return await send(context, call, options)


def _asked_wait(error: StatusError, default: float) -> float:
    try:
        return float(error.headers["retry-after"][0])
    except (KeyError, ValueError):
        return default


@contextmanager
def reading(reply: Reply) -> Iterator[Any]:
    """The JSON of an answer. Where the block misses a part of it, the task fails and says who answered what."""
    try:
        yield reply.json()
    except (LookupError, TypeError, AttributeError, ValueError):
        kind = f"the keys {', '.join(body)[:200]}" if isinstance(body := reply.json(), dict) else "no JSON object"
        raise TaskError(f"the answer from {reply.host} is not in the form of its API: it has {kind}") from None


class Api(Struct):
    """One service's JSON API, as one task uses it. Read each answer in a `with` block."""

    context: RunContext
    url: str
    headers: Mapping[str, str] = {}
    options: HttpOptions = HttpOptions()
    params: Mapping[str, Any] = {}
    is_repeatable: bool = False
    """Whether a POST, like a GET, may be sent again after a server's error."""

    async def get(self, path: str, params: Mapping[str, Any] = {}) -> AbstractContextManager[Any]:
        return reading(await self.send("GET", path, params=params))

    async def post(self, path: str, body: Mapping[str, Any]) -> AbstractContextManager[Any]:
        """Only the entries that are set are sent."""
        return reading(await self.send("POST", path, json=given(body)))

    async def send(self, method: str, path: str, *, params: Mapping[str, Any] = {}, **body: Any) -> Reply:
        """The body is `json`, `form` or `content`."""
        query = [(name, to_text(value)) for name, value in given({**self.params, **params}).items()]
        call = Call(method, self.url.strip().rstrip("/") + path, self.headers, query, shows_path=True, **body)
        retry_on = _PASSING if self.is_repeatable or method == "GET" else (429,)
        return await call_api(self.context, call, self.options, retry_on=retry_on)


class ApiTask(Task):
    """A task that calls a service, with Kestra's usual `options`."""

    tested_with = REQUEST_CHECK

    options: Annotated[HttpOptions, "How to connect."] = HttpOptions()


def segment(text: object) -> str:
    """A value as one step of a path, whatever it holds."""
    from urllib.parse import quote

    if (step := str(text).strip()) in ("", ".", ".."):
        raise TaskError(f'"{step}" cannot be an id or a name')
    return quote(step, safe="")


def with_scheme(site: str) -> str:
    return site if "://" in site else f"https://{site.strip()}"


def json_object(text: str, name: str) -> dict[str, Any]:
    """The JSON that a flow wrote in a property. Line breaks inside its strings are let pass."""
    try:
        value = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at').lower()} at line {error.lineno}, column {error.colno}"
        hint = "put values in with {{ value | toJson }}, without quotes around it"
        raise TaskError(f'"{name}" is not JSON: {cause}', hint=hint) from None
    except RecursionError:
        raise TaskError(f'"{name}" is nested too deeply') from None
    if not isinstance(value, dict):
        raise TaskError(f'"{name}" must be a JSON object, in braces')
    return value
