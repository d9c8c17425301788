"""Kestra's dialect of cron, and the instants that a line names in a time zone.

croniter steps through wall-clock times. It knows more syntax than Kestra accepts, so the dialect is checked here,
which also spares a flow that is merely loaded from importing it.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from math import prod

from msgspec import Struct

from engine.errors import FlowdeckError, did_you_mean

NICKNAMES = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


class Field(Struct, frozen=True):
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()

    def number(self, text: str) -> int:
        if text in self.words:
            return self.words.index(text) + self.low
        if not (text.isdigit() and self.low <= int(text) <= self.high):
            names = f", or {self.words[0]} to {self.words[-1]}" if self.words else ""
            raise FlowdeckError(f'"{text}" is not a valid {self.name}', hint=f"use {self.low} to {self.high}{names}")
        return int(text)


FIELDS = (
    Field("second", 0, 59),
    Field("minute", 0, 59),
    Field("hour", 0, 23),
    Field("day of the month", 1, 31),
    Field("month", 1, 12, ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")),
    Field("day of the week", 0, 7, ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")),
)
_MONTH_DAYS = (31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_TERM = r"(?:\*|(\w{1,9})(?:-(\w{1,9}))?)(?:/([0-9]{1,9}))?"
_QUARTZ = r"\?|[0-9]*L|L-[0-9]+|L?[0-9]*W|\w+#[0-9]"


class Term(Struct, frozen=True):
    """One item of a field's list: the values from `first` to `last`, `step` apart."""

    first: int
    last: int
    step: int = 1

    @property
    def values(self) -> range:
        return range(self.first, self.last + 1, self.step)


def read_fields(line: str) -> list[list[Term] | None]:
    """The six fields of a line, seconds first, with None for a lone `*`. Raises if Kestra would refuse the line."""
    line = line.strip()
    if line.startswith("@") and line.lower() not in NICKNAMES:
        hint = did_you_mean(line, NICKNAMES) or f"use one of {', '.join(NICKNAMES)}"
        raise FlowdeckError(f'"{line}" is not a cron nickname', hint=hint)
    if any(quote in line for quote in "“”‘’"):
        raise FlowdeckError("the cron line has curly quotes around it", hint='use straight ones: "0 9 * * *"')
    texts = NICKNAMES.get(line.lower(), line).upper().split()
    if len(texts) not in (5, 6):
        hint = 'write minute, hour, day of the month, month and day of the week, such as "0 9 * * MON"'
        raise FlowdeckError(f"a cron line has 5 fields, and this one has {len(texts)}", hint=hint)
    return [
        None if text == "*" else [_read_term(term, field) for term in text.split(",")]
        for text, field in zip(["0", *texts][-6:], FIELDS, strict=True)
    ]


def ever_fires(line: str) -> bool:
    """False for a line such as that of 30 February."""
    *_, days, months, weekdays = read_fields(line)
    if weekdays or not (days and months):
        return True
    return min(term.first for term in days) <= max(_MONTH_DAYS[month - 1] for term in months for month in term.values)


def _read_term(text: str, field: Field) -> Term:
    if re.fullmatch(_QUARTZ, text):
        hint = (
            'write "*"' if text == "?" else "fire every day, and pick the day with a condition such as DayWeekInMonth"
        )
        raise FlowdeckError(f'Kestra\'s cron has no "{text}"', hint=hint)
    match = re.fullmatch(_TERM, text, re.ASCII)
    if not match:
        raise FlowdeckError(f'"{text}" is not a valid {field.name}', hint="write it like *, 5, 1-5, */15 or 1,15")
    first = field.number(match[1]) if match[1] else field.low
    last = field.number(match[2]) if match[2] else first if match[1] and not match[3] else field.high
    if match[2] and field.high == 7:  # Sunday may stand at either end of a range
        first, last = (first, last or 7) if 0 < first < 7 else (0, last if last != first else 0)
    if first > last:
        hint = f"split it in two: {first}-{field.high},{field.low}-{last}"
        raise FlowdeckError(f'the range "{text}" runs backwards', hint=hint)
    step = int(match[3] or 1)
    if not 1 <= step <= field.high:
        raise FlowdeckError(f'the step in "{text}" must be from 1 to {field.high}')
    return Term(first, last, step)


