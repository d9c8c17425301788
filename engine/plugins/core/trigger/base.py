"""What the core triggers share."""

from typing import TYPE_CHECKING, Annotated, Any

from engine.model.base import Later
from engine.model.nodes import Mapping, Sequence
from engine.model.plugin import Trigger
from engine.plugins.aliases import current_name

if TYPE_CHECKING:
    from engine.model.reader import Reader
    from engine.model.specs import Spec


class TriggerWithInputs(Trigger):
    inputs: Annotated[Later[dict[str, Any]] | None, "Values for the flow's inputs."] = None


def refuse_multiple_conditions(spec: "Spec", reader: "Reader") -> None:
    """Only a Flow trigger sees the executions that could meet one."""
    conditions = spec.node.entries.get("conditions")
    for node in conditions.items if isinstance(conditions, Sequence) else ():
        if isinstance(node, Mapping) and current_name(node.text("type") or "").endswith(".MultipleCondition"):
            message = "a MultipleCondition can stand only on a Flow trigger"
            reader.report("error", "invalid-value", message, node.entries["type"])
