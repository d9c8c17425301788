"""Applying edits and fixes to a flow's text. Whatever they don't touch stays as it is, comments and layout included."""

from collections.abc import Callable, Iterable

from engine.model.problems import Edit, Fix, Problem

_MOST_ROUNDS = 200  # no fix behind a YAML fault is safe, so each fault may take a round of its own


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """The edits must not overlap."""
    pieces: list[str] = []
    offset = 0
    for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        pieces += text[offset : edit.start], edit.text
        offset = edit.end
    return "".join(pieces) + text[offset:]


def compatible(fixes: Iterable[Fix]) -> list[Fix]:
    """Those that can be applied together."""
    chosen: list[Fix] = []
    reached = -1
    for fix in sorted(dict.fromkeys(fixes), key=lambda fix: min(edit.start for edit in fix.edits)):
        if min(edit.start for edit in fix.edits) >= reached:
            chosen.append(fix)
            reached = max(edit.end for edit in fix.edits)
    return chosen


def fix_all(text: str, diagnose: Callable[[str], list[Problem]]) -> tuple[str, int]:
    """The text once no safe fix is left, and how many were applied."""
    count, problems = 0, diagnose(text)
    for _ in range(_MOST_ROUNDS):
        if not (fixes := compatible(each.fix for each in problems if each.fix and each.fix.safe)):
            break
        fixed = apply_edits(text, (edit for fix in fixes for edit in fix.edits))
        left = diagnose(fixed)
        if _has_error(left) and not _has_error(problems) and not any(each.code == "curly-quotes" for each in problems):
            break  # a flow that ran must still run, whatever a fix overlooked, such as an anchor on the old name
        text, problems, count = fixed, left, count + len(fixes)
    return text, count


def _has_error(problems: list[Problem]) -> bool:
    return any(problem.severity == "error" for problem in problems)
