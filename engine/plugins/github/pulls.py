"""GitHub's pull requests."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.web_api import reading
from engine.plugins.github.api import GithubTask, Repository


class Create(GithubTask, tag="io.kestra.plugin.github.pulls.Create"):
    """Open a pull request."""

    repository: Repository
    source_branch: Annotated[str, "The branch with the changes."]
    target_branch: Annotated[str, "The branch to merge them into."]
    title: Annotated[str, "The title."]
    body: Annotated[str | None, "The text, in Markdown."] = None
    maintainer_can_modify: Annotated[bool, "Let maintainers push to the branch."] = False
    draft: Annotated[bool, "Open it as a draft."] = False
    reviewers: Annotated[list[str], "Users to ask for a review, and teams as `team:NAME`."] = []

    class Output(Model):
        issue_url: Annotated[str, "Its address as an issue in the API."]
        pull_request_url: Annotated[str, "Its page."]

    async def run(self, context: RunContext) -> Output:
        path = f"/repos/{self.repository}/pulls"
        body = {"title": self.title, "body": self.body, "head": self.source_branch, "base": self.target_branch}
        switches = {"maintainer_can_modify": self.maintainer_can_modify, "draft": self.draft}
        with reading(await self.call(context, path, body | switches)) as pull:
            number, output = pull["number"], self.Output(issue_url=pull["issue_url"], pull_request_url=pull["html_url"])
        if self.reviewers:
            teams = [name.removeprefix("team:") for name in self.reviewers if name.startswith("team:")]
            users = [name for name in self.reviewers if not name.startswith("team:")]
            await self.call(
                context, f"{path}/{number}/requested_reviewers", {"reviewers": users, "team_reviewers": teams}
            )
        return output
