"""GitHub's issues."""

from typing import Annotated, Any, ClassVar, Literal

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.fetching import Fetched
from engine.plugins.common.web_api import reading
from engine.plugins.github.api import GithubTask, Repository, SearchTask


class Create(GithubTask, tag="io.kestra.plugin.github.issues.Create"):
    """Open an issue."""

    unsupported: ClassVar = ("fields",)

    repository: Repository
    title: Annotated[str, "The title."]
    body: Annotated[str | None, "The text, in Markdown."] = None
    labels: Annotated[list[str], "Its labels."] = []
    assignees: Annotated[list[str], "The users to assign."] = []

    class Output(Model):
        issue_url: Annotated[str, "The issue's page."]
        issue_number: Annotated[int, "Its number."]

    async def run(self, context: RunContext) -> Output:
        body = {"title": self.title, "body": self.body, "labels": self.labels, "assignees": self.assignees}
        with reading(await self.call(context, f"/repos/{self.repository}/issues", body)) as issue:
            return self.Output(issue_url=issue["html_url"], issue_number=issue["number"])


class Comment(GithubTask, tag="io.kestra.plugin.github.issues.Comment"):
    """Comment on an issue or a pull request."""

    repository: Repository
    issue_number: Annotated[int, "The issue's number."]
    body: Annotated[str, "The text, in Markdown."]

    class Output(Model):
        issue_url: Annotated[str, "The issue's page."]
        comment_url: Annotated[str, "The comment's place on it."]

    async def run(self, context: RunContext) -> Output:
        path = f"/repos/{self.repository}/issues/{self.issue_number}/comments"
        with reading(await self.call(context, path, {"body": self.body})) as comment:
            return self.Output(issue_url=comment["html_url"].partition("#")[0], comment_url=comment["html_url"])


class Search(SearchTask, tag="io.kestra.plugin.github.issues.Search"):
    """Search issues."""

    subject = "issues"

    mentions: Annotated[str | None, "Only those that mention this user."] = None
    open: Annotated[bool, "Only open ones."] = False
    closed: Annotated[bool, "Only closed ones."] = False
    merged: Annotated[bool, "Only merged pull requests."] = False
    sort: Annotated[Literal["CREATED", "UPDATED", "COMMENTS"], "What to sort by."] = "CREATED"

    async def run(self, context: RunContext) -> Fetched:
        states = [name for name in ("open", "closed", "merged") if getattr(self, name)]
        # GitHub refuses some tokens a search that names neither kind.
        if not (self.merged or any(kind in (self.query or "") for kind in ("is:issue", "is:p", "type:"))):
            states.append("issue")
        return await self.search(context, self.sort, [("mentions", self.mentions), *(("is", name) for name in states)])

    def row(self, item: dict[str, Any]) -> dict[str, Any]:
        repository = item["html_url"].rsplit("/", 2)[0]
        return {
            **{key: item.get(key) for key in ("number", "title", "created_at", "closed_at", "comments")},
            **{key: item.get(key) and item[key].upper() for key in ("state", "state_reason")},
            **{key: (item.get(key) or {}).get("login") for key in ("assignee", "closed_by")},
            "owner": (item.get("user") or {}).get("login"),
            "assignees": [user["login"] for user in item.get("assignees") or ()],
            "labels": [label["name"] for label in item.get("labels") or ()],
            "repository_name": repository.rpartition("/")[2],
            "repository_url": repository,
            "url": item["html_url"],
        }
