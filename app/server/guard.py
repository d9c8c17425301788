"""What every request passes first: the token, the limits on size and number, and the answer to an error."""

import asyncio
import binascii
import re
from base64 import b64decode
from hashlib import sha256
from hmac import compare_digest

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.server.answers import HttpError, error_answer
from app.server.service import Service
from engine.errors import FlowdeckError
from engine.limits import MIB
from engine.scheduling.active import log

WEBHOOK_BYTES = 4 * MIB
BODY_BYTES = 8 * MIB
UPLOAD_BYTES = 1024 * MIB
OPEN_REQUESTS = 1000
SILENCE_SECONDS = 30  # in the middle of a body

# Kestra's routes have a tenant since 0.23, and its clients use both forms.
_PREFIX = re.compile(r"/api/v1(?:/main)?(?=/)")
_HEALTH = ("/health", "/health/liveness", "/health/readiness", "/ping")


def is_same_secret(given: bytes, wanted: bytes) -> bool:
    """In constant time. Digests are compared, so that not even the length shows."""
    return compare_digest(sha256(given).digest(), sha256(wanted).digest())


class Guard:
    """Routes behind it see `/api/v1/main/flows` and `/api/v1/flows` alike, as `/api/flows`."""

    def __init__(self, app: ASGIApp, service: Service, token: str) -> None:
        self._app, self._service, self._token = app, service, token.encode()
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if prefix := _PREFIX.match(scope["path"]):
            scope["path"] = "/api" + scope["path"][prefix.end() :]
        has_answered = False

        async def answer(message: Message) -> None:
            nonlocal has_answered
            if message["type"] == "http.response.start":
                has_answered = True
                self._service.answers[message["status"]] += 1
                message["headers"] = [*message["headers"], (b"x-content-type-options", b"nosniff")]
            await send(message)

        self._open += 1
        try:
            await self._app(scope, _limited(receive, self._admit(scope)), answer)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, FlowdeckError):
                log.exception("a request failed")
            if not has_answered:
                shown = error if isinstance(error, FlowdeckError) else HttpError(500, "the server failed; see its log")
                await error_answer(shown)(scope, receive, answer)
        finally:
            self._open -= 1

    def _admit(self, scope: Scope) -> int:
        """How many bytes its body may have."""
        path, headers = scope["path"], dict(scope["headers"])
        if path in _HEALTH:
            return 0
        if self._open > OPEN_REQUESTS:
            raise HttpError(429, f"more than {OPEN_REQUESTS} requests are open", hint="try again later")
        limit = WEBHOOK_BYTES
        if not path.startswith("/api/executions/webhook/"):
            self._authenticate(headers)
            limit = UPLOAD_BYTES if headers.get(b"content-type", b"").startswith(b"multipart/") else BODY_BYTES
            limit = limit if path.startswith("/api/executions/") or path.endswith("/files") else BODY_BYTES
        if int(headers.get(b"content-length", 0)) > limit:
            raise _too_large(limit)
        return limit

    def _authenticate(self, headers: dict[bytes, bytes]) -> None:
        # A browser that was once given the password sends it with any page's requests.
        if b"origin" in headers or headers.get(b"sec-fetch-site", b"none") != b"none":
            raise HttpError(403, "a web page may not use this API", hint="it can call a webhook")
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"basic":
            try:
                given = b64decode(given).partition(b":")[2]
            except binascii.Error:
                given = b""
        if not is_same_secret(given.strip(), self._token):
            hint = "send the one from `flowdeck serve --token` as a bearer token, or as a basic-auth password"
            raise HttpError(401, "the token is missing or wrong", hint=hint)


def _limited(receive: Receive, limit: int) -> Receive:
    received, has_more = 0, True

    async def limited() -> Message:
        nonlocal received, has_more
        try:
            async with asyncio.timeout(SILENCE_SECONDS if has_more else None):
                message = await receive()
        except TimeoutError:
            raise HttpError(408, f"nothing of the body came for {SILENCE_SECONDS} seconds") from None
        received, has_more = received + len(message.get("body", b"")), message.get("more_body", False)
        if received > limit:
            raise _too_large(limit)
        return message

    return limited


def _too_large(limit: int) -> HttpError:
    return HttpError(413, f"the body is larger than {limit // MIB} MiB")
