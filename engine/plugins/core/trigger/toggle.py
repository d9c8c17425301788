"""Switching a trigger from a flow."""

from typing import Annotated

from engine.execution.context import RunContext
from engine.model.plugin import Task


class Toggle(Task, tag="io.kestra.plugin.core.trigger.Toggle"):
    """Switch a trigger off or on, as `flowdeck triggers disable` and `enable` do."""

    runs_on_owner = True

    trigger: Annotated[str, "The trigger's id."]
    enabled: Annotated[bool, "Switch it on rather than off."] = False
    namespace: Annotated[str | None, "Its flow's namespace. By default, this flow's."] = None
    flow_id: Annotated[str | None, "Its flow's id. By default, this flow's."] = None

    async def run(self, context: RunContext) -> None:
        from engine.scheduling.state import TriggerShelves, trigger_key
        from engine.scheduling.timetable import pick_trigger

        name = self.namespace or context.flow.namespace, self.flow_id or context.flow.id
        is_own = name == (context.flow.namespace, context.flow.id)
        document = context.run.document if is_own else context.workspace.flows.find(*name)
        spec = pick_trigger(document, document.flow.triggers, self.trigger, "trigger")
        reason = f"switched off by execution {context.execution.id}"
        TriggerShelves(context.workspace.store).switch(trigger_key(document, spec.id), self.enabled, reason)
