"""A parser stops at the first YAML fault. This mends a copy of the text, to find the problems that lie behind it."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from msgspec.structs import replace

from engine.analysis.fixing import apply_edits, compatible
from engine.model.problems import Edit, Fix, Problem

_BLOCKING = ("yaml-syntax", "unquoted-expression", "tab", "unusual-space", "lost-indentation", "curly-quotes")
_MOST_ROUNDS = 5


def behind_faults(
    text: str, problems: list[Problem], problems_of: Callable[[str], list[Problem]], rounds: int = _MOST_ROUNDS
) -> list[Problem]:
    """What the text would still have once its faults were mended, at its places in the text as it is."""
    faults = [each for each in problems if each.code in _BLOCKING and each.severity == "error"]
    fixes = compatible(each.fix for each in faults if each.fix and _can_build_on(each.code, each.fix))
    if not (fixes and rounds):
        return []
    mending = _Mending(text, fixes)
    found = problems_of(mending.text)
    found += behind_faults(mending.text, found, problems_of, rounds - 1)
    known = {(problem.start, problem.code) for problem in problems}
    return [each for each in map(mending.carry_back, found) if each and (each.start, each.code) not in known]


def _can_build_on(code: str, fix: Fix) -> bool:
    """A wrong guess at the nesting of many lines would have every one of them reported."""
    return fix.safe or code != "lost-indentation"


class _Mending:
    """A mended text, and the way back from its offsets to those of the original."""

    def __init__(self, original: str, fixes: list[Fix]) -> None:
        self._edits = sorted((edit for fix in fixes for edit in fix.edits), key=lambda edit: (edit.start, edit.end))
        self.text = apply_edits(original, self._edits)
        self._original = original
        self._growth = [0, *accumulate(len(edit.text) - (edit.end - edit.start) for edit in self._edits)]
        self._starts = [edit.start + growth for edit, growth in zip(self._edits, self._growth, strict=False)]
        self._guessed_lines = {self._line_start(edit.start) for fix in fixes if not fix.safe for edit in fix.edits}
        self._requoted_lines = {self._line_start(edit.start) for edit in self._edits if edit.text.strip()}

    def carry_back(self, problem: Problem) -> Problem | None:
        """None on a line that was mended by a guess, since the problem may be the guess's own."""
        start, end = self._offset(problem.start), self._offset(problem.end)
        if self._line_start(start) in self._guessed_lines:
            return None
        return replace(problem, start=start, end=end, fix=problem.fix and self._fix(problem.fix))

    def _fix(self, fix: Fix) -> Fix | None:
        """It is never safe here: `--fix` comes to it once the faults before it are mended for real."""
        edits = tuple(Edit(self._offset(edit.start), self._offset(edit.end), edit.text) for edit in fix.edits)
        for here, there in zip(edits, fix.edits, strict=True):
            is_same_text = self._original[here.start : here.end] == self.text[there.start : there.end]
            if not is_same_text or self._line_start(here.start) in self._requoted_lines:
                return None
        return Fix(fix.title, edits)

    def _offset(self, mended: int) -> int:
        count = bisect_right(self._starts, mended)
        if count and (inside := mended - self._starts[count - 1]) < len((edit := self._edits[count - 1]).text):
            # Putting quotes around a value moves all of it along.
            moved = max(edit.text.find(self._original[edit.start : edit.end]), 0)
            return min(edit.start + max(inside - moved, 0), edit.end)
        return mended - self._growth[count]

    def _line_start(self, offset: int) -> int:
        return self._original.rfind("\n", 0, offset)
