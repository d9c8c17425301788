"""The triggers that fire on dates."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Literal

from engine.model.base import NOT_NEGATIVE, VERBATIM, Checked, Later, Model
from engine.model.nodes import Mapping, Scalar
from engine.plugins.common.zones import zone_of
from engine.plugins.core.trigger.base import TriggerWithInputs, refuse_multiple_conditions
from engine.scheduling.cron import ever_fires, read_fields

if TYPE_CHECKING:
    from engine.model.flow import Flow
    from engine.model.reader import Reader
    from engine.model.specs import Spec

_ZONE = "The time zone, such as Europe/Paris. By default, the machine's."


class DatedTrigger(TriggerWithInputs):
    recover_missed_schedules: Annotated[
        Literal["ALL", "LAST", "NONE"], "Which of the dates that were missed still run.", VERBATIM
    ] = "ALL"

    class Output(Model):
        date: Annotated[datetime, "The scheduled instant, however late the execution starts."]
        next: Annotated[datetime | None, "The date after it that the conditions allow."] = None
        previous: Annotated[datetime | None, "The date before it that the conditions allow."] = None

    @classmethod
    def check(cls, spec: "Spec", flow: "Flow", reader: "Reader") -> None:
        refuse_multiple_conditions(spec, reader)
        given = spec.node.entries.get("inputs")
        if isinstance(given, Scalar) and not given.is_null:
            return
        names = given.entries if isinstance(given, Mapping) else {}
        for declared in flow.inputs:
            has_value = declared.defaults or getattr(declared, "auto_select_first", False) or declared.type == "FORM"
            is_given = declared.id in names or declared.id.partition(".")[0] in names
            if declared.required and not (has_value or is_given or declared.depends_on):
                message = f'the schedule "{spec.id}" gives no value for the required input "{declared.id}"'
                hint = 'add it to the "inputs" of the trigger, or give the input "defaults"'
                if reader.compat == "2.0":
                    reader.report("error", "missing-input", message, spec.anchor, hint)
                elif not (spec.options.disabled or flow.disabled):
                    reader.report("warning", "missing-input", f"{message}, so its executions fail", spec.anchor, hint)


class Schedule(DatedTrigger, tag="io.kestra.plugin.core.trigger.Schedule"):
    """Start the flow at the times that a cron line names."""

    obsolete = {"backfill": "start a backfill with: flowdeck backfill"}

    cron: Annotated[
        str,
        "Minute, hour, day of the month, month and day of the week, or a nickname such as @daily.",
        VERBATIM,
        Checked(read_fields),
    ]
    with_seconds: Annotated[bool, "The cron line starts with a field for seconds.", VERBATIM] = False
    timezone: Annotated[str | None, _ZONE, VERBATIM, Checked(zone_of)] = None
    late_maximum_delay: Annotated[timedelta | None, "Skip a date once it is this late.", VERBATIM, NOT_NEGATIVE] = None

    def __post_init__(self) -> None:
        fields = len(self.cron.split())
        if fields == 6 and not self.with_seconds:
            raise ValueError('a cron line of 6 fields needs "withSeconds: true"')
        if fields == 5 and self.with_seconds:
            raise ValueError('with "withSeconds", the cron line needs 6 fields, the seconds first')

    @classmethod
    def check(cls, spec: "Spec", flow: "Flow", reader: "Reader") -> None:
        super().check(spec, flow, reader)
        if not ever_fires(spec.constant("cron")):
            message = "no month of this cron line has that day, so it never fires"
            reader.report("warning", "never-fires", message, spec.node.entries["cron"], 'to stop it, use "disabled"')


class ScheduleOnDates(DatedTrigger, tag="io.kestra.plugin.core.trigger.ScheduleOnDates"):
    """Start the flow at each of a list of instants."""

    dates: Annotated[Later[list[datetime]], "The instants, each with an offset."]
    timezone: Annotated[Later[str] | None, _ZONE, Checked(zone_of)] = None
