"""Writes a date by a Java DateTimeFormatter pattern.

Babel's patterns look the same, but round fractions, have no nanoseconds, and differ on weeks and zones.
"""

from collections.abc import Callable
from datetime import UTC, datetime

from engine.errors import FlowdeckError
from engine.expressions.java import locales
from engine.expressions.java.date_patterns import NAMED_FORMATS, Field, is_text, read_pattern
from engine.expressions.java.moments import Moment, offset_text

_MODIFIED_JULIAN_ZERO = datetime(1858, 11, 17).toordinal()

_NUMBERS: dict[str, Callable[[datetime, str], int]] = {
    **dict.fromkeys("yu", lambda time, _: time.year),
    **dict.fromkeys("ML", lambda time, _: time.month),
    **dict.fromkeys("Qq", lambda time, _: (time.month + 2) // 3),
    **dict.fromkeys("ec", locales.day_of_week),
    "d": lambda time, _: time.day,
    "D": lambda time, _: time.timetuple().tm_yday,
    "g": lambda time, _: time.toordinal() - _MODIFIED_JULIAN_ZERO,
    "Y": lambda time, locale: locales.week_of_year(time.date(), locale)[0],
    "w": lambda time, locale: locales.week_of_year(time.date(), locale)[1],
    "W": lambda time, locale: locales.week_of_month(time.date(), locale),
    "F": lambda time, _: (time.day + 6) // 7,
    "J": lambda time, _: time.isocalendar().year,
    "j": lambda time, _: time.isocalendar().week,
    "o": lambda time, _: time.isoweekday(),
    "H": lambda time, _: time.hour,
    "k": lambda time, _: time.hour or 24,
    "K": lambda time, _: time.hour % 12,
    "h": lambda time, _: time.hour % 12 or 12,
    "m": lambda time, _: time.minute,
    "s": lambda time, _: time.second,
}


def format_date(when: Moment | datetime, pattern: str, locale: str = locales.DEFAULT_LOCALE) -> str:
    """Write an aware time, in its own zone, by a pattern or one of Kestra's named formats. Raises FlowdeckError."""
    moment = when if isinstance(when, Moment) else Moment(when)
    if pattern == "iso_instant":
        moment = moment.in_zone(UTC)
    if pattern in NAMED_FORMATS:
        locale = locales.DEFAULT_LOCALE
    pieces = []
    for element in read_pattern(pattern, locale):
        if isinstance(element, str):
            pieces.append(element)
        elif element.letter not in "[]":
            text = _field(element, moment, locale)
            if 0 < element.pad < len(text):
                raise FlowdeckError(f'"{text}" is wider than the {element.pad} places that the date format pads it to')
            pieces.append(text.rjust(element.pad))
    return "".join(pieces)


def _field(field: Field, moment: Moment, locale: str) -> str:
    letter, width, _ = field
    time = moment.time
    if is_text(field):
        if letter in "MLQq":
            index = _NUMBERS[letter](time, locale) - 1
        else:
            index = 1 if letter == "G" else time.hour // 12 if letter == "a" else time.weekday()
        return locales.names(letter, width, locale)[index]
    if letter in _NUMBERS:
        number = _NUMBERS[letter](time, locale)
        return str(number % 100 if width == 2 and letter in "yuY" else number).zfill(width)
    if letter in "SfinNA":
        return _fraction(letter, width, moment)
    if letter == "B":
        return locales.day_period(time, width, locale)
    return _zone(letter, width, time, locale)


def _fraction(letter: str, width: int, moment: Moment) -> str:
    nanoseconds, time = moment.nano_of_second, moment.time
    digits = f"{nanoseconds:09}"
    if letter == "S":
        return digits[:width]
    if letter in "fi":
        needed = len(digits.rstrip("0"))
        return "." + digits[: needed if letter == "f" else needed + -needed % 3] if needed else ""
    if letter != "n":
        nanoseconds += ((time.hour * 60 + time.minute) * 60 + time.second) * 10**9
    return str(nanoseconds // 10**6 if letter == "A" else nanoseconds).zfill(width)


def _zone(letter: str, width: int, time: datetime, locale: str) -> str:
    offset, zone = time.utcoffset(), str(time.tzinfo)
    full, compact = offset_text(offset), offset_text(offset, "")
    if letter == "Z":
        letter, width = {4: ("O", 4), 5: ("X", 5)}.get(width, ("x", 2))
    match letter:
        case "X" if not offset:
            return "Z"
        case "X" | "x":
            return (compact[:3] if compact[3:5] == "00" else compact[:5], compact[:5], full[:6], compact, full)[
                width - 1
            ]
        case "O" | "R" if not offset:
            return "GMT"
        case "O":
            return "GMT" + (full if width == 4 else full[0] + full[1:].removeprefix("0").removesuffix(":00"))
        case "R":
            return compact[:5]
        case "V":
            return zone
        case "r":
            return "" if zone[0] in "+-" or zone == "Z" else f"[{zone}]"
        case _ if width == 4:
            return locales.long_zone_name(time, locale, generic=letter == "v")
        case _:
            name = time.tzname() or zone
            return name if name == zone or name[0] not in "+-" else f"GMT{full}"
