"""A cron line in plain English."""

from calendar import day_name, month_name
from collections.abc import Callable
from itertools import product

from engine.scheduling.cron import FIELDS, Field, Term, read_fields

_MOST_TIMES = 6  # more times of day than this read better field by field


def describe_cron(line: str) -> str:
    """Such as "at 09:00 on Monday to Friday". Raises FlowdeckError if the line is not valid."""
    seconds, minutes, hours, days, months, weekdays = read_fields(line)
    on_days = [
        *([f"on day {_listed(days, str)} of the month"] if days else []),
        *([f"on {_listed(weekdays, lambda day: day_name[(day - 1) % 7])}"] if weekdays else []),
    ]
    times = _times_of_day(seconds, minutes, hours)
    parts = [times, " and ".join(on_days) or ("every day" if times.startswith("at") and ":" in times else "")]
    if months:
        parts.append(f"in {_listed(months, month_name.__getitem__)}")
    return " ".join(filter(None, parts))


def _times_of_day(seconds: list[Term] | None, minutes: list[Term] | None, hours: list[Term] | None) -> str:
    if seconds and minutes and hours:
        times = sorted(product(_values(hours), _values(minutes), _values(seconds)))
        if len(times) <= _MOST_TIMES:
            return "at " + _joined([f"{h:02}:{m:02}" + (f":{s:02}" if s else "") for h, m, s in times])
    parts = [] if seconds == [Term(0, 0)] else [_every(seconds, FIELDS[0])]
    if minutes or not parts or parts[-1].startswith("at"):
        parts.append(_every(minutes, FIELDS[1]))
    if hours and len(hours) == 1 and hours[0].step == 1:
        parts.append(f"from {hours[0].first:02}:00 to {hours[0].last:02}:59")
    elif hours or parts[-1].startswith("at"):
        parts.append(_every(hours, FIELDS[2]).replace("at hour", "in hour"))
    return ", ".join(parts).replace("at minute 0, every", "every")


def _every(terms: list[Term] | None, field: Field) -> str:
    if terms is None or terms == [Term(field.low, field.high)]:
        return f"every {field.name}"
    if terms == [Term(field.low, field.high, terms[0].step)] and (field.high + 1) % terms[0].step == 0:
        return f"every {terms[0].step} {field.name}s"
    return f"at {field.name} {_listed(terms, str)}"


def _values(terms: list[Term]) -> set[int]:
    return {value for term in terms for value in term.values}


def _listed(terms: list[Term], name: Callable[[int], str]) -> str:
    words: list[str] = []
    for term in terms:
        if term.step == 1 and len(term.values) > 2:
            words.append(f"{name(term.first)} to {name(term.last)}")
        else:
            words += map(name, term.values)
    return _joined(list(dict.fromkeys(words)))


def _joined(words: list[str]) -> str:
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
