"""Tasks that count and resume other executions."""

from datetime import datetime
from typing import Annotated, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import Later, Model
from engine.model.plugin import Task
from engine.model.records import State


class FlowName(Model):
    namespace: Annotated[str, "The flow's namespace."]
    flow_id: Annotated[str, "The flow's id."]


class Count(Task, tag="io.kestra.plugin.core.execution.Count"):
    """Count each flow's executions, and give the counts that meet a condition."""

    has_effects = False
    runs_on_owner = True

    flows: Annotated[list[FlowName], "The flows to count."] = []
    namespaces: Annotated[list[str], "Count every flow in these namespaces."] = []
    states: Annotated[list[State], "Only executions in these states."] = []
    start_date: Annotated[datetime, "Only executions that started at or after this."]
    end_date: Annotated[datetime | None, "Only executions that started at or before this."] = None
    expression: Annotated[Later[str], "A test of `count`, `namespace` and `flowId`."]

    class Output(Model):
        results: Annotated[list[dict[str, Any]], "The `namespace`, `flowId` and `count` of each flow that met it."]
        total: Annotated[int, "The sum of those counts."]

    def __post_init__(self) -> None:
        if not (self.flows or self.namespaces):
            raise ValueError('it needs "flows" or "namespaces"')

    async def run(self, context: RunContext) -> Output:
        context.run.engine.journal.commit()
        names = [(flow.namespace, flow.flow_id) for flow in self.flows]
        if self.namespaces:
            names += [
                (file.namespace, file.id)
                for file in context.workspace.flows.scan()
                if file.namespace in self.namespaces
            ]
        period = self.start_date.timestamp(), self.end_date.timestamp() if self.end_date else float("inf")
        results: list[dict[str, Any]] = []
        for namespace, flow_id in dict.fromkeys(names):
            by_state = context.workspace.store.executions.count_by_state(namespace, flow_id, *period)
            count = sum(number for state, number in by_state.items() if not self.states or state in self.states)
            result = {"namespace": namespace, "flowId": flow_id, "count": count}
            if context.is_true(self.expression, **result):
                results.append(result)
        return self.Output(results=results, total=sum(result["count"] for result in results))


class Resume(Task, tag="io.kestra.plugin.core.execution.Resume"):
    """Let a paused execution go on."""

    runs_on_owner = True

    execution_id: Annotated[str | None, "Defaults to this execution."] = None
    namespace: Annotated[str | None, "The namespace that the execution must be in."] = None
    flow_id: Annotated[str | None, "The flow that the execution must belong to."] = None
    inputs: Annotated[dict[str, Any], "Values for the Pause's onResume inputs."] = {}

    async def run(self, context: RunContext) -> None:
        from engine.execution.control import resume
        from engine.execution.recovery import adopt

        if self.execution_id == "":
            raise TaskError("executionId is empty")
        executions = context.workspace.store.executions
        paused = executions.find(self.execution_id or context.execution.id, self.namespace, self.flow_id)
        if resume(context.workspace, paused.id, self.inputs, by_hand=False):
            adopt(context.run.engine, paused.id)
