"""Conditions on the execution that a Flow trigger or a listener hears of."""

from typing import Annotated, Literal

from engine.model.base import Later
from engine.model.options import Labels, label_map
from engine.model.records import State
from engine.scheduling.conditions import Occasion, Test


class ExecutionFlow(Test, tag="io.kestra.plugin.core.condition.ExecutionFlow"):
    """Holds for the executions of one flow."""

    namespace: Annotated[str, "The flow's namespace."]
    flow_id: Annotated[str, "The flow's id."]

    def holds(self, occasion: Occasion) -> bool:
        execution = occasion.context.execution
        return (execution.namespace, execution.flow_id) == (self.namespace, self.flow_id)


class ExecutionNamespace(Test, tag="io.kestra.plugin.core.condition.ExecutionNamespace"):
    """Holds for the executions of a namespace."""

    namespace: Annotated[str, "The namespace, or its start or end."]
    comparison: Annotated[Literal["EQUALS", "PREFIX", "SUFFIX"] | None, "How to compare. By default, EQUALS."] = None
    prefix: Annotated[bool, "The older way to say `comparison: PREFIX`."] = False

    def holds(self, occasion: Occasion) -> bool:
        compare = {"EQUALS": str.__eq__, "PREFIX": str.startswith, "SUFFIX": str.endswith}
        how = self.comparison or ("PREFIX" if self.prefix else "EQUALS")
        return bool(compare[how](occasion.context.execution.namespace, self.namespace))  # type: ignore[operator]


class StateTest(Test):
    in_: Annotated[list[State], "The state must be one of these."] = []
    not_in: Annotated[list[State], "The state must be none of these."] = []

    def admits(self, state: State) -> bool:
        return (not self.in_ or state in self.in_) and state not in self.not_in


class ExecutionStatus(StateTest, tag="io.kestra.plugin.core.condition.ExecutionStatus"):
    """Holds for executions in certain states."""

    def holds(self, occasion: Occasion) -> bool:
        return self.admits(occasion.context.execution.state)


class HasRetryAttempt(StateTest, tag="io.kestra.plugin.core.condition.HasRetryAttempt"):
    """Holds if a task was retried, and one of its attempts ended in a fitting state."""

    def holds(self, occasion: Occasion) -> bool:
        retried = (each for each in occasion.context.run.task_runs.values() if len(each.attempts) > 1)
        return any(self.admits(attempt.state) for task_run in retried for attempt in task_run.attempts)


class ExecutionLabels(Test, tag="io.kestra.plugin.core.condition.ExecutionLabels"):
    """Holds for executions that have certain labels."""

    labels: Annotated[Labels, "It must have all of these."]

    def holds(self, occasion: Occasion) -> bool:
        return label_map(self.labels).items() <= occasion.context.execution.labels.items()


class ExecutionOutputs(Test, tag="io.kestra.plugin.core.condition.ExecutionOutputs"):
    """Holds if the execution has outputs, and an expression over them is true."""

    expression: Annotated[Later[bool], "An expression that reads `trigger.outputs`."]

    def holds(self, occasion: Occasion) -> bool:
        outputs = occasion.context.execution.outputs
        names = occasion.names | {"trigger": occasion.names.get("trigger", {}) | {"outputs": outputs}}
        return bool(outputs) and occasion.context.resolve(self.expression, **names)


class FlowCondition(Test, tag="io.kestra.plugin.core.condition.FlowCondition"):
    """Holds in one flow: the one that declares it, not the one that ran. Deprecated in Kestra."""

    namespace: Annotated[str, "The flow's namespace."]
    flow_id: Annotated[str, "The flow's id."]

    def holds(self, occasion: Occasion) -> bool:
        flow = occasion.context.flow
        return (flow.namespace, flow.id) == (self.namespace, self.flow_id)


class FlowNamespaceCondition(Test, tag="io.kestra.plugin.core.condition.FlowNamespaceCondition"):
    """Holds in the flows of a namespace: the one that declares it, not the one that ran. Deprecated in Kestra."""

    namespace: Annotated[str, "The namespace."]
    prefix: Annotated[bool, "Match every namespace that starts with it."] = False

    def holds(self, occasion: Occasion) -> bool:
        namespace = occasion.context.flow.namespace
        return namespace.startswith(self.namespace) if self.prefix else namespace == self.namespace
