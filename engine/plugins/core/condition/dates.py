"""Conditions on a date: by default the trigger's own."""

from datetime import datetime, time
from typing import TYPE_CHECKING, Annotated, Literal, cast

from engine.errors import FlowdeckError
from engine.model.base import Checked
from engine.model.times import format_temporal, parse_instant
from engine.scheduling.conditions import Occasion, Test

if TYPE_CHECKING:
    from engine.expressions.catalogue import Printed

Weekday = Literal["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]


class DateTest(Test):
    date: Annotated[str | None, "The date to test. By default `trigger.date`, or the present without one."] = None

    def text(self, occasion: Occasion) -> "Printed":
        return cast("Printed", self.date or format_temporal(occasion.date))

    def instant(self, occasion: Occasion) -> datetime:
        try:
            return parse_instant(self.text(occasion))
        except ValueError:
            hint = "write it like 2026-01-31T09:00:00Z"
            raise FlowdeckError(f'"{self.date}" is not a date and time with an offset', hint=hint) from None


class DateTimeBetween(DateTest, tag="io.kestra.plugin.core.condition.DateTimeBetween"):
    """Holds strictly between two instants."""

    after: Annotated[datetime | None, "The date must be later than this."] = None
    before: Annotated[datetime | None, "The date must be earlier than this."] = None

    def __post_init__(self) -> None:
        _need_a_bound(self.after, self.before)

    def holds(self, occasion: Occasion) -> bool:
        instant = self.instant(occasion)
        return (self.after is None or instant > self.after) and (self.before is None or instant < self.before)


def _need_an_offset(value: time) -> None:
    if value.tzinfo is None:
        raise FlowdeckError("the time needs an offset", hint=f"write it like {value}Z or {value}+02:00")


class TimeBetween(DateTest, tag="io.kestra.plugin.core.condition.TimeBetween"):
    """Holds strictly between two times of day. The span may cross midnight."""

    after: Annotated[
        time | None, "The time must be later than this, such as 08:00:00+02:00.", Checked(_need_an_offset)
    ] = None
    before: Annotated[time | None, "The time must be earlier than this.", Checked(_need_an_offset)] = None

    def __post_init__(self) -> None:
        _need_a_bound(self.after, self.before)

    def holds(self, occasion: Occasion) -> bool:
        instant = self.instant(occasion)
        is_after = self.after is None or instant.astimezone(self.after.tzinfo).timetz() > self.after
        is_before = self.before is None or instant.astimezone(self.before.tzinfo).timetz() < self.before
        if self.after and self.before and self.after >= self.before:
            return is_after or is_before
        return is_after and is_before


def _need_a_bound(after: object, before: object) -> None:
    if after is None and before is None:
        raise ValueError('it needs "after", "before" or both')


class DayWeek(DateTest, tag="io.kestra.plugin.core.condition.DayWeek"):
    """Holds on one day of the week."""

    day_of_week: Annotated[Weekday, "The day."]

    def holds(self, occasion: Occasion) -> bool:
        from engine.expressions.builtins.dates import day_of_week

        return bool(day_of_week(self.text(occasion)) == self.day_of_week)


class DayWeekInMonth(DateTest, tag="io.kestra.plugin.core.condition.DayWeekInMonth"):
    """Holds on one weekday of each month, such as the first Monday."""

    day_of_week: Annotated[Weekday, "The day."]
    day_in_month: Annotated[Literal["FIRST", "SECOND", "THIRD", "FOURTH", "LAST"], "Which of them in the month."]

    def holds(self, occasion: Occasion) -> bool:
        from engine.expressions.builtins.dates import is_day_week_in_month

        return is_day_week_in_month(self.text(occasion), self.day_of_week, self.day_in_month)


class Weekend(DateTest, tag="io.kestra.plugin.core.condition.Weekend"):
    """Holds on Saturdays and Sundays."""

    def holds(self, occasion: Occasion) -> bool:
        from engine.expressions.builtins.dates import is_weekend

        return is_weekend(self.text(occasion))


class PublicHoliday(DateTest, tag="io.kestra.plugin.core.condition.PublicHoliday"):
    """Holds on a country's public holidays."""

    country: Annotated[str | None, "An ISO 3166 code, such as FR. By default, the country of the locale."] = None
    sub_division: Annotated[str | None, "The ISO 3166-2 code of a state or region."] = None

    def holds(self, occasion: Occasion) -> bool:
        from engine.expressions.builtins.dates import is_public_holiday

        locale = occasion.context.workspace.environment.get("LANG", "")
        country = self.country or locale.partition("_")[2][:2]
        if not country:
            raise FlowdeckError("PublicHoliday cannot tell the country from the locale", hint='set its "country"')
        return is_public_holiday(self.text(occasion), country, self.sub_division)
