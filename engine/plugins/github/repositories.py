"""GitHub's repositories."""

from typing import Annotated, Any, Literal

from engine.execution.context import RunContext
from engine.plugins.common.fetching import Fetched
from engine.plugins.github.api import SearchTask

_SAME = (
    "name",
    "full_name",
    "description",
    "forks_count",
    "language",
    "archived",
    "fork",
    "disabled",
    "default_branch",
)
_RENAMED = {
    "url": "html_url",
    "stars_count": "stargazers_count",
    "issues_count": "open_issues_count",
    "updated": "updated_at",
    "created": "created_at",
    "template": "is_template",
}


class Search(SearchTask, tag="io.kestra.plugin.github.repositories.Search"):
    """Search repositories."""

    subject = "repositories"

    language: Annotated[str | None, "Only those in this language."] = None
    created: Annotated[str | None, "Only those created then, such as `>2024-01-01`."] = None
    stars: Annotated[str | None, "Only those with so many stars, such as `>=100`."] = None
    user: Annotated[str | None, "Only this user's."] = None
    topic: Annotated[str | None, "Only those with this topic."] = None
    visibility: Annotated[Literal["PUBLIC", "PRIVATE", "INTERNAL"] | None, "Only those with this visibility."] = None
    sort: Annotated[Literal["UPDATED", "STARS", "FORKS"], "What to sort by."] = "UPDATED"

    async def run(self, context: RunContext) -> Fetched:
        qualifiers = [(name, getattr(self, name)) for name in ("language", "created", "stars", "user", "topic")]
        return await self.search(context, self.sort, [*qualifiers, ("is", self.visibility and self.visibility.lower())])

    def row(self, item: dict[str, Any]) -> dict[str, Any]:
        return {
            **{key: item.get(key) for key in _SAME},
            **{key: item.get(source) for key, source in _RENAMED.items()},
            "owner": (item.get("owner") or {}).get("login"),
            "visibility": item.get("visibility", "unknown").upper(),
        }
