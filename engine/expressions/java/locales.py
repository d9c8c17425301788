"""The names of months, days and zones, and how weeks are counted. Babel is loaded only for what en_US lacks here."""

from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions.values import describe

DEFAULT_LOCALE = "en_US"
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)


@lru_cache(maxsize=64)
def _data(locale: str) -> Any:
    from babel import Locale, UnknownLocaleError

    try:
        return Locale.parse(locale.replace("-", "_"))
    except (UnknownLocaleError, ValueError):
        raise FlowdeckError(f"{describe(locale)} is not a locale", hint="write it like fr or de_DE") from None


@lru_cache(maxsize=256)
def names(letter: str, count: int, locale: str) -> tuple[str, ...]:
    """The names that a pattern letter stands for, in order: January, Monday, the first quarter, AM and BC first."""
    if locale == DEFAULT_LOCALE and letter in "MLEeca":
        english = _MONTHS if letter in "ML" else ("AM", "PM") if letter == "a" else DAYS
        return tuple(name[: {4: None, 5: 1}.get(count, 3)] for name in english)
    data = _data(locale)
    width = {4: "wide", 5: "narrow"}.get(count, "abbreviated")
    context = "stand-alone" if letter in "Lqc" else "format"
    if letter == "a":
        return tuple(data.day_periods[context][width][half] for half in ("am", "pm"))
    if letter == "G":
        return tuple(data.eras[width][era] for era in (0, 1))
    table = (data.months if letter in "ML" else data.quarters if letter in "Qq" else data.days)[context][width]
    return tuple(table[number] for number in sorted(table))


def day_period(time: datetime, count: int, locale: str) -> str:
    """Such as "in the afternoon"."""
    from babel.dates import format_time

    return format_time(time.time().replace(second=0, microsecond=0), "B" * count, locale=_data(locale))


def long_zone_name(time: datetime, locale: str, generic: bool) -> str:
    from zoneinfo import ZoneInfo

    from babel.dates import get_timezone_name

    if str(time.tzinfo) in ("UTC", "GMT"):
        time, generic = time.astimezone(ZoneInfo(f"Etc/{time.tzinfo}")), False
    elif not isinstance(time.tzinfo, ZoneInfo):
        return str(time.tzinfo)
    return get_timezone_name(time.tzinfo if generic else time, locale=_data(locale))


def style_pattern(style: str, locale: str) -> str:
    """The pattern for a date and time in the style full, long, medium or short."""
    data = _data(locale)
    pattern: str = data.datetime_formats[style]
    return pattern.replace("{1}", data.date_formats[style].pattern).replace("{0}", data.time_formats[style].pattern)


def _week_rule(locale: str) -> tuple[int, int]:
    """The first day of the week, where Monday is 0, and the fewest days that a first week has."""
    # Java takes the rule from the country, and without one counts as in the United States.
    if locale == DEFAULT_LOCALE or not _data(locale).territory:
        return 6, 1
    return _data(locale).first_week_day, _data(locale).min_week_days


def day_of_week(day: date, locale: str) -> int:
    """From 1, for the day on which the locale starts its weeks."""
    return (day.weekday() - _week_rule(locale)[0]) % 7 + 1


def _deciding_day(day: date, locale: str) -> date:
    """The day of this week whose year the whole week is counted to: by ISO's rule, the Thursday."""
    return day + timedelta(days=8 - _week_rule(locale)[1] - day_of_week(day, locale))


def week_of_year(day: date, locale: str) -> tuple[int, int]:
    """The week-based year, and the week in it."""
    deciding = _deciding_day(day, locale)
    return deciding.year, (deciding.timetuple().tm_yday + 6) // 7


def week_of_month(day: date, locale: str) -> int:
    """From 1; 0 for days before the month's first week."""
    return (day.day + (_deciding_day(day, locale) - day).days + 6) // 7
