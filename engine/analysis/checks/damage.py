"""Names the cause where text was damaged as it was typed or pasted, in place of what follows from it."""

from msgspec.structs import replace

from engine.analysis.checks.curly_quotes import curly_quotes
from engine.analysis.checks.lines import lines_of
from engine.model.document import Document
from engine.model.problems import Problem

_YAML_CODES = ("yaml-syntax", "unquoted-expression")


def with_damage_explained(problems: list[Problem], document: Document) -> list[Problem]:
    source = document.source
    if any(problem.code == "too-large" for problem in problems):
        return problems
    lines = lines_of(source.text)
    found = [] if source.text.isascii() else curly_quotes(lines, bool(document.errors))
    curly = [problem for problem in found if problem.severity != "hint"]
    problems = problems + [problem for problem in found if problem.severity == "hint"]
    damaged = {source.position(problem.start)[0] for problem in curly}
    fault = next((problem for problem in problems if problem.code in _YAML_CODES), None)
    if document.errors:
        from engine.analysis.checks.indentation import lost_indentation, unusual_spaces
        from engine.analysis.checks.yaml_faults import in_plain_words, slipped_items

        if cause := unusual_spaces(lines, document) or lost_indentation(lines):
            return [*cause, *curly]
        if slipped := slipped_items(lines):
            problems, fault = slipped, None
        if fault and source.position(fault.start)[0] not in damaged:
            return [*in_plain_words(fault, lines, source), *curly]
    # What Kestra would refuse stays an error, now with its cause.
    refused = {source.position(problem.start)[0] for problem in problems if problem.severity == "error"}
    causes = [
        replace(problem, severity="error") if source.position(problem.start)[0] in refused else problem
        for problem in curly
    ]
    unrelated = (problem for problem in problems if source.position(problem.start)[0] not in damaged)
    # The choices of an input may be damaged on another line than its default.
    return causes + [problem for problem in unrelated if not (curly and problem.code == "invalid-input")]
