"""Messages from a Telegram bot."""

import re
from typing import Annotated, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import base_url, reading
from engine.plugins.notifications.sender import Sender, shortened
from engine.plugins.notifications.summary import Summarising

_MESSAGE_CHARACTERS = 4096
_PARSE_MODES = {"HTML": "HTML", "MARKDOWNV2": "MarkdownV2", None: None}


class _Bot(Sender):
    token: Annotated[str, "The bot's token.", CREDENTIAL, NOT_EMPTY]
    channel: Annotated[str, "The chat's id, or @name of a channel."]
    parse_mode: Annotated[Literal["HTML", "MARKDOWNV2"] | None, "The text's markup. By default it has none."] = None
    endpoint_override: Annotated[str | None, "The address of your own Bot API server."] = None

    async def say(self, context: RunContext, text: str) -> None:
        site = self.endpoint_override or base_url(context, "TELEGRAM", "https://api.telegram.org")
        message = given({"chat_id": self.channel, "text": text, "parse_mode": _PARSE_MODES[self.parse_mode]})
        reply = await self.post(context, f"{site.rstrip('/')}/bot{self.token.strip()}/sendMessage", message)
        with reading(reply) as answer:
            if not answer["ok"]:
                raise TaskError(f"{reply.host} refused the message: {answer['description']}")


class TelegramSend(_Bot, tag="io.kestra.plugin.telegram.TelegramSend"):
    """Send a message to a Telegram chat."""

    payload: Annotated[str, "The message's text.", NOT_EMPTY]

    async def run(self, context: RunContext) -> None:
        await self.say(context, self.payload)


class TelegramExecution(Summarising, _Bot, metaclass=Grouped, tag="io.kestra.plugin.telegram.TelegramExecution"):
    """Send a summary of an execution to a Telegram chat."""

    async def run(self, context: RunContext) -> None:
        from html import escape

        text = shortened((await self.summary(context)).text, _MESSAGE_CHARACTERS)
        if self.parse_mode == "HTML":
            text = escape(text, quote=False)
        elif self.parse_mode == "MARKDOWNV2":
            text = re.sub(r"[_*\[\]()~`>#+\-=|{}.!\\]", r"\\\g<0>", text)
        await self.say(context, text)
