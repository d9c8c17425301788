"""Reads a date by a Java DateTimeFormatter pattern."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions.java import locales
from engine.expressions.java.date_patterns import Element, Field, is_text, read_pattern
from engine.expressions.java.moments import Moment, find_zone
from engine.expressions.values import describe

_NUMERIC = "yuYgMLQqecdDwWFJjoHkKhmsSnNA"
_SAME_FIELD = {"u": "y", "L": "M", "q": "Q"}
_OFFSETS = {1: r"\d\d(?:\d\d)?", 2: r"\d{4}", 3: r"\d\d:\d\d", 4: r"\d{4}(?:\d\d)?", 5: r"\d\d:\d\d(?::\d\d)?"}
_ZONE_ID = r"(?:UTC|GMT|UT)?[-+]\d\d:?\d\d|[A-Za-z_]+(?:/[\w+-]+)*"
# Java takes an abbreviation for a region that uses it, so "EST" in July is four hours behind.
_ABBREVIATIONS = {
    abbreviation: region
    for region, abbreviations in {
        "America/New_York": "EST EDT",
        "America/Chicago": "CST CDT",
        "America/Denver": "MST MDT",
        "America/Los_Angeles": "PST PDT",
        "America/Anchorage": "AKST AKDT",
        "Pacific/Honolulu": "HST",
        "Europe/London": "BST",
        "Europe/Lisbon": "WET WEST",
        "Europe/Paris": "CET CEST",
        "Europe/Bucharest": "EET EEST",
        "Europe/Moscow": "MSK",
        "Asia/Tokyo": "JST",
        "Asia/Seoul": "KST",
        "Asia/Hong_Kong": "HKT",
        "Asia/Singapore": "SGT",
        "Australia/Perth": "AWST",
        "Australia/Sydney": "AEST AEDT",
        "Pacific/Auckland": "NZST NZDT",
    }.items()
    for abbreviation in abbreviations.split()
}


def parse_date(text: str, pattern: str, zone: tzinfo) -> Moment:
    """The moment that English text names, in `zone` unless it has its own. Raises FlowdeckError."""
    try:
        return _resolve(_read(text, read_pattern(pattern)), zone)
    except (ValueError, OverflowError) as error:
        hint = "the year is yyyy, and the day dd: Y counts weeks" if "Y" in pattern else None
        raise FlowdeckError(f'{describe(text)} is not a date in the format "{pattern}": {error}', hint=hint) from None


def _read(text: str, elements: Sequence[Element]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    offset = 0
    # For each open optional part, what to go back to if it does not fit.
    saved: list[tuple[int, dict[str, Any]]] = []
    failed_at = 0
    for index, element in enumerate(elements):
        if element == Field("[", 1):
            saved.append((offset, dict(fields)))
        elif element == Field("]", 1):
            if failed_at == len(saved):
                (offset, fields), failed_at = saved[-1], 0
            saved.pop()
        elif failed_at:
            continue
        elif match := re.compile(_syntax(element, elements[index + 1 :]), re.ASCII).match(text, offset):
            offset = match.end()
            if isinstance(element, Field) and match[0]:
                key, value = _value(element, match[0].lstrip())
                if fields.setdefault(key, value) != value:
                    raise ValueError(f'it gives two values for "{element.letter}"')
        elif saved:
            failed_at = len(saved)
        else:
            wanted = element if isinstance(element, str) else element.letter * element.width
            raise ValueError(f'"{wanted}" does not fit at character {offset + 1}')
    if offset < len(text):
        raise ValueError(f"there is more after character {offset}")
    return fields


def _fixed_width(element: Element) -> int:
    if isinstance(element, str) or element.letter not in _NUMERIC or is_text(element):
        return 0
    return element.width if element.width > 1 or element.letter == "S" else 0


def _syntax(element: Element, following: Sequence[Element]) -> str:
    if isinstance(element, str):
        return re.escape(element)
    letter, width, pad = element
    if is_text(element):
        syntax = f"(?i:{'|'.join(locales.names(letter, width, locales.DEFAULT_LOCALE))})"
    elif letter in _NUMERIC:
        # A number of any width leaves enough digits for the numbers of fixed width that follow it directly.
        reserved = 0
        for later in following:
            if not _fixed_width(later):
                break
            reserved += _fixed_width(later)
        grows = not _fixed_width(element) or letter in "DgnNA" or (letter in "yu" and width == 3)
        syntax = rf"\d{{{width},19}}(?=\d{{{reserved}}})" if grows else rf"\d{{{width}}}"
    elif letter in "fi":
        syntax = r"(?:\.\d{1,9})?"
    elif letter == "r":
        syntax = r"(?:\[[^]]+\])?"
    elif letter == "O" or (letter, width) == ("Z", 4):
        syntax = r"GMT(?:[-+]\d\d?(?::\d\d){0,2})?"
    elif letter in "XxZR":
        digits = _OFFSETS[width if letter in "Xx" or width == 5 else 2]
        syntax = f"[-+]{digits}" + ("|GMT" if letter == "R" else "|Z" if letter == "X" or width == 5 else "")
    elif letter in "Vzv":
        syntax = _ZONE_ID
    else:
        raise ValueError(f'"{letter}" can be written but not read')
    return f" *(?:{syntax})" if pad else syntax


def _value(field: Field, text: str) -> tuple[str, Any]:
    letter = _SAME_FIELD.get(field.letter, field.letter)
    if is_text(field):
        names = [name.lower() for name in locales.names(letter, field.width, locales.DEFAULT_LOCALE)]
        return "E" if letter in "ec" else letter, names.index(text.lower()) + 1
    if letter in "Sfi":
        return "n", int(text.lstrip(".").ljust(9, "0"))
    if letter in _NUMERIC:
        return letter, int(text) + (2000 if letter in "yY" and field.width == 2 else 0)
    if letter in "Vzvr":
        return "region", find_zone(_ABBREVIATIONS.get(text, text.strip("[]")))
    return "offset", find_zone(text.removeprefix("GMT") or "Z")


def _resolve(fields: dict[str, Any], zone: tzinfo) -> Moment:
    day = _day(fields)
    if fields.get("E", day.isoweekday()) != day.isoweekday():
        raise ValueError(f"that day is a {locales.DAYS[day.weekday()]}")
    seconds, nanoseconds = divmod(_nano_of_day(fields), 10**9)
    local = datetime.combine(day, time()) + timedelta(seconds=seconds, microseconds=nanoseconds // 1000)
    moment = Moment.from_local(local, fields.get("offset") or fields.get("region") or zone, nanoseconds % 1000)
    return moment.in_zone(fields["region"]) if "region" in fields else moment


def _day(fields: dict[str, Any]) -> date:
    if fields.keys() >= {"y", "M", "d"}:
        return date(fields["y"], fields["M"], fields["d"])
    if fields.keys() >= {"y", "D"}:
        day = date(fields["y"], 1, 1) + timedelta(days=fields["D"] - 1)
        if day.year != fields["y"]:
            raise ValueError(f"that year has no day {fields['D']}")
        return day
    if fields.keys() >= {"J", "j", "o"}:
        return date.fromisocalendar(fields["J"], fields["j"], fields["o"])
    if fields.keys() >= {"Y", "w"} and fields.keys() & {"e", "c", "E"}:
        new_year = date(fields["Y"], 1, 1)
        weekday = fields.get("e") or fields.get("c") or fields.get("E", 0) % 7 + 1
        days = weekday - locales.day_of_week(new_year, locales.DEFAULT_LOCALE)
        return new_year + timedelta(weeks=fields["w"] - 1, days=days)
    if "g" in fields:
        return date(1858, 11, 17) + timedelta(days=fields["g"])
    raise ValueError("a year, a month and a day are needed")


def _nano_of_day(fields: dict[str, Any]) -> int:
    tops = {"H": 24, "k": 24, "h": 12, "K": 11, "m": 59, "s": 59, "n": 10**9 - 1}
    for letter, top in tops.items():
        if fields.get(letter, 0) > top:
            raise ValueError(f'{fields[letter]} is too much for "{letter}"')
    if "N" in fields or "A" in fields:
        return int(fields.get("N") or fields.get("A", 0) * 10**6)
    if "H" in fields or "k" in fields:
        hour = fields["H"] if "H" in fields else fields["k"] % 24
    else:
        hour = fields.get("h", fields.get("K", 0))
        hour = hour % 12 + 12 * (fields["a"] - 1) if "a" in fields else hour
    total: int = ((hour * 60 + fields.get("m", 0)) * 60 + fields.get("s", 0)) * 10**9 + fields.get("n", 0)
    if total > 24 * 3600 * 10**9:
        raise ValueError("a day ends at 24:00")
    return total
