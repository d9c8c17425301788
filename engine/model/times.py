"""ISO 8601 durations and instants, read and printed as Java does."""

import re
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache

_AMOUNT = r"([-+]?[0-9]{1,15})"
_DURATION = re.compile(
    rf"([-+]?)P(?:{_AMOUNT}W)?(?:{_AMOUNT}D)?(?:T(?=.)(?:{_AMOUNT}H)?(?:{_AMOUNT}M)?(?:([-+]?[0-9]{{1,15}}(?:[.,][0-9]*)?)S)?)?",
    re.IGNORECASE,
)
_SECONDS = re.compile(r"[0-9]{1,12}(?:\.[0-9]+)?")
_LONGEST = timedelta(days=365_000)  # so that adding one to today still gives a date


def parse_duration(text: str) -> timedelta:
    """`PT5M`, `P1DT2H`, or a number of seconds."""
    text = text.strip()
    match = _DURATION.fullmatch(f"PT{text}S" if _SECONDS.fullmatch(text) else text)
    if not match or not any(match.groups()[1:]):
        raise ValueError(f'"{text}" is not an ISO 8601 duration')
    weeks, days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[1:])
    total = (((weeks * 7 + days) * 24 + hours) * 60 + minutes) * 60 + seconds
    if abs(total) > _LONGEST.total_seconds():
        raise ValueError(f'"{text}" is longer than a thousand years')
    return timedelta(seconds=-total if match[1] == "-" else total)


def likely_duration(text: str) -> str | None:
    """The ISO form of a duration as people type it, such as `5m`, `P5S` or `30 seconds`."""
    match = re.fullmatch(r"P?T?\s*([0-9]+)\s*(d|h|m(?!o|s|il)|s)[a-z]*", text.strip(), re.IGNORECASE)
    if not match:
        return None
    unit = match[2].upper()
    return f"P{match[1]}D" if unit == "D" else f"PT{match[1]}{unit}"


def format_duration(duration: timedelta) -> str:
    return format_seconds(duration.total_seconds())


def format_seconds(total: float) -> str:
    sign = "-" if total < 0 else ""
    minutes, micros = divmod(round(abs(total) * 1e6), 60_000_000)
    seconds = f"{micros / 1e6:f}".rstrip("0").rstrip(".")
    if not minutes:
        return f"PT{sign}{seconds}S"
    parts = ((minutes // 60, "H"), (minutes % 60, "M"), (micros and seconds, "S"))
    return "PT" + "".join(f"{sign}{amount}{unit}" for amount, unit in parts if amount)


def parse_instant(text: str) -> datetime:
    """An ISO date and time with an offset. Java's trailing `[Europe/Paris]` adds nothing to the instant."""
    moment = datetime.fromisoformat(text.strip().partition("[")[0].upper())
    if moment.tzinfo is None:
        raise ValueError(f'"{text}" has no offset')
    return moment


def format_temporal(value: date | time) -> str:
    """With no fraction, three digits or six, and `Z` for UTC."""
    if not isinstance(value, datetime | time):
        return value.isoformat()
    precision = "microseconds" if value.microsecond % 1000 else "milliseconds" if value.microsecond else "seconds"
    return value.isoformat(timespec=precision).replace("+00:00", "Z")


def format_instant(timestamp: float) -> str:
    """As `format_temporal` would. An execution's JSON has six for each task run, so this one must be quick."""
    second, micros = divmod(round(timestamp * 1e6), 1_000_000)
    fraction = f".{micros:06}" if micros % 1000 else f".{micros // 1000:03}" if micros else ""
    return f"{_format_second(second)}{fraction}Z"


@lru_cache(maxsize=64)
def _format_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).isoformat()[:19]
