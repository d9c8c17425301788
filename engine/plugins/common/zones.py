"""The `timeZoneId` property, which the SQL and conversion tasks share."""

from datetime import tzinfo
from typing import Annotated

from engine.model.base import Checked


def zone_of(zone_id: str | None) -> tzinfo:
    from engine.expressions.java.moments import default_zone, find_zone

    return find_zone(zone_id) if zone_id else default_zone()


TimeZoneId = Annotated[
    str | None, "The zone of times, such as Europe/Paris. By default, the machine's.", Checked(zone_of)
]
