"""A GitLab project's issues."""

from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import Api, base_url, reading, segment

_PAGE_ISSUES = 100


class _InProject(Task):
    tested_with = REQUEST_CHECK

    url: Annotated[str | None, "The server. By default, gitlab.com."] = None
    api_path: Annotated[str, "Where the API keeps projects."] = "/api/v4/projects"
    token: Annotated[str, "An access token.", CREDENTIAL]
    project_id: Annotated[str, "The project's number, or its path."]

    def api(self, context: RunContext) -> Api:
        site = (self.url or base_url(context, "GITLAB", "https://gitlab.com")).rstrip("/")
        project = segment(self.project_id.replace("%2F", "/"))
        return Api(context, f"{site}{self.api_path}/{project}/issues", {"PRIVATE-TOKEN": self.token})


class Create(_InProject, tag="io.kestra.plugin.gitlab.issues.Create"):
    """Open an issue."""

    title: Annotated[str, "The issue's title."]
    issue_description: Annotated[str | None, "Its text."] = None
    labels: Annotated[list[str], "Its labels."] = []

    class Output(Model):
        issue_id: Annotated[str, "The issue's id across all projects."]
        web_url: Annotated[str, "Its page."]
        status_code: Annotated[int, "The status of GitLab's answer."]

    async def run(self, context: RunContext) -> Output:
        issue = {"title": self.title, "description": self.issue_description, "labels": ",".join(self.labels) or None}
        reply = await self.api(context).send("POST", "", json=given(issue))
        with reading(reply) as created:
            return self.Output(issue_id=str(created["id"]), web_url=created["web_url"], status_code=reply.code)


class Search(_InProject, tag="io.kestra.plugin.gitlab.issues.Search"):
    """Find issues."""

    search: Annotated[str | None, "Words in their title or text."] = None
    state: Annotated[Literal["opened", "closed", "all"], "Their state."] = "opened"
    labels: Annotated[list[str], "Labels that they all have."] = []

    class Output(Model):
        issues: Annotated[list[dict[str, Any]], "The issues of every page."]
        count: Annotated[int, "How many they are."]
        status_code: Annotated[int, "The status of GitLab's last answer."]

    async def run(self, context: RunContext) -> Output:
        params = {"search": self.search, "state": self.state, "labels": ",".join(self.labels) or None}
        issues, page = [], "1"
        while page:
            reply = await self.api(context).send("GET", "", params=params | {"per_page": _PAGE_ISSUES, "page": page})
            with reading(reply) as found:
                issues += [dict(issue) for issue in found]
            page = reply.headers.get("x-next-page", [""])[0]
        return self.Output(issues=issues, count=len(issues), status_code=reply.code)
