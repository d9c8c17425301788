"""The names that types had in earlier versions of Kestra."""

from functools import cache

_ROOT = "io.kestra."

# Applied in order, each to the result of those before, so a name can pass through several generations.
# An entry that ends in a dot renames a package.
_RENAMES = {
    "core.tasks.flows.Flow": "plugin.core.flow.Subflow",
    "core.tasks.flows.Worker": "plugin.core.flow.WorkingDirectory",
    "core.tasks.executions.Counts": "plugin.core.execution.Count",
    "core.tasks.flows.": "plugin.core.flow.",
    "core.tasks.log.": "plugin.core.log.",
    "core.tasks.debugs.": "plugin.core.debug.",
    "core.tasks.storages.": "plugin.core.storage.",
    "core.tasks.executions.": "plugin.core.execution.",
    "core.tasks.states.": "plugin.core.state.",
    "core.tasks.templating.": "plugin.core.templating.",
    "core.tasks.trigger.": "plugin.core.trigger.",
    "core.tasks.outputs.": "plugin.core.output.",
    "core.tasks.scripts.": "plugin.scripts.legacy.",
    "core.models.triggers.types.": "plugin.core.trigger.",
    "core.models.conditions.types.": "plugin.core.condition.",
    "core.models.tasks.runners.types.ProcessTaskRunner": "plugin.core.runner.Process",
    "plugin.scripts.runner.docker.DockerTaskRunner": "plugin.scripts.runner.docker.Docker",
    "plugin.core.storage.Purge": "plugin.core.execution.PurgeExecutions",
    "plugin.core.storage.PurgeExecution": "plugin.core.storage.PurgeCurrentExecutionFiles",
    "plugin.core.flow.WaitFor": "plugin.core.flow.LoopUntil",
    "plugin.core.condition.VariableCondition": "plugin.core.condition.Expression",
    **{
        f"plugin.core.condition.{name}Condition": f"plugin.core.condition.{name}"
        for name in (
            "DateTimeBetween", "DayWeek", "DayWeekInMonth", "ExecutionFlow", "ExecutionLabels", "ExecutionNamespace",
            "ExecutionOutputs", "ExecutionStatus", "Expression", "HasRetryAttempt", "Not", "Or", "PublicHoliday",
            "TimeBetween", "Weekend",
        )
    },
    "plugin.fs.http.": "plugin.core.http.",
    "plugin.kestra.logs.Fetch": "plugin.core.log.Fetch",
    "plugin.notifications.mail.": "plugin.email.",
    "plugin.notifications.sendgrid.": "plugin.twilio.sendgrid.",
    "plugin.notifications.twilio.": "plugin.twilio.notify.",
    "plugin.notifications.teams.": "plugin.microsoft365.teams.",
    "plugin.notifications.google.": "plugin.googleworkspace.chat.",
    "plugin.notifications.qq.": "plugin.tencent.qq.",
    "plugin.langchain4j.": "plugin.ai.",
    "plugin.ai.memory.KestraKVMemory": "plugin.ai.memory.KestraKVStore",
    **{
        f"plugin.ai.{name}": f"plugin.ai.completion.{name}"
        for name in ("ChatCompletion", "Classification", "JSONStructuredExtraction")
    },
    "plugin.notifications.whatsapp.": "plugin.meta.whatsapp.",
    **{
        f"plugin.notifications.{name}.": f"plugin.{name}."
        for name in ("slack", "discord", "telegram", "pagerduty", "opsgenie", "sentry", "zenduty", "zulip", "line")
    },
    "plugin.slack.SlackIncomingWebhook": "plugin.slack.notifications.SlackIncomingWebhook",
    "plugin.slack.SlackExecution": "plugin.slack.notifications.SlackExecution",
    **{
        f"plugin.serdes.{name.lower()}.{name}{old}": f"plugin.serdes.{name.lower()}.{new.format(name)}"
        for name in ("Csv", "Json", "Avro", "Xml", "Parquet")
        for old, new in (("Reader", "{}ToIon"), ("Writer", "IonTo{}"))
    },
    **{
        f"plugin.docker.{name}": f"plugin.docker.cli.{name}"
        for name in ("Build", "Compose", "Pull", "Push", "Rm", "Run", "Stop", "Tag")
    },
    "plugin.kubernetes.PodCreate": "plugin.kubernetes.core.PodCreate",
}  # fmt: skip


@cache
def current_name(name: str) -> str:
    """Today's name for a type, or for a package's name as `pluginDefaults` gives one."""
    if not name.startswith(_ROOT):
        return name
    short = name.removeprefix(_ROOT)
    for old, new in _RENAMES.items():
        if short == old or short + "." == old:
            short = new if short == old else new[:-1]
        elif old[-1] == "." and short.startswith(old):
            short = new + short.removeprefix(old)
    return _ROOT + short
