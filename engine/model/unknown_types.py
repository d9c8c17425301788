"""Telling a misspelt type, which is an error, from a real Kestra type that flowdeck lacks."""

from difflib import SequenceMatcher
from functools import cache

from engine.errors import nearest
from engine.model.nodes import Scalar
from engine.model.reader import Reader, replacement
from engine.plugins.aliases import current_name
from engine.plugins.registry import PREFIX, type_names

_CORE = PREFIX + "core."
# Kestra's core types that flowdeck may lack. Any other name under `core` is a mistake.
_REAL_CORE = frozenset(
    _CORE + name
    for name in (
        "flow.Template",
        "trigger.McpToolTrigger",
        "trigger.Toggle",
        "namespace.PurgeFiles",
        "execution.PurgeExecutions",
        "log.PurgeLogs",
    )
)


def report_unknown_type(place: Scalar, reader: Reader) -> None:
    name = current_name(place.text)
    is_core = name.startswith(_CORE) and name not in _REAL_CORE
    is_wrong = is_core or name.count(".") < 2 or not name.replace(".", "_").isidentifier()
    likely = _closest(name) if is_wrong else _near_miss(name)
    if is_wrong or likely:
        hint, fix = (f'did you mean "{likely}"?', replacement(place, likely)) if likely else (None, None)
        reader.report("error", "unknown-type", f'there is no type "{place.text}"', place, hint, fix)
    else:
        reader.report("warning", "unsupported-type", f'flowdeck does not support the type "{place.text}"', place)


@cache
def _closest(name: str) -> str | None:
    short = name.removeprefix(PREFIX)
    if endings := [known for known in type_names() if known.casefold().endswith("." + short.casefold())]:
        return min(endings, key=lambda known: (not known.startswith(_CORE), len(known)))
    likely = nearest(short, (known.removeprefix(PREFIX) for known in type_names()), 0.8)
    return likely and PREFIX + likely


@cache
def _near_miss(name: str) -> str | None:
    """A known name that differs by a slip in one segment. Kestra has many real neighbours, such as Download(s)."""
    segments = name.split(".")
    for known in type_names():
        if known.casefold() == name.casefold():
            return known
        if known.count(".") + 1 == len(segments):
            differing = [pair for pair in zip(segments, known.split("."), strict=True) if pair[0] != pair[1]]
            if len(differing) == 1 and _is_slip(*differing[0]):
                return known
    return None


def _is_slip(written: str, known: str) -> bool:
    if written[:1].isupper() and (written.rstrip("s") == known.rstrip("s") or abs(len(written) - len(known)) > 1):
        return False
    is_transposed = sorted(written) == sorted(known) and len(known) > 3
    return is_transposed or (len(known) > 3 and SequenceMatcher(None, written, known).ratio() >= 0.88)
