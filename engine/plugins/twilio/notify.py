"""Notifications through Twilio Notify."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.expressions import to_text
from engine.model.base import CREDENTIAL
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import basic, json_object
from engine.plugins.notifications.sender import Payload, Webhook, shortened
from engine.plugins.notifications.summary import Summarising

_BODY_CHARACTERS = 1600


class _Account(Webhook):
    account_SID: Annotated[str, "The account's SID."]
    auth_token: Annotated[str, "The account's token.", CREDENTIAL]

    async def notify(self, context: RunContext, fields: dict[str, Any]) -> None:
        """Twilio takes a form, in which a list repeats its name."""
        from urllib.parse import urlencode

        pairs = [
            (name, to_text(item))
            for name, value in fields.items()
            for item in (value if isinstance(value, list) else [value])
        ]
        headers = basic(self.account_SID, self.auth_token) | {"Content-Type": "application/x-www-form-urlencoded"}
        await self.post(context, self.url, urlencode(pairs), headers)


class TwilioAlert(_Account, tag="io.kestra.plugin.twilio.notify.TwilioAlert"):
    """Send a notification through Twilio."""

    payload: Payload

    async def run(self, context: RunContext) -> None:
        await self.notify(context, json_object(self.payload, "payload"))


class TwilioExecution(Summarising, _Account, metaclass=Grouped, tag="io.kestra.plugin.twilio.notify.TwilioExecution"):
    """Send a summary of an execution through Twilio."""

    body: Annotated[str | None, "Text to send instead of the summary."] = None
    identity: Annotated[str | None, "The user to notify."] = None
    tag: Annotated[str | None, "Notify the users who have this tag."] = None

    async def run(self, context: RunContext) -> None:
        body = shortened(self.body or (await self.summary(context)).text, _BODY_CHARACTERS)
        await self.notify(context, given({"Body": body, "Identity": self.identity, "Tag": self.tag}))
