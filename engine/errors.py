"""The errors that flowdeck shows to people. Any other exception is a bug in flowdeck."""

from collections.abc import Iterable, Mapping
from operator import eq
from typing import Any


class FlowdeckError(Exception):
    """Something the user can mend: what is wrong and, where we can tell, what to do."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}; {self.hint}" if self.hint else self.message


class TaskError(FlowdeckError):
    """Fails the current attempt of a task. What it had produced by then stays readable as its outputs."""

    def __init__(
        self, message: str, *, hint: str | None = None, outputs: Mapping[str, Any] | object | None = None
    ) -> None:
        super().__init__(message, hint=hint)
        self.outputs = outputs


class LimitError(FlowdeckError):
    """Input past one of the stated limits."""


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.72) -> str | None:
    """The choice that `word` most likely misspells, whatever its letter case."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=cutoff)
    if not matches and 2 < len(word) < 6:  # difflib scores two swapped letters in a short word too low
        matches = [choice for choice in by_folded if sorted(choice) == sorted(word.casefold())]
    if not matches and len(word) == 3:  # and one wrong letter of three
        matches = [choice for choice in by_folded if len(choice) == 3 and sum(map(eq, choice, word.casefold())) == 2]
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the nearest choice, if one is near."""
    match = nearest(word, choices)
    return f'did you mean "{match}"?' if match else None
