"""One suggestion, and the ranking of suggestions against what has been typed."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal

from msgspec import Struct

CompletionKind = Literal["type", "property", "value", "variable", "filter", "function", "keyword", "key"]


class Completion(Struct, frozen=True):
    """Put `text` in place of the characters from `start` up to `end`. The cursor lands `cursor` characters into it."""

    label: str
    kind: CompletionKind
    start: int
    end: int
    text: str
    cursor: int
    detail: str = ""
    doc: str = ""


def ranked(typed: str, completions: Iterable[Completion]) -> list[Completion]:
    """Those whose label matches, best first. Equals keep their order."""
    costs = ((match_cost(typed, completion.label), completion) for completion in completions)
    return [completion for cost, completion in sorted(costs, key=lambda pair: pair[0] or 0) if cost is not None]


def match_cost(typed: str, label: str) -> int | None:
    """How far a label is from what was typed, or None if it is no match. `pg query` matches `postgresql.Query`."""
    typed, folded = typed.strip().casefold(), label.casefold()
    if folded.startswith(typed):
        return 0 if folded == typed or not typed else 1
    total = 1
    for word in re.split(r"[\s.]+", typed):
        costs = [cost for part in folded.split(".") if (cost := _word_cost(word, part)) is not None]
        if not costs and word not in folded.replace(".", ""):
            return None
        total += min(costs, default=5)
    return total


@lru_cache(maxsize=8192)
def _word_cost(word: str, part: str) -> int | None:
    if word in part:
        return 1 if word == part else 2 if part.startswith(word) else 4
    letters = iter(part)
    return 6 if word[0] == part[:1] and all(letter in letters for letter in word) else None
