"""Issues through Jira's REST API, version 2."""

from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Code, Model
from engine.plugins.common.payloads import given, own_description
from engine.plugins.common.web_api import (
    Api,
    ApiTask,
    basic,
    bearer,
    json_object,
    segment,
    with_scheme,
)


class _Jira(ApiTask):
    base_url: Annotated[str, "The site, such as https://NAME.atlassian.net."]
    username: Annotated[str | None, "The user's email address or name."] = None
    password: Annotated[str | None, "The user's API token or password.", CREDENTIAL] = None
    access_token: Annotated[str | None, "A bearer token, instead of a user.", CREDENTIAL] = None

    def api(self, context: RunContext) -> Api:
        if self.username and self.password:
            login = basic(self.username, self.password)
        elif self.access_token:
            login = bearer(self.access_token)
        else:
            raise TaskError('give "username" and "password", or "accessToken"')
        return Api(context, with_scheme(self.base_url).rstrip("/") + "/rest/api/2/issue", login, self.options)


class Create(_Jira, tag="io.kestra.plugin.jira.issues.Create"):
    """Create an issue. Its text is the task's own `description`."""

    project_key: Annotated[str, "The project."]
    summary: Annotated[str | None, "The issue's title."] = None
    labels: Annotated[list[str], "Its labels."] = []
    issue_type_id: Annotated[str | None, "The id of its type."] = None
    payload: Annotated[str | None, "The whole request, instead of the other properties.", Code("json")] = None

    class Output(Model):
        id: Annotated[str, "The issue's id."]
        key: Annotated[str, "Its key, such as OPS-12."]

    async def run(self, context: RunContext) -> Output:
        fields = {
            "project": {"key": self.project_key},
            "summary": self.summary and " ".join(self.summary.split()),  # Jira refuses a line break
            "description": own_description(context),
            "labels": self.labels,
            "issuetype": given({"id": self.issue_type_id}),
        }
        request = json_object(self.payload, "payload") if self.payload else {"fields": given(fields)}
        with await self.api(context).post("", request) as reply:
            return self.Output(id=reply["id"], key=reply["key"])


class _OnIssue(_Jira):
    obsolete = {"projectKey": "the issue's key names its project"}

    issue_id_or_key: Annotated[str, "The issue, such as OPS-12."]


class CreateComment(_OnIssue, tag="io.kestra.plugin.jira.issues.CreateComment"):
    """Comment on an issue."""

    body: Annotated[str, "The comment."]

    async def run(self, context: RunContext) -> None:
        await self.api(context).send("POST", f"/{segment(self.issue_id_or_key)}/comment", json={"body": self.body})


class UpdateFields(_OnIssue, tag="io.kestra.plugin.jira.issues.UpdateFields"):
    """Change some fields of an issue."""

    fields: Annotated[dict[str, Any], "The fields and their new values."]

    async def run(self, context: RunContext) -> None:
        await self.api(context).send("PUT", f"/{segment(self.issue_id_or_key)}", json={"fields": self.fields})
