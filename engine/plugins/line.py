"""Broadcasts from a LINE official account."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.plugins.common.groups import Grouped
from engine.plugins.common.web_api import base_url, bearer
from engine.plugins.notifications.sender import Sender, shortened
from engine.plugins.notifications.summary import Summarising

_MESSAGE_CHARACTERS = 5000


class LineExecution(Summarising, Sender, metaclass=Grouped, tag="io.kestra.plugin.line.LineExecution"):
    """Broadcast a summary of an execution to the friends of a LINE account."""

    channel_access_token: Annotated[str, "The channel's access token.", CREDENTIAL]
    url: Annotated[str | None, "By default, LINE's broadcast address."] = None
    text_body: Annotated[str | None, "Text to send instead of the summary."] = None

    async def run(self, context: RunContext) -> None:
        text = shortened(self.text_body or (await self.summary(context)).text, _MESSAGE_CHARACTERS)
        url = self.url or base_url(context, "LINE", "https://api.line.me") + "/v2/bot/message/broadcast"
        await self.post(context, url, {"messages": [{"type": "text", "text": text}]}, bearer(self.channel_access_token))
