"""Keeps track of what a filter, function or method makes out of a secret.

The call is made twice: with the real values, and with a stand-in where each secret was. What differs between the two
results came from a secret, and is masked from then on. So `upper` of a secret is found out, while the other fields of
a response that merely holds one stay readable.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions.catalogue import Builtin
from engine.expressions.frame import FAULTS, Frame
from engine.expressions.values import LISTS, is_number, java_text
from engine.masking import SHORTEST_PART, Masker, agreement

# Of a longer line, only the part that differs is masked.
_LONGEST_WHOLE_LINE = 200
# A shorter number, such as an index or a part of an address, is in every log and can be guessed anyway.
_SHORTEST_NUMBER = 3
# On a list or map these make no new text, and looking through a large one would cost more than they do.
_REARRANGING = frozenset(("default", "first", "last", "length", "slice", "keys", "values", "merge", "get", "size"))


def call_with_secrets(masker: Masker, builtin: Builtin, frame: Frame, values: list[Any]) -> Any:
    """Call a pure builtin, and add to the masker whatever it derived from a secret."""
    if builtin.kind == "test" or (builtin.name in _REARRANGING and not isinstance(values[0], str)):
        return builtin.call(frame, values)
    disguised = masker.mask_value(values, _stand_in)
    if disguised is values:
        return builtin.call(frame, values)
    # What comes of a short secret may be as short as the secret.
    shortest = min(SHORTEST_PART, masker.shortest)
    failure, innocent = None, []
    try:
        innocent = list(_lines(builtin.call(frame, disguised)))
    except FAULTS as error:
        failure = error
    try:
        result = builtin.call(frame, values)
    except FAULTS:
        # A library's message may quote any part of the value, which masking would not recognise.
        reason = f"; with digits in its place: {failure}" if failure else ""
        raise FlowdeckError(f"{builtin.name} failed on a value that holds a secret{reason}") from None
    known = set(innocent)
    derived = []
    for index, line in enumerate(_lines(result)):
        if line in known or masker.mask(line, _stand_in) in known:
            continue
        if len(line) > _LONGEST_WHOLE_LINE and index < len(innocent):
            line = _difference(line, innocent[index])
        if any(map(str.isalnum, line)):
            derived.append(line)
    for line in derived:
        if len(piece := line.strip()) >= shortest:
            masker.add(line)
        elif not (piece.isdigit() and len(piece) < _SHORTEST_NUMBER):
            masker.add_word(piece)
    return result


def _stand_in(secret: str) -> str:
    """Digits of the same length: they keep positions for `slice`, and JSON stays JSON around them."""
    return ("2" if secret.startswith("1") else "1") * len(secret)


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from value.splitlines()
    elif is_number(value):
        yield java_text(value)
    elif isinstance(value, (*LISTS, Mapping)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _lines(item)


def _difference(line: str, other: str) -> str:
    """The part of `line` that is not in `other`, with a margin for characters that agree by chance."""
    start = agreement(line, other)
    end = len(line) - agreement(line[start:][::-1], other[start:][::-1])
    return line[max(start - SHORTEST_PART, 0) : end + SHORTEST_PART]
