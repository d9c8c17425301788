import json
import re

import pytest

from tests.support.data import flow_of
from tests.support.tasks import failure, outputs

SLACK = "slack.notifications.SlackExecution"
FAILING = """
    id: nightly
    tasks:
      - id: group
        type: io.kestra.plugin.core.flow.Sequential
        tasks: [{id: load, type: io.kestra.plugin.core.execution.Fail}]
"""


@pytest.fixture
def report(workspace, apis):
    """Reports on a failed execution, and gives the request."""
    url = apis.reply("*", json={"ok": True}) + "/hook"

    async def send(kind, **properties):
        failed = await workspace.run(FAILING)
        address = {} if kind.startswith(("telegram", "sentry", "line")) else {"url": url}
        await outputs(workspace, kind, executionId=failed.id, **address, **properties)
        assert failed.id in apis.requests[-1].text
        return apis.requests[-1]

    return send


@pytest.mark.parametrize("kind", [SLACK, "zulip.ZulipExecution"])
async def test_a_summary_names_the_task_that_failed(report, kind):
    message = (await report(kind, customMessage='Look "now"', customFields={"Tier": 1}, channel="#ops")).json
    assert re.fullmatch(
        r"\*\[demo] nightly ➛ FAILED\*\n> Failed on task `load` after 00:00:\d\d\.\d{3}", message["text"]
    )
    assert [block["text"]["text"] for block in message["blocks"]] == ['Look "now"', message["text"]]
    fields = {field["title"]: field["value"] for field in message["attachments"][0]["fields"]}
    assert (fields["Final task ID"], fields["Tier"], message["channel"]) == ("load", "1", "#ops")


async def test_under_errors_the_summary_does_not_claim_success(workspace, http_server):
    url = http_server.reply("/", "ok")
    await workspace.run(FAILING + f"    errors: [{{id: tell, type: io.kestra.plugin.{SLACK}, url: '{url}'}}]")
    assert "Failed on task `load`" in http_server.requests[0].json["text"]


async def test_a_success_is_told_as_one(workspace, http_server):
    passed = await workspace.run(flow_of({"type": "core.debug.Return", "format": "x"}))
    await outputs(workspace, "zenduty.ZendutyExecution", url=http_server.reply("/"), executionId=passed.id)
    event = http_server.requests[0].json
    assert (event["alert_type"], event["entity_id"]) == ("resolved", passed.id)
    assert "Succeeded after" in event["message"]


async def test_an_unknown_execution_fails_at_once(workspace, http_server):
    assert 'no execution "nope"' in await failure(workspace, SLACK, url=http_server.url, executionId="nope")


async def test_discord_has_the_summary_in_its_first_card(report):
    message = (
        await report("discord.DiscordExecution", embedList=[{"title": "T", "color": [1, 2, 3]}, {"footer": "F"}])
    ).json
    first, second = message["embeds"]
    assert (first["title"], first["color"], second) == ("T", 0x010203, {"footer": {"text": "F"}})


async def test_teams_gets_a_message_card(report):
    card = (await report("microsoft365.teams.TeamsExecution", activityTitle='"A"')).json
    assert (card["@type"], card["sections"][0]["activityTitle"]) == ("MessageCard", '"A"')
    assert {"name": "Execution Status", "value": "FAILED"} in card["sections"][0]["facts"]


async def test_pagerduty_gets_the_fields_that_it_requires(report):
    event = (await report("pagerduty.PagerDutyExecution", routingKey="R", payloadSummary="x" * 2000)).json
    assert (event["routing_key"], event["event_action"], event["payload"]["severity"]) == ("R", "trigger", "error")
    assert len(event["payload"]["summary"]) == 1024 and event["payload"]["source"]


async def test_opsgenie_gets_a_title_and_its_kind_of_login(report):
    asked = await report("opsgenie.OpsgenieExecution", authorizationToken="k", responders={"id1": "team"})
    assert asked.headers["Authorization"] == "GenieKey k"
    assert asked.json["responders"] == [{"id": "id1", "type": "team"}] and "nightly" in asked.json["message"]


@pytest.mark.parametrize(("mode", "shown"), [("HTML", "a&lt;b_c."), ("MARKDOWNV2", r"a<b\_c\."), (None, "a<b_c.")])
async def test_telegram_reads_no_markup_into_a_summary(report, mode, shown):
    asked = await report("telegram.TelegramExecution", token="t", channel=1, parseMode=mode, customMessage="a<b_c.")
    assert asked.json["text"].splitlines()[0] == shown


async def test_the_plain_text_services_get_the_whole_summary(report):
    line = await report("line.LineExecution", channelAccessToken="t")
    assert (line.path, line.headers["Authorization"]) == ("/line/v2/bot/message/broadcast", "Bearer t")
    texts = [
        line.json["messages"][0]["text"],
        (await report("googleworkspace.chat.GoogleChatExecution")).json["text"],
        (await report("meta.whatsapp.WhatsAppExecution", from_="1")).json["messages"][0]["text"]["body"],
        (await report("twilio.notify.TwilioExecution", accountSID="A", authToken="t", identity="1")).form["Body"][0],
    ]
    assert all("Failed on task `load`" in text for text in texts)


async def test_sentry_gets_the_failure_as_an_exception(report, apis):
    asked = await report(
        "sentry.SentryExecution", dsn=apis.url.replace("//", "//key@") + "/1", extra={"a": 1}, level="FATAL"
    )
    event = json.loads(asked.body.splitlines()[2])
    assert (event["level"], event["extra"]["a"], event["exception"]["values"][0]["type"]) == (
        "fatal",
        1,
        "nightly ➛ FAILED",
    )
