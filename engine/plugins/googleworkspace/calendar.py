"""Events in Google Calendar."""

from typing import Annotated, Any

from engine.execution.context import RunContext
from engine.model.base import SAVED_WITHOUT, Model
from engine.model.data import to_data
from engine.plugins.common.payloads import given, own_description
from engine.plugins.common.web_api import segment
from engine.plugins.googleworkspace.login import WorkspaceTask


class CalendarTime(Model):
    """When an event starts or ends."""

    date_time: Annotated[str, "The time, such as 2024-03-15T09:00:00+01:00.", SAVED_WITHOUT]
    time_zone: Annotated[str | None, "Its zone, such as Europe/Paris."] = None


class Attendee(Model):
    """A person."""

    email: Annotated[str | None, "The email address."] = None
    display_name: Annotated[str | None, "The name."] = None


class InsertEvent(WorkspaceTask, tag="io.kestra.plugin.googleworkspace.calendar.InsertEvent"):
    """Add an event. Its text is the task's own `description`."""

    service, site, own_scope = "GOOGLE_CALENDAR", "https://www.googleapis.com", "calendar"

    calendar_id: Annotated[str, "The calendar."]
    summary: Annotated[str, "The event's title."]
    start_time: Annotated[CalendarTime, "When it starts."]
    end_time: Annotated[CalendarTime, "When it ends."]
    location: Annotated[str | None, "Where it is."] = None
    creator: Annotated[Attendee | None, "Who made it."] = None
    attendees: Annotated[list[Attendee], "Who is invited."] = []

    class Output(Model):
        event: Annotated[dict[str, Any], "Its id, status, summary, description and location."]

    async def run(self, context: RunContext) -> Output:
        event = {
            "summary": self.summary,
            "description": own_description(context),
            "location": self.location,
            "start": to_data(self.start_time),
            "end": to_data(self.end_time),
            "creator": to_data(self.creator),
            "attendees": to_data(self.attendees),
        }
        api = await self.api(context)
        with await api.post(f"/calendar/v3/calendars/{segment(self.calendar_id)}/events", event) as made:
            names = ("status", "summary", "description", "location")
            return self.Output(event=given({name: made.get(name) for name in names}, id=made["id"]))
