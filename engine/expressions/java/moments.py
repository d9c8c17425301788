"""Points in time with Java's nanoseconds, zones and arithmetic."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Self

from msgspec import Struct

from engine.errors import FlowdeckError, did_you_mean
from engine.expressions.values import describe

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_OFFSET = r"(UTC|GMT|UT|)(?:([-+])([0-9]{1,2})(?::?([0-5][0-9])(?::?([0-5][0-9]))?)?)?"
_ISO = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)"
    r"(?:T(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{0,9}))?)?(?:(Z|[-+]\d\d(?::\d\d){0,2})(?:\[([^]]+)\])?)?)?",
    re.ASCII | re.IGNORECASE,
)
_NANOSECONDS = {
    "NANOS": 1,
    "MICROS": 10**3,
    "MILLIS": 10**6,
    "SECONDS": 10**9,
    "MINUTES": 60 * 10**9,
    "HOURS": 3600 * 10**9,
    "HALF_DAYS": 12 * 3600 * 10**9,
}
_DAYS = {"DAYS": 1, "WEEKS": 7}
_MONTHS = {"MONTHS": 1, "YEARS": 12, "DECADES": 120, "CENTURIES": 1200, "MILLENNIA": 12_000}
UNITS = (*_NANOSECONDS, *_DAYS, *_MONTHS)


class Moment(Struct, frozen=True):
    """Java's ZonedDateTime. `nanosecond` is what a datetime has no room for, from 0 to 999."""

    time: datetime
    nanosecond: int = 0

    @classmethod
    def from_epoch(cls, nanoseconds: int, zone: tzinfo) -> Self:
        microseconds, rest = divmod(nanoseconds, 1000)
        return cls((_EPOCH + timedelta(microseconds=microseconds)).astimezone(zone), rest)

    @classmethod
    def from_local(cls, time: datetime, zone: tzinfo, nanosecond: int = 0) -> Self:
        """A time that the clocks skip moves on by the length of the gap; one that they repeat is the earlier."""
        return cls(time.replace(tzinfo=zone).astimezone(UTC).astimezone(zone), nanosecond)

    @property
    def epoch_nanoseconds(self) -> int:
        return (self.time - _EPOCH) // _MICROSECOND * 1000 + self.nanosecond

    @property
    def nano_of_second(self) -> int:
        return self.time.microsecond * 1000 + self.nanosecond

    def in_zone(self, zone: tzinfo) -> "Moment":
        return Moment(self.time.astimezone(zone), self.nanosecond)

    def plus(self, amount: int, unit: str) -> "Moment":
        """Days and longer units move the calendar and keep the time of day; shorter ones count real time."""
        time = self.time
        assert time.tzinfo
        if unit in _NANOSECONDS:
            return Moment.from_epoch(self.epoch_nanoseconds + amount * _NANOSECONDS[unit], time.tzinfo)
        if unit in _DAYS:
            moved = time + timedelta(days=amount * _DAYS[unit])
        elif unit in _MONTHS:
            year, month = divmod(time.year * 12 + time.month - 1 + amount * _MONTHS[unit], 12)
            moved = time.replace(year, month + 1, min(time.day, days_in_month(year, month + 1)))
        else:
            raise FlowdeckError(f'there is no unit "{unit}"', hint=did_you_mean(unit, UNITS) or ", ".join(UNITS))
        # Where the clocks repeat an hour, Java keeps the offset that it came with.
        later = moved.replace(fold=1)
        keeps_offset = later.utcoffset() == time.utcoffset() and _offset(later) < _offset(moved.replace(fold=0))
        return Moment.from_local(moved.replace(fold=keeps_offset), time.tzinfo, self.nanosecond)


def _offset(time: datetime) -> timedelta:
    return time.utcoffset() or timedelta()


def days_in_month(year: int, month: int) -> int:
    return 31 if month == 12 else (datetime(year, month + 1, 1) - timedelta(days=1)).day


def offset_text(offset: timedelta | None, separator: str = ":") -> str:
    """`+05:30`, with seconds if there are any."""
    total = int(offset.total_seconds()) if offset else 0
    minutes, seconds = divmod(abs(total), 60)
    parts = [*divmod(minutes, 60), seconds][: 3 if seconds else 2]
    return ("-" if total < 0 else "+") + separator.join(f"{part:02}" for part in parts)


@lru_cache(maxsize=256)
def find_zone(name: str) -> tzinfo:
    """The zone for a Java zone id: `Europe/Paris`, `Z`, `+05:30`, `UTC-3`. Its `str` is that id."""
    if name == "Z":
        return timezone(timedelta(), "Z")
    if name and (match := re.fullmatch(_OFFSET, name)):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[2:])
        offset = timedelta(hours=hours, minutes=minutes, seconds=seconds) * (-1 if match[2] == "-" else 1)
        if abs(offset) <= timedelta(hours=18):
            return timezone(offset, match[1] + offset_text(offset) if offset else match[1] or "Z")
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, zoneinfo.available_timezones()) or "write it like Europe/Paris, UTC or +05:30"
        raise FlowdeckError(f"{describe(name)} is not a time zone", hint=hint) from None


def default_zone() -> tzinfo:
    """The machine's zone, as in Kestra; the variable TZ chooses another."""
    return _machine_zone(os.environ.get("TZ"))


@lru_cache(maxsize=4)
def _machine_zone(variable: str | None) -> tzinfo:
    from pathlib import Path

    name = "/etc/localtime" if variable is None else variable.lstrip(":")
    with suppress(OSError):
        name = str(Path(name).readlink())
    name = re.sub(r".*zoneinfo[^/]*/", "", name)
    if name in ("", "UTC", "Etc/UTC"):
        return find_zone("UTC")
    from zoneinfo import ZoneInfo

    with suppress(KeyError, ValueError, OSError):
        if not name.startswith("/"):
            return ZoneInfo(name)
        with Path(name).open("rb") as file:
            return ZoneInfo.from_file(file, key="localtime")
    # A rule such as "CET-1CEST", which only the C library reads.
    offset = datetime.now().astimezone().utcoffset()
    return find_zone(offset_text(offset) if offset else "UTC")


def parse_iso(text: str, zone: tzinfo) -> Moment | None:
    """An ISO date, or date and time, in its own zone or else in `zone`. None if the text has another form."""
    match = _ISO.fullmatch(text)
    if not match:
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in match.groups()[:6])
    fraction, offset, region = match.groups()[6:]
    microsecond, nanosecond = divmod(int((fraction or "").ljust(9, "0")), 1000)
    try:
        time = datetime(year, month, day, hour, minute, second, microsecond)
    except ValueError as error:
        raise FlowdeckError(f"{describe(text)} is not a date: {error}") from None
    if not offset:
        return Moment.from_local(time, zone, nanosecond)
    moment = Moment(time.replace(tzinfo=find_zone(offset.upper())), nanosecond)
    return moment.in_zone(find_zone(region)) if region else moment
