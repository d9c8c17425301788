"""Events for Sentry."""

import os
import time
from typing import Annotated, Any, Literal

from engine.errors import LimitError
from engine.execution.context import RunContext
from engine.expressions import to_json
from engine.limits import MIB
from engine.model.base import CREDENTIAL, NOT_EMPTY, Code
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import json_object
from engine.plugins.notifications.sender import Sender
from engine.plugins.notifications.summary import Summarising

Platform = Literal[
    "AS3", "C", "CFML", "COCOA", "CSHARP", "ELIXIR", "HASKELL", "GO", "GROOVY", "JAVA", "JAVASCRIPT", "NATIVE", "NODE",
    "OBJC", "OTHER", "PERL", "PHP", "PYTHON", "RUBY",
]  # fmt: skip


class _Reporting(Sender):
    dsn: Annotated[str, "The project's DSN, or the whole address to post to.", CREDENTIAL, NOT_EMPTY]
    endpoint_type: Annotated[Literal["ENVELOPE", "STORE"], "STORE is for old servers."] = "ENVELOPE"

    async def report(self, context: RunContext, event: dict[str, Any]) -> None:
        from urllib.parse import urlsplit

        event = {"event_id": os.urandom(16).hex(), "timestamp": time.time()} | event
        body = to_json(event)
        if (size := len(body.encode())) > MIB:
            raise LimitError("the event is larger than 1 MiB, which is Sentry's limit")
        url, dsn, headers = self.dsn, urlsplit(self.dsn.strip()), {}
        if dsn.username:
            prefix, _, project = dsn.path.rstrip("/").rpartition("/")
            url = f"{dsn.scheme}://{dsn.netloc.rpartition('@')[2]}{prefix}/api/{project}/{self.endpoint_type.lower()}/"
            headers["X-Sentry-Auth"] = f"Sentry sentry_version=7, sentry_client=flowdeck, sentry_key={dsn.username}"
        if self.endpoint_type == "ENVELOPE":
            body = f"{to_json({'event_id': event['event_id']})}\n{to_json({'type': 'event', 'length': size})}\n{body}\n"
            headers["Content-Type"] = "application/x-sentry-envelope"
        await self.post(context, url, body, headers)


class SentryAlert(_Reporting, tag="io.kestra.plugin.sentry.SentryAlert"):
    """Send an event to Sentry."""

    payload: Annotated[str | None, "The event. By default, an error that names this execution.", Code("json")] = None

    async def run(self, context: RunContext) -> None:
        execution = context.execution
        default = {"level": "error", "message": f"Execution {execution.id} of {execution.flow_name} failed"}
        await self.report(context, json_object(self.payload, "payload") if self.payload else default)


class SentryExecution(Summarising, _Reporting, metaclass=Grouped, tag="io.kestra.plugin.sentry.SentryExecution"):
    """Send a summary of an execution to Sentry."""

    event_id: Annotated[str | None, "32 hexadecimal digits. By default, random ones."] = None
    platform: Annotated[Platform, "The platform to show."] = "JAVA"
    level: Annotated[Literal["FATAL", "ERROR", "WARNING", "INFO", "DEBUG"], "The event's level."] = "ERROR"
    transaction: Annotated[str | None, "The name of what was being done."] = None
    server_name: Annotated[str | None, "The host to show."] = None
    extra_: Annotated[dict[str, Any], "More data for the event."] = {}
    errors: Annotated[dict[str, Any], "Errors met in capturing the event."] = {}

    async def run(self, context: RunContext) -> None:
        summary = await self.summary(context)
        execution = summary.execution
        cause = {"type": f"{execution.flow_id} ➛ {execution.state}", "value": summary.outcome}
        event = {
            "event_id": self.event_id,
            "platform": self.platform.lower(),
            "level": self.level.lower(),
            "message": summary.message,
            "transaction": self.transaction,
            "server_name": self.server_name,
            "exception": {"values": [cause | {"module": execution.namespace}]},
            "extra": summary.facts | given({"Link": summary.link}) | self.extra_,
            "errors": self.errors,
        }
        await self.report(context, given(event))
