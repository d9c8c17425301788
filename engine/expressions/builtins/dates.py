"""Dates and times."""

import re
from datetime import UTC, tzinfo
from datetime import date as Date
from typing import Any

from engine.errors import FlowdeckError, did_you_mean
from engine.expressions.catalogue import Printed, register
from engine.expressions.frame import Frame
from engine.expressions.java.locales import DAYS, DEFAULT_LOCALE
from engine.expressions.java.moments import Moment, days_in_month, default_zone, find_zone, parse_iso
from engine.expressions.values import describe, java_text

_DAY_NAMES = tuple(day.upper() for day in DAYS)
_POSITIONS = ("FIRST", "SECOND", "THIRD", "FOURTH", "LAST")
_NANOSECONDS_BY_DIGITS = {13: 10**6, 19: 1}


def _zone(name: str | None) -> tzinfo:
    return default_zone() if name is None else find_zone(name)


def _moment(value: Any, zone: tzinfo, existing_format: str | None) -> Moment:
    if type(value) is int:
        return Moment.from_epoch(value * _NANOSECONDS_BY_DIGITS.get(len(str(value)), 10**9), zone)
    text = java_text(value) if isinstance(value, Date) else value
    if not isinstance(text, str):
        raise FlowdeckError(f"{describe(value)} is not a date")
    if existing_format is not None:
        from engine.expressions.java.date_parse import parse_date

        try:
            return parse_date(text, existing_format, zone)
        except FlowdeckError:
            # Where Kestra holds a date as such, it ignores the format; here that date is ISO text.
            if "T" not in text or not (moment := parse_iso(text, zone)):
                raise
            return moment
    if moment := parse_iso(text, zone):
        return moment
    hint = "say how it is written, as in existingFormat='dd/MM/yyyy HH:mm'"
    if text.isdigit():
        hint = f"if it is a timestamp, put | number first; else {hint}"
    elif "{{" in text:
        hint = "it holds an expression: pass it to render() first"
    raise FlowdeckError(f"{describe(text)} is not an ISO date such as 2024-03-15 or 2024-03-15T14:05:09Z", hint=hint)


def _format(moment: Moment, pattern: str, zone: tzinfo, locale: str | None) -> str:
    from engine.expressions.java.date_format import format_date

    return format_date(moment.in_zone(zone), pattern, locale or DEFAULT_LOCALE)


@register("filter", "date")
def date_(
    value: Any,
    format_: str = "iso",
    time_zone: str | None = None,
    existing_format: str | None = None,
    locale: str | None = None,
) -> str:
    """Write a date by a Java pattern, such as yyyy-MM-dd, or in a named format, such as iso or sql."""
    zone = _zone(time_zone)
    return _format(_moment(value, zone, existing_format), format_, zone, locale)


@register("filter", "dateAdd")
def date_add(
    value: Any,
    amount: int | str,
    unit: str,
    format_: str = "iso",
    time_zone: str | None = None,
    existing_format: str | None = None,
    locale: str | None = None,
) -> str:
    """Move a date by an amount of MINUTES, HOURS, DAYS, WEEKS, MONTHS, YEARS or another of Java's units."""
    if isinstance(amount, str) and not re.fullmatch(r"[-+]?[0-9]{1,19}", amount):
        raise FlowdeckError(f"dateAdd needs a whole number as its amount, not {describe(amount)}")
    zone = _zone(time_zone)
    return _format(_moment(value, zone, existing_format).plus(int(amount), unit), format_, zone, locale)


