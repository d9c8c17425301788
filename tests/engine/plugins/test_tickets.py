"""Issues, tickets and records in other services."""

from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs

SERVICENOW = {"domain": "acme", "username": "u", "password": "p", "table": "incident"}
TABLE = "/servicenow/api/now/table/incident"


async def test_a_jira_issue_takes_its_text_from_the_tasks_description(workspace, apis):
    apis.reply("/rest/api/2/issue", json={"id": "1", "key": "OPS-1"}, status=201)
    issue = {"projectKey": "OPS", "summary": 'A "b"\n', "description": "In {{ flow.id }}", "issueTypeId": 1}
    created = await outputs(workspace, "jira.issues.Create", baseUrl=apis.url, username="u", password="t", **issue)
    assert created["key"] == "OPS-1"
    fields = {"project": {"key": "OPS"}, "summary": 'A "b"', "description": "In test", "issuetype": {"id": "1"}}
    assert (apis.requests[0].json, apis.requests[0].headers["Authorization"]) == ({"fields": fields}, "Basic dTp0")


async def test_a_jira_issue_is_commented_on_and_changed(workspace, apis):
    issue = {"baseUrl": apis.reply("*", status=204), "accessToken": "t", "issueIdOrKey": "OPS-1"}
    await outputs(workspace, "jira.issues.CreateComment", **issue, body="Hi")
    await outputs(workspace, "jira.issues.UpdateFields", **issue, fields={"duedate": None})
    assert [(asked.method, asked.path, asked.json) for asked in apis.requests] == [
        ("POST", "/rest/api/2/issue/OPS-1/comment", {"body": "Hi"}),
        ("PUT", "/rest/api/2/issue/OPS-1", {"fields": {"duedate": None}}),
    ]


async def test_a_zendesk_ticket_goes_to_its_assignee(workspace, apis):
    apis.reply("/api/v2/tickets.json", json={"ticket": {"id": 4, "url": "u"}}, status=201)
    ticket = {"subject": "S", "description": "D", "priority": "LOW", "assigneeId": 2}
    assert await outputs(workspace, "zendesk.tickets.Create", domain=apis.url, oauthToken="t", **ticket) == {
        "id": 4,
        "url": "u",
    }
    assert apis.requests[0].json == {
        "ticket": {"subject": "S", "comment": {"body": "D"}, "priority": "low", "assignee_id": 2}
    }


async def test_gitlab_issues_are_created_and_searched_to_the_last_page(workspace, apis):
    project = {"token": "t", "projectId": "team/app", "labels": ["a", "b"]}
    pages = (
        Canned(json=[{"id": 1}], headers={"X-Next-Page": "2"}),
        Canned(json=[{"id": 2}], headers={"X-Next-Page": ""}),
    )
    apis.replies(
        "/gitlab/api/v4/projects/team%2Fapp/issues", Canned(status=201, json={"id": 1, "web_url": "w"}), *pages
    )
    assert (await outputs(workspace, "gitlab.issues.Create", **project, title="T"))["issueId"] == "1"
    assert (await outputs(workspace, "gitlab.issues.Search", **project, search="a&b"))["count"] == 2
    assert (apis.requests[0].json, apis.requests[0].headers["PRIVATE-TOKEN"]) == ({"title": "T", "labels": "a,b"}, "t")
    assert (apis.requests[2].query["search"], apis.requests[2].query["page"]) == (["a&b"], ["2"])


async def test_servicenow_records_are_read_past_an_empty_page(workspace, apis):
    more = {"Link": '<https://acme.test>;rel="next"'}
    apis.replies(TABLE, Canned(json={"result": []}, headers=more), Canned(json={"result": [{"n": 1}, {"n": 2}]}))
    found = await outputs(workspace, "servicenow.Get", **SERVICENOW, query="a=1^b=2")
    assert found == {"results": [{"n": 1}, {"n": 2}], "size": 2}
    assert apis.requests[1].query == {
        "sysparm_query": ["a=1^b=2"],
        "sysparm_limit": ["1000"],
        "sysparm_offset": ["1000"],
    }
    assert (await outputs(workspace, "servicenow.Get", **SERVICENOW, fetchType="FETCH_ONE"))["results"] == [{"n": 1}]


async def test_servicenow_records_are_written_with_a_token(workspace, apis):
    apis.reply("/servicenow/oauth_token.do", json={"access_token": "t"})
    apis.handle("*", lambda asked: Canned(json={"result": asked.json}) if asked.body else Canned(status=204))
    login = SERVICENOW | {"clientId": "i", "clientSecret": "s"}
    assert await outputs(workspace, "servicenow.Post", **login, data={"a": 1}) == {"result": {"a": 1}}
    assert await outputs(workspace, "servicenow.Update", **login, sysId="x/y", data={"a": 2}) == {"result": {"a": 2}}
    assert await outputs(workspace, "servicenow.Delete", **login, sysId="z") == {"deleted": True}
    assert [(asked.method, asked.path, asked.headers["Authorization"]) for asked in apis.requests[1::2]] == [
        ("POST", TABLE, "Bearer t"),
        ("PUT", TABLE + "/x%2Fy", "Bearer t"),
        ("DELETE", TABLE + "/z", "Bearer t"),
    ]
    assert "cannot be an id" in await failure(workspace, "servicenow.Delete", **SERVICENOW, sysId="")
