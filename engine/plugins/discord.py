"""Messages through a Discord webhook."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import Between, Code, Model
from engine.plugins.common.groups import Grouped
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import json_object
from engine.plugins.notifications.sender import PayloadWebhook, Webhook, shortened
from engine.plugins.notifications.summary import Summarising

_CONTENT_CHARACTERS = 2000
_DESCRIPTION_CHARACTERS = 4096


class DiscordIncomingWebhook(PayloadWebhook, tag="io.kestra.plugin.discord.DiscordIncomingWebhook"):
    """Post a message to Discord."""

    async def run(self, context: RunContext) -> None:
        await self.post(context, self.url, json_object(self.payload, "payload"))


class Embed(Model):
    """A card in the message."""

    title: Annotated[str | None, "The card's title."] = None
    website_url: Annotated[str | None, "Where the title leads."] = None
    description: Annotated[str | None, "The card's text."] = None
    thumbnail: Annotated[str | None, "The address of a small picture."] = None
    author_name: Annotated[str | None, "A name above the title."] = None
    color: Annotated[list[Annotated[int, Between(0, 255)]] | None, "Red, green and blue.", Between(3, 3)] = None
    footer: Annotated[str | None, "Text below the card."] = None

    def card(self, avatar_url: str | None) -> dict[str, Any]:
        author = given({"name": self.author_name, "url": self.website_url, "icon_url": avatar_url})
        return given(
            {
                "title": self.title,
                "description": self.description,
                "url": self.website_url,
                "thumbnail": given({"url": self.thumbnail}),
                "author": author if self.author_name else None,
                "color": self.color and int.from_bytes(bytes(self.color)),
                "footer": given({"text": self.footer}),
            }
        )


class DiscordExecution(Summarising, Webhook, metaclass=Grouped, tag="io.kestra.plugin.discord.DiscordExecution"):
    """Post a summary of an execution to Discord."""

    payload: Annotated[str | None, "A message to post instead of the summary.", Code("json")] = None
    username: Annotated[str | None, "The sender's name."] = None
    avatar_url: Annotated[str | None, "The sender's picture."] = None
    content: Annotated[str | None, "Text above the cards."] = None
    embed_list: Annotated[list[Embed], "Cards, of which the first holds the summary.", Between(high=10)] = []

    async def run(self, context: RunContext) -> None:
        if self.payload:
            await self.post(context, self.url, json_object(self.payload, "payload"))
            return
        summary = await self.summary(context)
        first, *others = [embed.card(self.avatar_url) for embed in self.embed_list] or [{}]
        description = "\n".join(filter(None, (first.get("description"), summary.text)))
        first = {"color": int(summary.colour[1:], 16)} | first
        message = {
            "username": self.username,
            "avatar_url": self.avatar_url,
            "content": self.content and shortened(self.content, _CONTENT_CHARACTERS),
            "embeds": [first | {"description": shortened(description, _DESCRIPTION_CHARACTERS)}, *others],
        }
        await self.post(context, self.url, given(message))
