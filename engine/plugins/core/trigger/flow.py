"""The trigger that other flows' executions fire, in the forms of Kestra 1.x and 2.0."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

from engine.model.base import NOT_EMPTY, POSITIVE, VERBATIM, Later, Model
from engine.model.nodes import Mapping, Node
from engine.model.options import TASK_ID
from engine.model.records import State
from engine.plugins.core.trigger.base import TriggerWithInputs
from engine.plugins.core.trigger.windows import TimeWindow, Window
from engine.scheduling.conditions import Occasion

if TYPE_CHECKING:
    from engine.model import flow as model
    from engine.model.reader import Reader
    from engine.model.specs import Spec


class Upstream(Model):
    flow_id: Annotated[str | None, "The flow's id. By default, any."] = None
    states: Annotated[list[State], "The states that count."] = []
    labels: Annotated[dict[str, str], "Labels that the execution must have."] = {}

    def fits(self, occasion: Occasion, namespace: str | None) -> bool:
        execution = occasion.context.execution
        return (
            namespace in (None, execution.namespace)
            and self.flow_id in (None, execution.flow_id)
            and (not self.states or execution.state in self.states)
            and self.labels.items() <= execution.labels.items()
        )


class UpstreamFlow(Upstream):
    namespace: Annotated[str, "The flow's namespace."]

    def holds(self, occasion: Occasion) -> bool:
        return self.fits(occasion, self.namespace)


class Dependency(Upstream):
    """Without `states` here or on the trigger, SUCCESS and WARNING count."""

    namespace: Annotated[str | None, "The flow's namespace. By default, any."] = None
    when: Annotated[Later[str] | None, "An expression over `namespace`, `flowId`, `state`, `labels` or `outputs`."] = (
        None
    )

    def holds(self, occasion: Occasion) -> bool:
        return self.fits(occasion, self.namespace) and (self.when is None or occasion.is_true(self.when))


class Filter(Model):
    field: Annotated[Literal["FLOW_ID", "NAMESPACE", "STATE", "EXPRESSION"], "What to look at."]
    type: Annotated[
        Literal[
            "EQUAL_TO", "NOT_EQUAL_TO", "IN", "NOT_IN", "IS_TRUE", "IS_FALSE", "IS_NULL", "IS_NOT_NULL",
            "STARTS_WITH", "ENDS_WITH", "REGEX", "CONTAINS",
        ],
        "How to compare it.",
    ]  # fmt: skip
    value: Annotated[Later[str] | None, "What to compare it with. For EXPRESSION, the expression."] = None
    values: Annotated[list[str] | None, "For IN and NOT_IN, what to compare it with."] = None

    def __post_init__(self) -> None:
        takes_list = self.type in ("IN", "NOT_IN")
        if (self.values is not None, self.value is not None) != (takes_list, not takes_list):
            wanted, other = ("values", "value") if takes_list else ("value", "values")
            raise ValueError(f'{self.type} needs "{wanted}", and cannot have "{other}"')

    def holds(self, occasion: Occasion) -> bool:
        execution = occasion.context.execution
        value = occasion.resolve(self.value) if self.value else ""
        fields = {"FLOW_ID": execution.flow_id, "NAMESPACE": execution.namespace, "STATE": execution.state.value}
        found = fields.get(self.field, value)
        match self.type:
            case "EQUAL_TO" | "NOT_EQUAL_TO":
                return (found == value) == (self.type == "EQUAL_TO")
            case "IN" | "NOT_IN":
                return (found in (self.values or ())) == (self.type == "IN")
            case "IS_TRUE" | "IS_FALSE":
                return occasion.context.is_true(found) == (self.type == "IS_TRUE")
            case "IS_NULL" | "IS_NOT_NULL":
                return (not found) == (self.type == "IS_NULL")
            case "STARTS_WITH":
                return found.startswith(value)
            case "ENDS_WITH":
                return found.endswith(value)
            case "CONTAINS":
                return value in found
            case "REGEX":
                from engine.expressions.regex import matches

                return matches(value, found)


class ExecutionFilter(Model):
    id: Annotated[str, "A name for the filter."]
    operand: Annotated[Literal["AND", "OR"], "Whether all of its filters must hold, or any."] = "AND"
    filters: Annotated[list[Filter], "The tests of one execution.", NOT_EMPTY]

    def holds(self, occasion: Occasion) -> bool:
        return (all if self.operand == "AND" else any)(each.holds(occasion) for each in self.filters)


class Preconditions(Model):
    id: Annotated[str, "A name that is unique in the flow, under which its progress is kept.", TASK_ID]
    time_window: Annotated[TimeWindow | None, "When they must all be met. By default, on one day."] = None
    reset_on_success: Annotated[bool, "Start afresh after firing."] = True
    flows: Annotated[list[UpstreamFlow], "Flows that must each have run."] = []
    where: Annotated[list[ExecutionFilter], "Filters that must each have been met by some execution."] = []


class Flow(TriggerWithInputs, tag="io.kestra.plugin.core.trigger.Flow"):
    """Start the flow when an execution of another flow enters a state."""

    states: Annotated[list[State], "The states to hear of. By default, every end and PAUSED.", VERBATIM] = []
    preconditions: Annotated[Preconditions | None, "Wait for several executions.", VERBATIM] = None
    depends_on: Annotated[list[Dependency], "The executions to wait for: Kestra 2.0's form.", VERBATIM] = []
    window: Annotated[Window | None, "When `dependsOn` must be met. By default, on one day.", VERBATIM] = None
    mode: Annotated[Literal["ALL", "ANY", "AT_LEAST"], "How many of `dependsOn` must be met.", VERBATIM] = "ALL"
    min_satisfied: Annotated[int | None, "That number, for AT_LEAST.", VERBATIM, POSITIVE] = None

    class Output(Model):
        execution_id: Annotated[str, "The id of the execution that fired it."]
        namespace: Annotated[str, "That execution's namespace."]
        flow_id: Annotated[str, "That execution's flow."]
        flow_revision: Annotated[int, "The revision that it ran."]
        state: Annotated[State, "The state that it entered."]
        execution_labels: Annotated[dict[str, Any], "Its labels."]
        outputs: Annotated[dict[str, Any], "Its flow outputs, merged with those of the others that were waited for."]
        start_date: Annotated[datetime | None, "When it started."] = None
        end_date: Annotated[datetime | None, "When it ended."] = None
        first_failed_task_id: Annotated[str | None, "The first of its tasks that failed."] = None
        last_task_id: Annotated[str | None, "The last of its tasks to start."] = None

    def __post_init__(self) -> None:
        if self.mode == "AT_LEAST" and self.min_satisfied is None:
            raise ValueError('the mode AT_LEAST needs "minSatisfied"')

    @classmethod
    def check(cls, spec: "Spec", flow: "model.Flow", reader: "Reader") -> None:
        own = spec.node.entries.get("preconditions")
        if isinstance(own, Mapping) and (name := own.text("id")):
            earlier = flow.triggers[: next(index for index, each in enumerate(flow.triggers) if each is spec)]
            if any(_id_of(each.node.entries.get("preconditions")) == name for each in earlier):
                message = f'other preconditions already have the id "{name}"'
                reader.report("error", "duplicate-id", message, own.entries["id"], "rename one of them")


def _id_of(node: Node | None) -> str | None:
    return node.text("id") if isinstance(node, Mapping) else None
