"""Blueprints that notify, ask a model or call a service, changed only in their addresses and credentials."""

import re

import pytest

from tests.services.http_server import Canned
from tests.services.language_models import KEY
from tests.support.shared_flows import set_secrets, shared_flow

NOTES = "Kestra orchestrates workflows. What is Kestra and what does it do?"
RAW = "https://raw.githubusercontent.com"


@pytest.fixture
def run(run, workspace, apis):
    """A blueprint's secrets for addresses lead to /hook, and all others are the models' key."""

    async def to_success(name, replacements=None, secrets=None, **launch):
        text = shared_flow(f"blueprints/{name}", replacements)
        hook = apis.reply("/hook", "ok")
        for secret in re.findall(r"""secret\(["'](\w+)""", text):
            set_secrets(workspace, **{secret: hook if re.search("WEBHOOK|URL|EVENT|REQUEST", secret) else KEY})
        set_secrets(workspace, **secrets or {})
        return await run(name, replacements, **launch)

    return to_success


@pytest.fixture
async def after_failure(workspace):
    """The launch that a Flow trigger makes when another flow has failed."""
    failed = await workspace.run("tasks: [{id: load, type: io.kestra.plugin.core.execution.Fail}]")
    trigger = {"executionId": failed.id, "namespace": "demo", "flowId": "test", "state": "FAILED"}
    return {"origin": "trigger", "trigger": trigger}


@pytest.mark.parametrize(
    "name",
    [
        "create-pagerduty-alert-on-failure",
        "discord-alert",
        "failure-alert-googlechat",
        "failure-alert-slack",
        "failure-alert-teams",
        "failure-alert-twilio",
        "line-critical-flow-alert",
        "opsgenie-notify-on-failure",
        "sendgrid-notify-on-failure",
        "telegram-notify-on-failure",
        "whatsapp-notify-on-failure",
        "zulip-failure-alert",
    ],
)
async def test_an_alert_names_the_execution_that_failed(run, apis, after_failure, name):
    apis.reply("*", json={"ok": True})
    await run(name, **after_failure)
    (asked,) = apis.requests
    assert after_failure["trigger"]["executionId"] in asked.text


async def test_failure_alerts_reach_sentry_and_zenduty(run, apis, after_failure):
    apis.reply("*", json={})
    await run("failure-alert-sentry", secrets={"SENTRY_DSN": apis.url.replace("//", "//abc@") + "/1"}, **after_failure)
    await run("failure-alert-zenduty", {"https://www.zenduty.com": apis.url}, **after_failure)
    assert [asked.path for asked in apis.requests] == ["/api/1/envelope/", f"/api/events/{KEY}/"]
    assert all("Failed on task `load`" in asked.text for asked in apis.requests)


async def test_a_download_is_sent_as_an_attachment(run, apis, smtp_server):
    server = smtp_server()
    apis.reply("/datasets/kestra/datasets/raw/main/csv/products.csv", "id,name\n1,Tea\n")
    changes = {
        "smtp.resend.com": server.host,
        "port: 465": f"port: {server.port}",
        "username: resend": "username: mailer",
    }
    await run(
        "send-email-with-attachment",
        changes | {"https://huggingface.co": apis.url},
        {"RESEND_API_KEY": server.password},
    )
    assert [part.get_content() for part in server.messages[0].iter_attachments()] == ["id,name\n1,Tea\n"]


async def test_a_summary_from_perplexity_is_mailed(run, models, smtp_server):
    server = smtp_server()
    server.username = "reader@a.test"
    changes = {"smtp.gmail.com": server.host, "port: 465": f"port: {server.port}"}
    secrets = {"G_EMAIL": server.username, "G_APP_PASSWORD": server.password}
    await run("ai-book-summary-perplexity", changes, secrets, inputs={"chapter": "3"})
    assert "Hello 👋" in server.messages[0].get_body().get_content()


async def test_one_agent_summarises_anothers_answer(run, workspace, models):
    workspace.store.kv.set("company.ai", "GEMINI_API_KEY", KEY, "STRING")
    await run("agent-text-summarizer")
    assert "Hello 👋" in models.chats[1]["contents"][0]["parts"][0]["text"]


async def test_a_document_is_ingested_and_asked_about(run, models):
    models.server.reply("/kestra-io/kestra/develop/README.md", NOTES)
    await run("ai-rag-ingest-and-query", {RAW: models.url})
    assert models.embedded[0] == NOTES and NOTES in models.chats[0]["messages"][-1]["content"]


async def test_deepseeks_tasks_are_posted_one_by_one(run, models):
    models.answers = [{"tasks": [{"title": title, "description": "", "due_date": "2027-01-01"} for title in "AB"]}]
    models.server.reply("/rest/v2/tasks", json={})
    await run("ai-add-tasks-deepseek", {"https://api.todoist.com": models.url})
    assert len(models.server.asked("/rest/v2/tasks")) == 2


async def test_a_picture_is_drawn(run, workspace, models):
    (task_run,) = (await run("openai-dall-e-create-image")).task_runs
    assert workspace.path_of(task_run.outputs["images"][0]).read_bytes() == b"\x89PNG"


async def test_an_airbyte_cloud_sync_is_waited_for(run, apis):
    apis.replies("*", Canned(json={"jobId": 1, "status": "pending"}), Canned(json={"jobId": 1, "status": "succeeded"}))
    await run("airbyte-cloud-sync")
    assert [asked.path for asked in apis.requests] == ["/airbyte/v1/jobs", "/airbyte/v1/jobs/1"]


async def test_a_failure_becomes_a_jira_issue(run, apis, after_failure):
    apis.reply("/rest/api/2/issue", json={"id": "1", "key": "P-1"})
    await run("create-jira-ticket-on-failure", {"your-domain.atlassian.net": apis.url}, **after_failure)
    assert apis.requests[0].json["fields"]["project"] == {"key": "myproject"}


async def test_a_graphql_query_is_sent_with_its_token(run, apis):
    address = {"https://api.github.com/graphql": apis.reply("/graphql", json={"data": {"repository": {}}})}
    assert (await run("graphql-query-github", address)).outputs_of("get_github_issues")["body"] == {"repository": {}}
    assert apis.requests[0].headers["Authorization"] == f"Bearer {KEY}"


async def test_a_databricks_job_runs_on_a_cluster_of_its_own(run, apis):
    apis.reply("*", json={"cluster_id": "c1", "job_id": 1, "run_id": 2})
    apis.replies("/api/2.1/clusters/get", Canned(json={"state": "RUNNING"}), Canned(json={"state": "TERMINATED"}))
    apis.reply("/api/2.2/jobs/runs/get", json={"state": {"life_cycle_state": "TERMINATED", "result_state": "SUCCESS"}})
    await run("on-demand-cluster-job", secrets={"DATABRICKS_HOST": apis.url})
    assert apis.asked("/api/2.2/jobs/create")[0].json["tasks"][0]["existing_cluster_id"] == "c1"
    assert apis.asked("/api/2.1/clusters/delete")[0].json == {"cluster_id": "c1"}
