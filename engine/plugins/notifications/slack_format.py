"""Slack's form of a message, which Zulip takes too."""

import re
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import json_object
from engine.plugins.notifications.sender import Webhook, shortened
from engine.plugins.notifications.summary import Summarising

_SECTION_CHARACTERS = 3000


def to_mrkdwn(text: str) -> str:
    """Markdown's bold, italics and links in Slack's spelling."""
    text = re.sub(r"\*\*(.*?)\*\*", r"*\1*", text)
    text = re.sub(r"__(.*?)__", r"_\1_", text)
    return re.sub(r"\[([^\[\]\n]*)\]\(([^()\n]*)\)", r"<\2|\1>", text)


class SlackSummary(Summarising, Webhook, metaclass=Grouped):
    """Posts a summary as blocks, with the facts in a coloured attachment."""

    channel: Annotated[str | None, "Another channel than the webhook's own, where the service allows it."] = None
    username: Annotated[str | None, "The sender's name, where the service allows it."] = None
    icon_url: Annotated[str | None, "The sender's picture, where the service allows it."] = None
    icon_emoji: Annotated[str | None, "The sender's emoji, where the service allows it."] = None

    async def run(self, context: RunContext) -> None:
        summary = await self.summary(context)
        title = f"<{summary.link}|{summary.title}>" if summary.link else summary.title
        text = f"*{title}*\n> {summary.outcome}"
        fields = [{"title": name, "value": value, "short": True} for name, value in summary.facts.items()]
        message = {
            "text": text,
            "blocks": [_section(part) for part in (summary.message, text) if part],
            "attachments": [{"color": summary.colour, "fields": fields, "ts": int(summary.execution.started)}],
            "channel": self.channel,
            "username": self.username,
            "icon_url": self.icon_url,
            "icon_emoji": self.icon_emoji,
        }
        await self.post(context, self.url, given(message))


def _section(text: str) -> dict[str, Any]:
    return {"type": "section", "text": {"type": "mrkdwn", "text": shortened(text, _SECTION_CHARACTERS)}}


def message_of(payload: str | None, text: str | None) -> dict[str, Any]:
    """As in Kestra, `payload` comes first, and text that is a whole JSON object is taken for a payload."""
    if payload is not None:
        return json_object(payload, "payload")
    if text is None:
        raise TaskError('give "messageText" or "payload"')
    try:
        return json_object(text, "messageText")
    except TaskError:
        return {"text": to_mrkdwn(text)}
