"""Issues."""

from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, SAVED_WITHOUT, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.payloads import given, own_description
from engine.plugins.common.web_api import Api, base_url

_FIND = """query ($team: String!, $labels: [String!]!) {
  teams(filter: {name: {eqIgnoreCase: $team}}) { nodes { id } }
  issueLabels(first: 250, filter: {name: {in: $labels}}) { nodes { id name team { id } } }
}"""
_CREATE = "mutation ($input: IssueCreateInput!) { issueCreate(input: $input) { success issue { id } } }"


class Create(Task, tag="io.kestra.plugin.linear.issues.Create"):
    """Open an issue. Its text is the task's own `description`."""

    tested_with = REQUEST_CHECK

    token: Annotated[str, "An API key, or Bearer and an OAuth token.", CREDENTIAL, SAVED_WITHOUT]
    team: Annotated[str, "The team's name, in any letter case.", SAVED_WITHOUT]
    title: Annotated[str | None, "The issue's title."] = None
    labels: Annotated[list[str], "The names of its labels."] = []

    class Output(Model):
        is_success: Annotated[bool, "Whether it was created."]
        issue_id: Annotated[str, "Its id."]

    async def run(self, context: RunContext) -> Output:
        api = Api(context, base_url(context, "LINEAR", "https://api.linear.app"), {"Authorization": self.token.strip()})
        with await api.post("/graphql", {"query": _FIND, "variables": {"team": self.team, "labels": self.labels}}) as r:
            if not (teams := _data(r)["teams"]["nodes"]):
                raise TaskError(f'Linear has no team "{self.team}"')
            team = teams[0]["id"]
            # Other teams may have labels of the same names, which this team's issues cannot take.
            found = r["data"]["issueLabels"]["nodes"]
            labels = {label["name"]: label["id"] for label in found if label["team"] in (None, {"id": team})}
        if missing := [name for name in self.labels if name not in labels]:
            context.log.warn(f"the team has no label {', '.join(missing)}")
        issue = given(teamId=team, title=self.title, description=own_description(context), labelIds=[*labels.values()])
        with await api.post("/graphql", {"query": _CREATE, "variables": {"input": issue}}) as reply:
            created = _data(reply)["issueCreate"]
            return self.Output(is_success=created["success"], issue_id=created["issue"]["id"])


def _data(reply: Any) -> Any:
    """A refusal may have the status 200 too."""
    if errors := reply.get("errors"):
        raise TaskError(f"Linear: {'; '.join(error['message'] for error in errors)}")
    return reply["data"]
