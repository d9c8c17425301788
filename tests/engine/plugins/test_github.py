import pytest

from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs

PAGE = "https://example.com/team/app/issues/7"


@pytest.fixture
def login(http_server):
    return {"endpoint": http_server.url, "oauthToken": "t0ken", "repository": "team/app"}


async def test_an_issue_is_opened_and_commented_on(workspace, http_server, login):
    http_server.reply("/repos/team/app/issues", status=201, json={"number": 7, "html_url": PAGE})
    http_server.reply("/repos/team/app/issues/7/comments", status=201, json={"html_url": f"{PAGE}#c1"})

    opened = await outputs(workspace, "github.issues.Create", **login, title="Failed", labels=["bug"])
    commented = await outputs(workspace, "github.issues.Comment", **login, issueNumber=7, body="again")

    assert (opened, commented) == ({"issueUrl": PAGE, "issueNumber": 7}, {"issueUrl": PAGE, "commentUrl": f"{PAGE}#c1"})
    assert [asked.json for asked in http_server.requests] == [{"title": "Failed", "labels": ["bug"]}, {"body": "again"}]
    assert http_server.requests[0].headers["Authorization"] == "Bearer t0ken"


async def test_a_pull_request_asks_users_and_teams_for_a_review(workspace, http_server, login):
    http_server.reply("*", status=201, json={"number": 7, "html_url": PAGE, "issue_url": PAGE})

    await outputs(
        workspace,
        "github.pulls.Create",
        **login,
        title="t",
        sourceBranch="dev",
        targetBranch="main",
        reviewers=["a", "team:b"],
    )

    opening, asking = http_server.requests
    assert opening.json == {"title": "t", "head": "dev", "base": "main", "maintainer_can_modify": False, "draft": False}
    assert (asking.path, asking.json) == (
        "/repos/team/app/pulls/7/requested_reviewers",
        {"reviewers": ["a"], "team_reviewers": ["b"]},
    )


async def test_a_search_reads_every_page(workspace, http_server, login):
    def page(asked):
        numbers = range(150)[(int(asked.query["page"][0]) - 1) * 100 :][:100]
        return Canned(
            json={"total_count": 150, "items": [{"number": n, "html_url": PAGE, "state": "open"} for n in numbers]}
        )

    http_server.handle("/search/issues", page)

    found = await outputs(workspace, "github.issues.Search", **login, query="timeout", open=True, fetchType="FETCH")

    assert [row["number"] for row in found["rows"]] == list(range(150))
    assert http_server.requests[0].query["q"] == ["timeout repo:team/app is:open is:issue"]


async def test_a_refusal_gives_githubs_reason(workspace, http_server, login):
    http_server.reply("*", status=401, json={"message": "Bad credentials"})

    error = await failure(workspace, "github.actions.RunWorkflow", **login, workflowId="ci.yml", ref="main")

    assert "Bad credentials" in error
    assert "t0ken" not in error
