"""GitHub's REST API: logging in, and searching to the last page."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Checked
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.fetching import FETCH_DOC, Fetched, FetchType, fetch_rows
from engine.plugins.common.payloads import given
from engine.plugins.common.web_api import base_url, bearer, call_api, reading
from engine.plugins.core.http.client import Call, Reply

_PAGE = 100
_MOST_RESULTS = 1000  # GitHub gives no more of one search


def _check_repository(name: str) -> None:
    if name.count("/") != 1 or any(part in ("", ".", "..") for part in name.split("/")) or set(name) & set(" ?#:"):
        raise ValueError(f'"{name}" is not a repository; write it like owner/name')


Repository = Annotated[str, "The repository, as `owner/name`.", Checked(_check_repository)]


class GithubTask(Task):
    tested_with = REQUEST_CHECK
    obsolete: ClassVar = {"login": "the token alone tells GitHub who asks"}

    oauth_token: Annotated[str | None, "A personal access token.", CREDENTIAL] = None
    jwt_token: Annotated[str | None, "A GitHub App's own token.", CREDENTIAL] = None
    app_installation_token: Annotated[str | None, "The token of an App's installation.", CREDENTIAL] = None
    endpoint: Annotated[str | None, "The API's address, for GitHub Enterprise."] = None

    async def call(
        self, context: RunContext, path: str, body: dict[str, Any] | None = None, params: Sequence[tuple[str, str]] = ()
    ) -> Reply:
        """A POST if there is a body, else a GET."""
        token = self.app_installation_token or self.jwt_token or self.oauth_token
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        url = (self.endpoint or base_url(context, "GITHUB", "https://api.github.com")).rstrip("/") + path
        method, json = ("GET", None) if body is None else ("POST", given(body))
        call = Call(method, url, headers | (bearer(token) if token else {}), params, json=json, shows_path=True)
        return await call_api(context, call)


class SearchTask(GithubTask):
    has_effects = False
    subject: ClassVar[str]

    query: Annotated[str | None, "Words and qualifiers, as in GitHub's search."] = None
    repository: Annotated[str | None, "Only in this repository, as `owner/name`."] = None
    order: Annotated[Literal["ASC", "DESC"], "The direction of the sort."] = "ASC"
    fetch_type: Annotated[FetchType, FETCH_DOC] = "STORE"

    Output = Fetched

    def row(self, item: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    async def search(self, context: RunContext, sort: str, qualifiers: list[tuple[str, str | None]]) -> Fetched:
        terms = [f"{name}:{value}" for name, value in [("repo", self.repository), *qualifiers] if value]
        if not (query := " ".join(filter(None, [self.query, *terms]))):
            raise TaskError("there is nothing to search for", hint="set query")
        params = [("q", query), ("sort", sort.lower()), ("order", self.order.lower()), ("per_page", str(_PAGE))]
        rows: list[dict[str, Any]] = []
        for page in range(1, _MOST_RESULTS // _PAGE + 1):
            reply = await self.call(context, f"/search/{self.subject}", params=[*params, ("page", str(page))])
            with reading(reply) as answer:
                rows += map(self.row, answer["items"])
                total = answer["total_count"]
                if answer.get("incomplete_results"):
                    context.log.warn("GitHub's search ran out of time, so results may be missing")
                if not answer["items"] or len(rows) >= total or self.fetch_type in ("FETCH_ONE", "NONE"):
                    break
        else:
            context.log.warn(f"GitHub gives only the first {_MOST_RESULTS:,} of the {total:,} results")
        return await context.blocking(fetch_rows, context, rows, self.fetch_type)
