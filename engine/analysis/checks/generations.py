"""What Kestra 1.3 and 2.0 each lack of the other's vocabulary, with the way to say it there."""

from msgspec import Struct


class Lacks(Struct):
    """`properties` are listed by holder: a type, or "flow", "task", "input", "trigger", "script" or "http" options."""

    types: dict[str, str]
    properties: dict[str, dict[str, str]]
    inputs: dict[str, str]


_TO_LOOP = (
    "use core.flow.Loop, with item.value for taskrun.value and outputs.t.x for outputs.t[taskrun.value].x; "
    'declare the Loop\'s "outputs" for what is read after it'
)
_TO_FILES = 'use "inputFiles" and "outputFiles" on the script or the WorkingDirectory'
_TO_SCRIPTS = "use the Commands or Script task of that language, with the Process runner"
_COPY_DEFAULTS = "copy the values onto each task that they match; a forced value replaces the task's own"
_TO_SELECTOR = 'use "workerSelector", with the key as its one tag'
_TO_PRECONDITIONS = 'use "preconditions", with "flows" and "timeWindow"'

LACKING = {
    "2.0": Lacks(
        types={
            "core.flow.ForEach": _TO_LOOP,
            "core.flow.EachSequential": f'{_TO_LOOP}; "value" becomes "values"',
            "core.flow.EachParallel": f'{_TO_LOOP}; "value" becomes "values", with "concurrencyLimit: 0"',
            "core.flow.ForEachItem": "use core.storage.Split, then a Loop over its uris that calls a Subflow",
            "core.flow.Template": "use a Subflow",
            "core.debug.Echo": 'use core.log.Log, with "message" for "format"',
            "core.storage.LocalFiles": _TO_FILES,
            **{f"core.state.{name}": f"use core.kv.{name}" for name in ("Get", "Set", "Delete")},
            "core.log.Fetch": "use io.kestra.plugin.kestra.logs.Fetch",
            "core.execution.Count": "use io.kestra.plugin.kestra.executions.Count",
            "core.execution.Resume": "resume the execution through Kestra's API",
            "core.trigger.Toggle": "switch the trigger through Kestra's API",
            **{f"scripts.legacy.{name}": _TO_SCRIPTS for name in ("Bash", "Python", "Node")},
        },
        properties={
            "flow": {
                "pluginDefaults": _COPY_DEFAULTS,
                "taskDefaults": _COPY_DEFAULTS,
                "listeners": 'use "afterExecution" tasks with "runIf"',
                "workerGroup": _TO_SELECTOR,
            },
            "task": {"workerGroup": _TO_SELECTOR},
            "script": {"docker": 'use "containerImage", and move the other keys to a Docker "taskRunner"'},
            "http": {
                "connectTimeout": 'write it under "timeout"',
                "readTimeout": 'write "readIdleTimeout" under "timeout"',
                **dict.fromkeys(("basicAuthUser", "basicAuthPassword"), 'use "auth", with "type: BASIC"'),
                **{f"proxy{name}": 'use "proxy"' for name in ("Type", "Address", "Port", "Username", "Password")},
            },
            "core.flow.Subflow": {"outputs": 'declare "outputs" in the other flow'},
            "core.flow.Pause": {"tasks": "put the tasks after the Pause"},
            "core.trigger.Flow": {"preconditions": 'use "dependsOn", with "window" for "timeWindow"'},
        },
        inputs={"BOOLEAN": "BOOL", "ENUM": "SELECT"},
    ),
    "1.3": Lacks(
        types={
            "core.flow.Loop": (
                "use core.flow.ForEach, with taskrun.value for item.value and outputs.t[taskrun.value].x for "
                "outputs.t.x; it drops repeated values"
            ),
            "core.storage.PurgeStorage": "use core.execution.PurgeExecutions",
            "core.trigger.McpToolTrigger": "use a Webhook trigger",
        },
        properties={
            **{holder: {"workerSelector": 'use "workerGroup"'} for holder in ("flow", "task")},
            "input": {"jsonSchema": 'test the value under "checks"'},
            "trigger": {"when": 'use "conditions", with one of the type io.kestra.plugin.core.condition.Expression'},
            **{
                f"core.flow.{name}": {"onChildFailure": "remove it: the siblings of a failed child run to their end"}
                for name in ("Parallel", "Dag")
            },
            "core.trigger.Flow": dict.fromkeys(("dependsOn", "window", "mode", "minSatisfied"), _TO_PRECONDITIONS),
        },
        inputs={"FORM": "declare each child by itself, with the id form.child"},
    ),
}

CALLS = {
    ("function", "json"): "fromJson",
    ("filter", "json"): "toJson",
    ("function", "currentEachOutput"): "outputs.t.x inside a Loop",
    ("function", "env"): "envs.name ?? 'default'",
    ("function", "loopOutputs"): "outputs.t | jq('.[].x') after a ForEach",
    ("function", "subflow"): "a Subflow task",
    ("function", "dayOfWeek"): "date | date('EEEE') | upper",
    ("function", "dayOfMonth"): "date | date('d') | number",
    ("function", "monthOfYear"): "date | date('M') | number",
    ("function", "hourOfDay"): "date | date('H') | number",
    ("function", "isWeekend"): "a Weekend condition",
    ("function", "isDayWeekInMonth"): "a DayWeekInMonth condition",
    ("function", "isPublicHoliday"): "a PublicHoliday condition",
    ("filter", "regexMatch"): "text | toJson | jq('test(\"...\")') | first",
    ("filter", "regexReplace"): "text | replace({'pattern': 'new'}, regexp=true)",
    ("filter", "regexExtract"): "text | replace({'.*(pattern).*': '$1'}, regexp=true)",
    ("filter", "format"): "the parts joined with ~",
}

SPELLINGS_OF_2 = ("when", "kestra.logs.Fetch")
TYPES_DROPPED_IN_2 = ("io.kestra.core.", "core.", "notifications.", "slack.", "serdes.", "kubernetes.PodCreate")
DROPPED_IN_2 = ("name", "maxAttempt", "delay", "options", "extension", "backfill", "sslOptions")
