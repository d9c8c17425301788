"""The syntax of Java's DateTimeFormatter patterns, and Kestra's named formats."""

import re
from functools import lru_cache
from typing import NamedTuple

from engine.errors import FlowdeckError, did_you_mean
from engine.expressions import limits
from engine.expressions.java.locales import DEFAULT_LOCALE, style_pattern


class Field(NamedTuple):
    """A run of one pattern letter, padded with spaces to `pad`. The brackets of an optional part are fields too."""

    letter: str
    width: int
    pad: int = 0


Element = Field | str

# How often each letter may repeat.
_WIDTHS = {
    **dict.fromkeys("GMLQqEeXxZ", range(1, 6)),
    **dict.fromkeys("uyYgAnN", range(1, 20)),
    **dict.fromkeys("dhHkKmsw", (1, 2)),
    **dict.fromkeys("aFW", (1,)),
    **dict.fromkeys("Ov", (1, 4)),
    "D": (1, 2, 3),
    "c": (1, 3, 4, 5),
    "B": (1, 4, 5),
    "S": range(1, 10),
    "V": (2,),
    "z": (1, 2, 3, 4),
}
# Java builds its ISO formats from parts that no letter names. Here they have letters that only these formats may use:
# f and i a fraction of as many digits (i: groups of three) as it needs, r a region in brackets, R an offset or GMT,
# and J, j and o the year, week and day of ISO's week date.
_OWN_LETTERS = "firRJjo"
_TIME = "HH:mm[:ssf]"
NAMED_FORMATS = {
    "iso": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX",
    "iso_milli": "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
    "iso_sec": "yyyy-MM-dd'T'HH:mm:ssXXX",
    "sql": "yyyy-MM-dd HH:mm:ss.SSSSSS",
    "sql_milli": "yyyy-MM-dd HH:mm:ss.SSS",
    "sql_sec": "yyyy-MM-dd HH:mm:ss",
    "iso_date_time": f"yyyy-MM-dd'T'{_TIME}[XXXXXr]",
    "iso_date": "yyyy-MM-dd[XXXXX]",
    "iso_time": f"{_TIME}[XXXXX]",
    "iso_local_date": "yyyy-MM-dd",
    "iso_local_time": _TIME,
    "iso_local_date_time": f"yyyy-MM-dd'T'{_TIME}",
    "iso_instant": "yyyy-MM-dd'T'HH:mm:ssiXXXXX",
    "iso_offset_time": f"{_TIME}XXXXX",
    "iso_ordinal_date": "yyyy-DDD[XXXXX]",
    "iso_week_date": "JJJJ-'W'jj-o[XXXXX]",
    "iso_zoned_date_time": f"yyyy-MM-dd'T'{_TIME}XXXXXr",
    "rfc_1123_date_time": "[EEE, ]d MMM yyyy HH:mm[:ss] R",
}
STYLES = ("full", "long", "medium", "short")
_PIECE = re.compile(r"'(?P<quoted>(?:[^']|'')*+)'|(?P<pad>p*+)(?P<letter>[a-zA-Z])(?P=letter)*|.", re.DOTALL)


@lru_cache(maxsize=512)
def read_pattern(pattern: str, locale: str = DEFAULT_LOCALE) -> tuple[Element, ...]:
    """The fields and literal text of a pattern or named format. Raises FlowdeckError."""
    if len(pattern) > limits.MAX_PATTERN:
        raise FlowdeckError(f"a date format may have up to {limits.MAX_PATTERN:,} characters")
    elements: list[Element] = []
    optional = 0
    text = style_pattern(pattern, locale) if pattern in STYLES else NAMED_FORMATS.get(pattern, pattern)
    for piece in _PIECE.finditer(text):
        if letter := piece["letter"]:
            field = Field(letter, len(piece[0]) - len(piece["pad"]), len(piece["pad"]))
            if not (pattern in NAMED_FORMATS and letter in _OWN_LETTERS):
                _check(field, pattern)
            elements.append(field)
        elif piece["quoted"] is not None:
            elements.append(piece["quoted"].replace("''", "'") or "'")
        elif piece[0] in "[]":
            optional += 1 if piece[0] == "[" else -1
            if optional < 0:
                raise _refusal(pattern, 'closes a "]" that it never opened')
            elements.append(Field(piece[0], 1))
        elif piece[0] in "'{}#":
            raise _refusal(pattern, "has a quote that is never closed" if piece[0] == "'" else f'has a "{piece[0]}"')
        else:
            elements.append(piece[0])
    return (*elements, *[Field("]", 1)] * optional)


def _check(field: Field, pattern: str) -> None:
    if field.letter not in _WIDTHS:
        hint = did_you_mean(pattern, [*NAMED_FORMATS, *STYLES]) or f"put text in single quotes, as in '{field.letter}'"
        if "%" in pattern:
            hint = "write Java's letters, such as yyyy-MM-dd HH:mm:ss, not those of strftime"
        raise _refusal(pattern, f'has the letter "{field.letter}", which stands for nothing', hint)
    if field.width not in _WIDTHS[field.letter]:
        raise _refusal(pattern, f'has "{field.letter * field.width}", and that letter cannot come so many times')


def _refusal(pattern: str, fault: str, hint: str | None = None) -> FlowdeckError:
    return FlowdeckError(f'the date format "{pattern}" {fault}', hint=hint)


def is_text(field: Field) -> bool:
    """Whether the field is a name, such as that of a month."""
    return field.letter in "GEa" or (field.letter in "MLQqec" and field.width >= 3)
