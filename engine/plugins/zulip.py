"""Messages through Zulip's Slack-compatible webhook."""

from engine.plugins.notifications.sender import PayloadWebhook
from engine.plugins.notifications.slack_format import SlackSummary


class ZulipIncomingWebhook(PayloadWebhook, tag="io.kestra.plugin.zulip.ZulipIncomingWebhook"):
    """Post a message to Zulip."""


class ZulipExecution(SlackSummary, tag="io.kestra.plugin.zulip.ZulipExecution"):
    """Post a summary of an execution to Zulip."""
