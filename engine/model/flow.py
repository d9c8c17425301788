"""A flow and its parts, other than tasks and inputs."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from engine.model.base import NOT_EMPTY, POSITIVE, Formerly, Later, Model
from engine.model.inputs import Input, ValueType
from engine.model.options import DOTTED_ID, NAMESPACE, USER_LABELS, Labels, Retry, WorkerGroup, WorkerSelector
from engine.model.plugin import Condition
from engine.model.specs import TaskSpec, TriggerSpec


class Output(Model):
    """A value that a flow or a Loop gives back."""

    id: Annotated[str, "The output's name.", DOTTED_ID]
    type: Annotated[ValueType, "The type that the value is converted to."]
    value: Annotated[Later[Any], "The value, usually an expression."]
    required: Annotated[bool, "Fail if the value cannot be rendered."] = True
    display_name: Annotated[str | None, "A label for readers."] = None
    description: Annotated[str | None, "A note for readers."] = None


class PluginDefault(Model):
    type: Annotated[str, "A type's name, or the start of several."]
    values: Annotated[dict[str, Any], "The properties to merge into each match."] = {}
    forced: Annotated[bool, "Win over the values that a task sets itself."] = False


class Concurrency(Model):
    limit: Annotated[int, "How many executions may be under way at once.", POSITIVE]
    behavior: Annotated[Literal["QUEUE", "CANCEL", "FAIL"], "What happens to one over the limit."] = "QUEUE"


class Check(Model):
    """A test of the inputs, made before an execution is created."""

    condition: Annotated[Later[str], "Must evaluate to true.", Formerly("when")]
    message: Annotated[str, "What to say when it doesn't."]
    style: Annotated[Literal["ERROR", "SUCCESS", "WARNING", "INFO"], "How grave the message is."] = "INFO"
    behavior: Annotated[
        Literal["BLOCK_EXECUTION", "FAIL_EXECUTION", "CREATE_EXECUTION"], "What a failed check does to the run."
    ] = "BLOCK_EXECUTION"


class SlaBase(Model):
    id: Annotated[str, "A name for the agreement."]
    behavior: Annotated[Literal["FAIL", "CANCEL", "NONE"], "What a breach does to the execution."]
    labels: Annotated[Labels | None, "Labels that a breach adds.", USER_LABELS] = None


class MaxDurationSla(SlaBase, tag="MAX_DURATION"):
    """Broken when the execution has lasted too long."""

    duration: Annotated[timedelta, "The time allowed, from the execution's creation."]


class AssertionSla(SlaBase, tag="EXECUTION_ASSERTION"):
    """Broken when an expression stops being true."""

    assert_: Annotated[Later[str], "Tested at every change of the execution."]


class Listener(Model):
    """Tasks that run after the flow has ended. `afterExecution` replaces it."""

    tasks: Annotated[list[TaskSpec], "The tasks to run.", NOT_EMPTY]
    conditions: Annotated[Later[list[Condition]] | None, "Run them only if all of these hold."] = None
    description: Annotated[str | None, "A note for readers."] = None


class Flow(Model):
    """Tasks, with their inputs and triggers."""

    unsupported = ("quotas",)
    obsolete = {
        "extend": "it describes a blueprint in Kestra's catalogue",
        "revision": "each change of the text makes a new revision",
        "updated": "the store records when a flow changes",
        "deleted": "a flow is deleted with its file",
        "tenantId": "a workspace is one tenant",
    }

    id: Annotated[str, "The flow's name, unique in its namespace.", DOTTED_ID]
    namespace: Annotated[str, "The group that it belongs to. Dots nest.", NAMESPACE]
    description: Annotated[str | None, "A note for readers, in Markdown."] = None
    labels: Annotated[Labels | None, "Labels for every execution.", USER_LABELS] = None
    inputs: Annotated[list[Input], "The values that a run is given."] = []
    variables: Annotated[dict[str, Any], "Values read as `vars`. One that holds an expression needs render()."] = {}
    checks: Annotated[list[Check], "Tests of the inputs, made before a run."] = []
    tasks: Annotated[list[TaskSpec], "The tasks, run in order.", NOT_EMPTY]
    errors: Annotated[list[TaskSpec], "Tasks that run after a failure."] = []
    finally_: Annotated[list[TaskSpec], "Tasks that run last, failure or not."] = []
    after_execution: Annotated[list[TaskSpec], "Tasks that run once the final state is known."] = []
    listeners: Annotated[list[Listener], "The older form of afterExecution."] = []
    outputs: Annotated[list[Output], "What the flow gives back."] = []
    triggers: Annotated[list[TriggerSpec], "What starts the flow unattended."] = []
    plugin_defaults: Annotated[list[PluginDefault], "Default properties, by type.", Formerly("taskDefaults")] = []
    concurrency: Annotated[Concurrency | None, "A limit on executions under way."] = None
    retry: Annotated[Retry | None, "The retry policy of tasks that have none."] = None
    sla: Annotated[list[MaxDurationSla | AssertionSla], "Promises about each execution."] = []
    worker_group: Annotated[WorkerGroup | None, "The worker group of tasks that name none."] = None
    worker_selector: Annotated[WorkerSelector | None, "Kestra 2.0's way to name that group."] = None
    disabled: Annotated[bool, "Refuse to run, and fire no trigger."] = False

    @property
    def name(self) -> str:
        return f"{self.namespace}.{self.id}"
