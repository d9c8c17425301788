"""What the store keeps of each trigger, and what kind of trigger it is."""

import time
from typing import Any, Literal

from msgspec import Struct

from engine.execution.launch import missing_extras
from engine.model.document import Document
from engine.model.pending import BROKEN
from engine.model.plugin import PollingTrigger, RealtimeTrigger
from engine.model.specs import TriggerSpec
from engine.plugins.core.trigger.flow import Flow
from engine.plugins.core.trigger.schedule import DatedTrigger
from engine.plugins.core.trigger.webhook import Webhook
from engine.store import Store

Kind = Literal["schedule", "webhook", "flow", "polling", "realtime", "unsupported"]

_KINDS: dict[type, Kind] = {
    DatedTrigger: "schedule",
    Webhook: "webhook",
    Flow: "flow",
    PollingTrigger: "polling",
    RealtimeTrigger: "realtime",
}


class TriggerState(Struct, omit_defaults=True):
    """Written by the server, in the same commit as the execution that it names."""

    since: float | None = None  # what happened up to here is dealt with; None while the trigger is off
    timing: str = ""  # the dates that `since` was counted in
    polled: float | None = None
    execution_id: str | None = None
    error: str | None = None


class Switch(Struct, frozen=True):
    """Written by anyone, and so kept apart from the state."""

    is_on: bool = True
    changed: float = 0
    reason: str | None = None


class TriggerShelves:
    """Each is keyed by `trigger_key`."""

    def __init__(self, store: Store) -> None:
        self.states = store.shelf("triggers", TriggerState)
        self.switches = store.shelf("trigger switches", Switch)
        self.memories = store.shelf("trigger memories", dict[str, Any])

    def switch(self, key: str, is_on: bool, reason: str | None = None) -> None:
        """The dates that pass while a trigger is off are never run."""
        if (self.switches.get(key) or Switch()).is_on != is_on:
            self.switches.put(key, Switch(is_on, time.time(), None if is_on else reason))


def trigger_key(document: Document, trigger_id: str) -> str:
    return f"{document.flow.namespace}/{document.flow.id}/{trigger_id}"


def kind_of(spec: TriggerSpec) -> Kind:
    return next((kind for base, kind in _KINDS.items() if spec.kind and issubclass(spec.kind, base)), "unsupported")


def why_off(document: Document, spec: TriggerSpec, switch: Switch) -> str | None:
    if document.flow.disabled or spec.options.disabled:
        return f"the {'flow' if document.flow.disabled else 'trigger'} is disabled in its file"
    return None if switch.is_on else switch.reason or "switched off"


def why_unusable(spec: TriggerSpec) -> str | None:
    """What the trigger needs and flowdeck lacks."""
    for problem in spec.gaps or missing_extras(spec):
        return f"{problem.message}; {problem.hint}" if problem.hint else problem.message
    return "the trigger is not valid" if spec.properties is BROKEN or kind_of(spec) == "unsupported" else None
