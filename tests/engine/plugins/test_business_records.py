"""Records in Odoo, HubSpot, Klaviyo and Linear."""

from xmlrpc import client

import pytest

from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs, stored_rows


def rpc(value):
    return client.dumps(value if isinstance(value, client.Fault) else (value,), methodresponse=True)


@pytest.fixture
def odoo(apis):
    apis.reply("/xmlrpc/2/common", rpc(2))
    return {"url": apis.url, "db": "shop", "username": "u", "password": "p", "model": "crm.lead"}


@pytest.mark.parametrize(
    ("properties", "sent", "answer", "expected"),
    [
        (
            {"operation": "SEARCH_READ", "filters": [["name", "=", "<é>"]], "fields": ["name"], "limit": 1},
            ("search_read", [[["name", "=", "<é>"]]], {"limit": 1, "fields": ["name"]}),
            [{"id": 1, "name": "<é>"}],
            {"rows": [{"id": 1, "name": "<é>"}], "size": 1},
        ),
        ({"operation": "SEARCH"}, ("search", [[]], {}), [4], {"rows": [{"id": 4}], "size": 1}),
        ({"operation": "SEARCH_COUNT"}, ("search_count", [[]], {}), 9, {"size": 9}),
        ({"operation": "CREATE", "values": {"n": 1}}, ("create", [{"n": 1}], {}), 5, {"ids": [5], "size": 1}),
        (
            {"operation": "WRITE", "ids": ["{{ 5 }}"], "values": {"n": 2}},
            ("write", [[5], {"n": 2}], {}),
            True,
            {"ids": [5], "size": 1},
        ),
    ],
)
async def test_odoo_calls_the_models_method(workspace, apis, odoo, properties, sent, answer, expected):
    apis.reply("/xmlrpc/2/object", rpc(answer))

    assert await outputs(workspace, "odoo.Query", fetchType="FETCH", **odoo, **properties) == expected
    assert client.loads(apis.requests[1].body) == (("shop", 2, "p", "crm.lead", *sent), "execute_kw")


async def test_odoos_refusals_name_their_cause(workspace, apis, odoo):
    apis.reply("/xmlrpc/2/object", rpc(client.Fault(1, "Traceback (most recent call last):\n  x\nValueError: no\n")))
    assert await failure(workspace, "odoo.Query", operation="SEARCH", **odoo) == "Odoo: ValueError: no"
    assert await failure(workspace, "odoo.Query", operation="UNLINK", **odoo) == 'UNLINK needs "ids"'
    for answer, cause in ((rpc(False), "refused the login"), ("<html><p>", "not XML-RPC")):
        apis.reply("/xmlrpc/2/common", answer)
        assert cause in await failure(workspace, "odoo.Query", operation="SEARCH", **odoo)


@pytest.mark.parametrize(
    ("kind", "properties", "sent"),
    [
        ("contacts", {"email": "a@b.c", "firstName": "A"}, {"email": "a@b.c", "firstname": "A"}),
        ("companies", {"name": "A", "domain": "b", "companyType": "C"}, {"name": "A", "domain": "b", "type": "C"}),
        ("tickets", {"priority": "HIGH"}, {"hs_pipeline_stage": 1, "hs_ticket_priority": "HIGH"}),
    ],
)
async def test_a_hubspot_record_is_created(workspace, apis, kind, properties, sent):
    apis.reply(f"/hubspot/crm/v3/objects/{kind}", json={"id": "12", "properties": sent}, status=201)

    made = await outputs(workspace, f"hubspot.{kind}.Create", apiKey="k", additionalProperties={"x": 1}, **properties)

    assert (made["id"], stored_rows(workspace, made["uri"])) == (12, [sent])
    (asked,) = apis.requests
    assert (asked.json, asked.headers["Authorization"]) == ({"properties": sent | {"x": 1}}, "Bearer k")


@pytest.mark.parametrize(("kind", "all_pages", "names"), [("contacts", True, "aé"), ("companies", False, "a")])
async def test_a_hubspot_search_follows_its_pages_if_asked(workspace, apis, kind, all_pages, names):
    first = {"results": [{"properties": {"name": "a"}}], "paging": {"next": {"after": "1"}}}
    pages = Canned(json=first), Canned(json={"results": [{"properties": {"name": "é"}}]})
    apis.replies(f"/hubspot/crm/v3/objects/{kind}/search", *pages)

    found = await outputs(workspace, f"hubspot.{kind}.Search", oauthToken="t", fetchAllPages=all_pages)

    assert (found["total"], stored_rows(workspace, found["uri"])) == (len(names), [{"name": name} for name in names])
    assert [asked.json for asked in apis.requests] == [{"limit": 10}, {"limit": 10, "after": "1"}][: len(names)]


@pytest.mark.parametrize(
    ("kind", "ids", "path"),
    [
        ("campaign.Get", "campaignIds", "campaigns"),
        ("campaign.GetRecipientCount", "campaignIds", "campaign-recipient-estimations"),
        ("jobs.GetSendJob", "jobIds", "campaign-send-jobs"),
    ],
)
async def test_klaviyo_reads_each_id(workspace, apis, kind, ids, path):
    apis.handle("*", lambda asked: Canned(json={"data": {"at": asked.path}}))

    got = await outputs(workspace, f"klaviyo.{kind}", apiKey="k", **{ids: ["a", "b"]})

    assert got == {"rows": [{"at": f"/klaviyo/{path}/{each}"} for each in "ab"], "size": 2}
    assert apis.requests[0].headers["Authorization"] == "Klaviyo-API-Key k"


async def test_a_linear_issue_takes_only_its_own_teams_labels(workspace, apis):
    labels = [{"id": f"bug-{team}", "name": "Bug", "team": {"id": team}} for team in ("ops", "web")]
    found = Canned(json={"data": {"teams": {"nodes": [{"id": "ops"}]}, "issueLabels": {"nodes": labels}}})
    created = Canned(json={"data": {"issueCreate": {"success": True, "issue": {"id": "i"}}}})
    apis.replies("/linear/graphql", found, created, found, Canned(json={"errors": [{"message": "no"}]}))
    issue = {"token": "t", "team": "Ops", "title": "T", "description": "In {{ flow.id }}", "labels": ["Bug"]}

    assert await outputs(workspace, "linear.issues.Create", **issue) == {"isSuccess": True, "issueId": "i"}
    sent = {"teamId": "ops", "title": "T", "description": "In test", "labelIds": ["bug-ops"]}
    assert apis.requests[1].json["variables"] == {"input": sent}
    assert await failure(workspace, "linear.issues.Create", **issue) == "Linear: no"
