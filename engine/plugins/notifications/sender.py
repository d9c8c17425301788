"""The one sender behind every chat and paging type."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.model.base import CREDENTIAL, NOT_EMPTY, Code, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.web_api import call_api
from engine.plugins.core.http.client import Call, Reply
from engine.plugins.core.http.options import HttpOptions, Timeouts

Payload = Annotated[str, "The request's body, as the service documents it.", Code("json"), NOT_EMPTY]


class RequestOptions(Model):
    """How to make the request."""

    connect_timeout: Annotated[timedelta, "The longest wait for a connection."] = Timeouts().connect_timeout
    read_idle_timeout: Annotated[timedelta, "The longest silence of the server."] = Timeouts().read_idle_timeout
    headers: Annotated[dict[str, str], "More headers for the request."] = {}

    obsolete = {
        "readTimeout": "readIdleTimeout is the wait that counts",
        "connectionPoolIdleTimeout": "connections last no longer than their task",
        "maxContentLength": "an answer's limit is fixed",
        "defaultCharset": "JSON is always UTF-8",
    }


class Sender(Task):
    """A task that makes one POST."""

    tested_with = REQUEST_CHECK

    options: Annotated[RequestOptions, "Timeouts and headers."] = RequestOptions()

    async def post(
        self,
        context: RunContext,
        url: str,
        body: str | Mapping[str, Any],
        headers: Mapping[str, str] = {},
    ) -> Reply:
        """Text is sent as it is, and a map as JSON. Messages name the host alone."""
        options = self.options
        content = body if isinstance(body, str) else to_json(body, keep_nulls=True)
        headers = {"Content-Type": "application/json", **headers, **options.headers}
        timeouts = Timeouts(connect_timeout=options.connect_timeout, read_idle_timeout=options.read_idle_timeout)
        reply = await call_api(
            context, Call("POST", url, headers, content=content.encode()), HttpOptions(timeout=timeouts)
        )
        context.log.info(f"Sent to {reply.host}")
        return reply


class Webhook(Sender):
    """A sender whose address is its password."""

    url: Annotated[str, "The address to post to. Keep it in a secret.", CREDENTIAL, NOT_EMPTY]


class PayloadWebhook(Webhook):
    """A sender of what the flow wrote."""

    payload: Payload

    async def run(self, context: RunContext) -> None:
        await self.post(context, self.url, self.payload)


def shortened(text: str, most: int) -> str:
    """For a field that the service refuses when too long: an alert that is cut is better than none."""
    return text if len(text) <= most else text[: most - 1] + "…"
