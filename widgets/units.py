"""Durations, moments, sizes and counts, as short as a table column needs them."""

import time

_MINUTE, _HOUR, _DAY = 60, 3600, 86400


def duration(seconds: float) -> str:
    """`4ms`, `2.6s`, `3m 05s`, `2h 10m` or `3d 4h`."""
    if seconds <= 0.0005:
        return "<1ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f}ms"
    if seconds < 59.95:
        return f"{seconds:.1f}s"
    whole = round(seconds)
    if whole < _HOUR:
        return f"{whole // _MINUTE}m {whole % _MINUTE:02}s"
    if whole < _DAY:
        return f"{whole // _HOUR}h {whole % _HOUR // _MINUTE:02}m"
    return f"{whole // _DAY}d {whole % _DAY // _HOUR}h"


def span(seconds: float) -> str:
    """A length of time in its largest whole unit: `4s`, `5m`, `2h` or `27d`."""
    for unit, length in (("d", _DAY), ("h", _HOUR), ("m", _MINUTE)):
        if abs(seconds) >= length:
            return f"{abs(seconds) // length:.0f}{unit}"
    return f"{abs(seconds) // 1:.0f}s"


def age(moment: float, now: float | None = None) -> str:
    """`5m ago` or `in 27d`, for a moment in epoch seconds."""
    elapsed = (time.time() if now is None else now) - moment
    return f"{span(elapsed)} ago" if elapsed >= 0 else f"in {span(elapsed)}"


def clock(moment: float, *, millis: bool = False) -> str:
    """The local time of day: `09:14:02` or `09:14:02.114`."""
    text = time.strftime("%H:%M:%S", time.localtime(moment))
    return f"{text}.{int(moment * 1000) % 1000:03}" if millis else text


def stamp(moment: float, now: float | None = None) -> str:
    """The local time, with the date in front unless it is today."""
    day = time.strftime("%Y-%m-%d", time.localtime(moment))
    today = time.strftime("%Y-%m-%d", time.localtime(time.time() if now is None else now))
    return clock(moment) if day == today else f"{day} {clock(moment)}"


def moment(when: float, now: float | None = None) -> str:
    """As short as is unambiguous: `09:14:02` today, `Jan 03 09:14` this year, else `2025-01-03`."""
    then, today = time.localtime(when), time.localtime(time.time() if now is None else now)
    return time.strftime("%H:%M:%S" if then[:3] == today[:3] else "%b %d %H:%M" if then[0] == today[0] else "%F", then)


def size(length: float) -> str:
    """A number of bytes: `312 B`, `48.2 kB` or `1.3 GB`."""
    if length < 1000:
        return f"{length:.0f} B"
    for unit in ("kB", "MB", "GB"):
        length /= 1000
        if length < 999.95:
            return f"{length:.1f} {unit}"
    return f"{length / 1000:.1f} TB"


def count(number: int, noun: str) -> str:
    """`1 line` or `1,204 lines`, for nouns whose plural is regular."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
