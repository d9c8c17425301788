"""Tickets in Zendesk."""

from typing import Annotated, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.payloads import given, own_description
from engine.plugins.common.web_api import Api, basic, bearer, with_scheme


class Create(Task, tag="io.kestra.plugin.zendesk.tickets.Create"):
    """Open a ticket. Its first comment is the task's own `description`."""

    tested_with = REQUEST_CHECK

    domain: Annotated[str, "The site, such as NAME.zendesk.com."]
    username: Annotated[str, "The agent's email address, to go with a token."] = ""
    token: Annotated[str | None, "An API token.", CREDENTIAL] = None
    oauth_token: Annotated[str | None, "An OAuth token, instead.", CREDENTIAL] = None
    subject: Annotated[str | None, "The ticket's title."] = None
    priority: Annotated[Literal["URGENT", "HIGH", "NORMAL", "LOW"] | None, "Its priority."] = None
    ticket_type: Annotated[Literal["PROBLEM", "INCIDENT", "QUESTION", "TASK"] | None, "Its type."] = None
    assignee_id: Annotated[int | None, "The agent to give it to."] = None
    tags: Annotated[list[str], "Its tags."] = []

    class Output(Model):
        id: Annotated[int, "The ticket's id."]
        url: Annotated[str, "Its address in the API."]

    async def run(self, context: RunContext) -> Output:
        if not (self.token or self.oauth_token):
            raise TaskError('give "username" and "token", or "oauthToken"')
        login = basic(f"{self.username}/token", self.token) if self.token else bearer(self.oauth_token or "")
        ticket = {
            "subject": self.subject,
            "comment": {"body": own_description(context) or self.subject},
            "priority": self.priority and self.priority.lower(),
            "type": self.ticket_type and self.ticket_type.lower(),
            "assignee_id": self.assignee_id,
            "tags": self.tags,
        }
        api = Api(context, with_scheme(self.domain), login)
        with await api.post("/api/v2/tickets.json", {"ticket": given(ticket)}) as reply:
            return self.Output(id=reply["ticket"]["id"], url=reply["ticket"]["url"])