class Cron:
    """A time that the clocks skip fires as the gap ends, and one that they repeat fires the first time only.

    A line that names every hour follows real time instead, and so neither gains nor loses a firing.
    """

    def __init__(self, line: str, zone: tzinfo) -> None:
        self._zone = zone
        fields = [terms and sorted({value for term in terms for value in term.values}) for terms in read_fields(line)]
        self._is_hourly = fields[2] is None or len(fields[2]) == 24
        # Where both days are named, either is enough; croniter would take a list of all the days for a "*".
        days, weekdays = fields[3], fields[5]
        if days and weekdays and (len(days) == 31 or len({day % 7 for day in weekdays}) == 7):
            fields[3] = fields[5] = None
        texts = [",".join(map(str, values)) if values else "*" for values in fields]
        self._line, self._line_of_days = " ".join(texts), " ".join(["0", "0", "0", *texts[3:]])
        self._times_a_day = prod(
            len(values) if values else each.high + 1 for values, each in zip(fields[:3], FIELDS[:3], strict=True)
        )

    def after(self, instant: datetime) -> datetime | None:
        return min(self._neighbours(instant, backwards=False), key=datetime.timestamp, default=None)

    def before(self, instant: datetime) -> datetime | None:
        return max(self._neighbours(instant, backwards=True), key=datetime.timestamp, default=None)

    def surely_exceeds(self, count: int, start: datetime, end: datetime) -> bool:
        """Whether far more than `count` dates lie between the two. It walks over days, not dates, so it is quick."""
        first, last = (each.astimezone(self._zone).replace(tzinfo=None) for each in (start, end))
        # The last day may be cut short, and a change of the clocks takes some dates away.
        days = 2 + 2 * count // self._times_a_day
        day = first if (last - first).days >= days else None
        for _ in range(days):
            day = day and _step(self._line_of_days, day, False)
        return day is not None and day <= last

    def _neighbours(self, instant: datetime, backwards: bool) -> Iterator[datetime]:
        """In a repeated hour, an instant has two readings on the wall clock, and the search starts from both."""
        utc = instant.astimezone(UTC)
        local = utc.astimezone(self._zone)
        for offset in {local.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1)}:
            wall: datetime | None = (utc + offset).replace(tzinfo=None)
            while wall := wall and _step(self._line, wall, backwards):
                if found := [each for each in self._instants(wall) if (each < utc if backwards else each > utc)]:
                    yield from (each.astimezone(self._zone) for each in found)
                    break

    def _instants(self, wall: datetime) -> list[datetime]:
        first, second = (wall.replace(tzinfo=self._zone, fold=fold).astimezone(UTC) for fold in (0, 1))
        if first <= second:
            return [first, second] if self._is_hourly else [first]
        if self._is_hourly:
            return []
        end = second.replace(second=0)  # before the gap, as `first` is after it
        while end.astimezone(self._zone).replace(tzinfo=None) < wall:
            end += timedelta(minutes=1)
        return [end]


@lru_cache(maxsize=512)  # schedules that fall due together mostly share their line
def _step(line: str, wall: datetime, backwards: bool) -> datetime | None:
    from croniter import CroniterBadDateError

    walker = _walker(line)
    if wall.microsecond:
        wall = wall.replace(microsecond=0) + timedelta(seconds=backwards)
    try:
        with walker.lock:
            step = walker.times.get_prev if backwards else walker.times.get_next
            found: datetime = step(datetime, wall)
    except (CroniterBadDateError, OverflowError, ValueError):  # 30 February, or the end of the calendar
        return None
    return found


class _Walker:
    """croniter takes longer to read a line than to step, and keeps its place in itself."""

    def __init__(self, line: str) -> None:
        from threading import Lock

        from croniter import croniter

        self.times = croniter(line, second_at_beginning=True)
        self.lock = Lock()


_walker = lru_cache(maxsize=2048)(_Walker)
