"""Running a flow by hand as one of its triggers would: on a date, or with a made-up event."""

from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.launch import Launch
from engine.model.document import Document
from engine.model.models import model_shape
from engine.model.specs import Spec, TriggerSpec
from engine.model.times import format_temporal
from engine.plugins.common.zones import zone_of
from engine.plugins.core.trigger.webhook import Webhook
from engine.scheduling.conditions import Occasion
from engine.scheduling.launches import launch_for, trigger_context
from engine.scheduling.timetable import Timetable, pick_trigger, read_date, schedules_of

_BLANKS: dict[str, Any] = {"a map": {}, "a list": [], "a whole number": 0, "a number": 0, "true or false": False}


def as_trigger(
    engine: Engine,
    document: Document,
    launch: Launch,
    trigger_id: str | None = None,
    date: datetime | str | None = None,
    event: Any = None,
) -> Launch:
    """The launch with the trigger's variables, inputs and labels added. Its own win, and no condition is tested.

    A schedule without a date takes its latest one. `event` is what the flow reads as `trigger`; for a Webhook, it
    may also be the body alone.
    """
    if document.errors:
        return launch  # which the engine refuses, with every reason
    text = format_temporal(date) if isinstance(date, datetime) else date
    schedules = schedules_of(document)
    if text and not trigger_id and not schedules:  # a flow that is still to get its schedule
        return structs.replace(launch, trigger={"date": format_temporal(read_date(text, zone_of(None)))})
    if text and not trigger_id:
        spec = pick_trigger(document, schedules, None, "schedule")
    else:
        spec = pick_trigger(document, document.flow.triggers, trigger_id, "trigger")
    variables = _variables(engine, document, spec, text, event)
    try:
        fired = launch_for(Occasion(trigger_context(engine, document, spec, variables)), spec, variables)
    except FlowdeckError as error:
        if event is not None or spec in schedules:
            raise
        hint = f"make up an event with --event; its keys are: {', '.join(sample_event(spec))}"
        raise FlowdeckError(f'the trigger "{spec.id}" has no event to read: {error.message}', hint=hint) from None
    known = {declared.id.partition(".")[0] for declared in document.flow.inputs}
    inputs = {name: value for name, value in fired.inputs.items() if name.partition(".")[0] in known}
    return structs.replace(
        launch,
        trigger_id=spec.id,
        trigger=variables,
        inputs=inputs | launch.inputs,
        labels={key: value for key, value in fired.labels.items() if key != "system.from"} | launch.labels,
        secrets=[*launch.secrets, *fired.secrets],
    )


def sample_event(spec: Spec) -> dict[str, Any]:
    """A trigger's variables, or a task's outputs, with blank values, for a person to fill in."""
    if spec.kind is Webhook:
        return {"body": {}, "headers": {}, "parameters": {}}
    output = getattr(spec.kind, "Output", None)
    fields = model_shape(output).fields if output else {}
    return {key: _BLANKS.get(field.shape.name, "") for key, field in fields.items()}


def _variables(engine: Engine, document: Document, spec: TriggerSpec, date: str | None, event: Any) -> dict[str, Any]:
    if spec.kind is Webhook:
        blank = sample_event(spec) | {"body": None}
        is_whole = isinstance(event, dict) and event and event.keys() <= blank.keys()
        event = blank | (event if is_whole else {"body": event})
    if not isinstance(event, dict | None):
        raise FlowdeckError("the event must be a JSON object", hint=f"its keys are: {', '.join(sample_event(spec))}")
    if spec not in schedules_of(document):
        return ({"date": format_temporal(read_date(date, zone_of(None)))} if date else {}) | (event or {})
    timetable, now = Timetable(engine.workspace, document, spec), datetime.now(UTC)
    chosen = read_date(date, timetable.zone) if date else timetable.latest(now) or read_date("now", timetable.zone)
    return timetable.variables(chosen) | (event or {})
