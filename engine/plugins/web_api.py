"""Calling a service's web API: where it is, what counts as an answer, and when to ask again."""

import asyncio
import json
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.plugins.core.http.client import Call, Reply, StatusError, send
from engine.plugins.core.http.options import HttpOptions

REQUEST_CHECK = "a local server that checks the request"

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


def given(entries: Mapping[str, Any]) -> dict[str, Any]:
    """The entries that are set. Services refuse null and empty values where they would accept none."""
    return {key: value for key, value in entries.items() if value not in (None, [], {})}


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