def _register_timestamp(name: str, unit: str, nanoseconds: int, result: type[int | str]) -> None:
    def timestamp(value: Any, time_zone: str | None = None, existing_format: str | None = None) -> int | str:
        return result(_moment(value, _zone(time_zone), existing_format).epoch_nanoseconds // nanoseconds)

    timestamp.__doc__ = f"The {unit} since 1970, as {'a number' if result is int else 'text'}."
    register("filter", name)(timestamp)


_register_timestamp("timestamp", "seconds", 10**9, int)
_register_timestamp("timestampMilli", "milliseconds", 10**6, int)
_register_timestamp("timestampMicro", "microseconds", 10**3, str)
_register_timestamp("timestampNano", "nanoseconds", 1, str)


@register("function", "now", pure=False)
def now(
    format_: str = "iso",
    time_zone: str | None = None,
    existing_format: str | None = None,
    locale: str | None = None,
    *,
    frame: Frame,
) -> str:
    """The current time, written as the filter date would."""
    return _format(Moment(frame.host.now()), format_, _zone(time_zone), locale)


def _as_written(date: str) -> Date:
    return _moment(date, UTC, None).time.date()


def _choice(word: str, choices: tuple[str, ...]) -> int:
    if word.upper() not in choices:
        raise FlowdeckError(f'"{word}" is not one of {", ".join(choices)}', hint=did_you_mean(word, choices))
    return choices.index(word.upper())


@register("function", "dayOfWeek", only="2.0")
def day_of_week(date: Printed) -> str:
    """The date's weekday, such as MONDAY."""
    return _DAY_NAMES[_as_written(date).weekday()]


@register("function", "dayOfMonth", only="2.0")
def day_of_month(date: Printed) -> int:
    """The date's day, from 1 to 31."""
    return _as_written(date).day


@register("function", "monthOfYear", only="2.0")
def month_of_year(date: Printed) -> int:
    """The date's month, from 1 to 12."""
    return _as_written(date).month


@register("function", "hourOfDay", only="2.0")
def hour_of_day(date: Printed) -> int:
    """The hour as it is written, from 0 to 23."""
    hour = _moment(date, UTC, None).time.hour
    if ":" not in date:
        raise FlowdeckError(f"{describe(date)} has no time of day")
    return hour


@register("function", "isWeekend", only="2.0")
def is_weekend(date: Printed) -> bool:
    """Whether the date is a Saturday or Sunday."""
    return _as_written(date).weekday() >= 5


@register("function", "isDayWeekInMonth", only="2.0")
def is_day_week_in_month(date: Printed, day_of_week: str, position: str) -> bool:
    """Whether the date is the FIRST, SECOND, THIRD, FOURTH or LAST such weekday of its month."""
    day, weekday, place = _as_written(date), _choice(day_of_week, _DAY_NAMES), _choice(position, _POSITIONS)
    if _POSITIONS[place] == "LAST":
        return day.weekday() == weekday and day.day + 7 > days_in_month(day.year, day.month)
    return day.weekday() == weekday and (day.day - 1) // 7 == place


@register("function", "isLastWorkingDay", only="2.0")
def is_last_working_day(date: Printed, working_days: str | None = None) -> bool:
    """Whether no working day follows in the month; these are Monday to Friday, or names such as 'MONDAY,TUESDAY'."""
    day = _as_written(date)
    working = {_choice(name, _DAY_NAMES) for name in (working_days or "").replace(",", " ").split()} or set(range(5))
    later = range(1, days_in_month(day.year, day.month) - day.day + 1)
    return day.weekday() in working and all((day.weekday() + days) % 7 not in working for days in later)


@register("function", "isPublicHoliday", only="2.0")
def is_public_holiday(date: Printed, country_code: str, sub_division: str | None = None) -> bool:
    """Whether the date is a public holiday in a country, such as FR, or in a part of one."""
    from holidays import country_holidays

    country, part = country_code.upper(), (sub_division or "").strip().upper()
    try:
        calendar = country_holidays(country, subdiv=part.removeprefix(f"{country}-") or None)
    except NotImplementedError:
        place = f"{country}-{part}" if part else country
        raise FlowdeckError(f'there is no holiday calendar for "{place}"', hint="use ISO 3166 codes") from None
    return _as_written(date) in calendar
