import json

import pytest

from tests.services.http_server import Canned
from tests.support.data import flow_of, problems_of
from tests.support.tasks import failure, outputs, run_task

SLACK = "slack.notifications.SlackIncomingWebhook"
AWKWARD = 'He said "no" \\ <b>&\n{{ 1 + 1 }} ✨'


@pytest.fixture
def hook(http_server):
    return http_server.reply("/services/T0/hush-hush", "ok")


@pytest.mark.parametrize("kind", [SLACK, "slack.SlackIncomingWebhook", "notifications.slack.SlackIncomingWebhook"])
async def test_slack_gets_markdown_in_its_own_spelling_under_every_name(workspace, http_server, hook, kind):
    await outputs(workspace, kind, url=hook, messageText="5 **rows** [1] [here](https://x.test)")
    assert http_server.requests[0].json == {"text": "5 *rows* [1] <https://x.test|here>"}


async def test_data_in_a_message_stays_text(workspace, http_server, hook):
    task = {"type": SLACK, "url": hook, "messageText": "{{ inputs.text }}"}
    await workspace.run(flow_of(task) + "\ninputs: [{id: text, type: STRING}]", inputs={"text": AWKWARD})
    assert http_server.requests[0].json == {"text": AWKWARD}


@pytest.mark.parametrize(
    "kind",
    [
        SLACK,
        "discord.DiscordIncomingWebhook",
        "microsoft365.teams.TeamsIncomingWebhook",
        "googleworkspace.chat.GoogleChatIncomingWebhook",
        "meta.whatsapp.WhatsAppIncomingWebhook",
        "tencent.qq.QQIncomingWebhook",
        "zulip.ZulipIncomingWebhook",
        "pagerduty.PagerDutyAlert",
        "opsgenie.OpsgenieAlert",
        "zenduty.ZendutyAlert",
    ],
)
async def test_a_payload_is_posted_as_json_with_the_flows_headers(workspace, http_server, hook, kind):
    await outputs(
        workspace, kind, url=hook, payload='{"text": "é✨", "to": null}', options={"headers": {"X-Team": "a"}}
    )
    (asked,) = http_server.requests
    assert (asked.method, asked.json) == ("POST", {"text": "é✨", "to": None})
    assert (asked.headers["Content-Type"], asked.headers["X-Team"]) == ("application/json", "a")


async def test_a_broken_payload_is_explained_and_not_sent(workspace, http_server, hook):
    error = await failure(workspace, SLACK, url=hook, payload='{\n"text": "say "hi""}')
    assert "line 2" in error and "toJson" in error
    assert not http_server.requests


@pytest.mark.parametrize("status", [302, 403, 500])
async def test_a_refusal_fails_the_task_without_showing_the_address(workspace, http_server, status):
    url = http_server.reply("/hush-hush", "no hook at /hush-hush", status=status, headers={"Location": "/login"})
    run = await run_task(workspace, SLACK, url=url, messageText="hi")
    assert run.state == "FAILED" and str(status) in run.error
    assert "hush-hush" not in repr((run.log(), run.execution, run.task_runs))
    assert len(http_server.requests) == 1


async def test_a_rate_limit_is_waited_out_twice_at_most(workspace, http_server):
    busy = Canned(status=429, headers={"Retry-After": "0"})
    await outputs(workspace, SLACK, url=http_server.replies("/a", busy, Canned("ok")), messageText="hi")
    assert "429" in await failure(workspace, SLACK, url=http_server.replies("/b", busy), messageText="hi")
    assert [asked.path for asked in http_server.requests] == ["/a"] * 2 + ["/b"] * 3


async def test_telegram_and_tencent_refusals_count_whatever_their_status(workspace, apis):
    apis.replies(
        "/telegram/bot1:abc/sendMessage",
        Canned(json={"ok": True}),
        Canned(json={"ok": False, "description": "no chat"}),
    )
    message = {"token": "1:abc", "channel": "@news", "payload": "<b>hi</b>", "parseMode": "HTML"}
    await outputs(workspace, "telegram.TelegramSend", **message)
    assert apis.requests[0].json == {"chat_id": "@news", "text": "<b>hi</b>", "parse_mode": "HTML"}
    assert "no chat" in await failure(workspace, "telegram.TelegramSend", **message)
    url = apis.reply("/qq", json={"ActionStatus": "FAIL", "ErrorCode": 70001, "ErrorInfo": "expired"})
    assert "expired" in await failure(workspace, "tencent.qq.QQIncomingWebhook", url=url, payload="{}")


async def test_twilio_gets_a_form_and_a_login(workspace, http_server, hook):
    payload = {"Body": "a&b=c", "Identity": ["1", "2"]}
    await outputs(workspace, "twilio.notify.TwilioAlert", url=hook, accountSID="AC1", authToken="t", payload=payload)
    (asked,) = http_server.requests
    assert asked.form == {"Body": ["a&b=c"], "Identity": ["1", "2"]}
    assert asked.headers["Authorization"] == "Basic QUMxOnQ="


async def test_sentry_gets_an_envelope_at_the_address_in_the_dsn(workspace, http_server):
    http_server.reply("/api/42/envelope/", json={"id": "1"})
    await outputs(
        workspace,
        "sentry.SentryAlert",
        dsn=http_server.url.replace("//", "//abc123@") + "/42",
        payload='{\n"message": "é"}',
    )
    (asked,) = http_server.requests
    head, item, event = asked.body.splitlines()
    assert "sentry_key=abc123" in asked.headers["X-Sentry-Auth"]
    assert json.loads(item) == {"type": "event", "length": len(event)}
    assert json.loads(event).items() >= {"message": "é", "event_id": json.loads(head)["event_id"]}.items()


def test_a_payload_that_the_summary_would_replace_is_pointed_out():
    assert problems_of("slack.notifications.SlackExecution", url="{{ secret('A') }}", payload="{}")
