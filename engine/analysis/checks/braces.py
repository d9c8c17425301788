"""Braces that are missing or misplaced, so that what was meant as an expression stays text and nothing fails."""

import re
from collections.abc import Iterator

from engine.analysis.names import ROOT_NAMES, Names
from engine.analysis.outline import Outline, Site
from engine.analysis.reading import Reading, reading_of
from engine.analysis.spans import span_in
from engine.expressions import to_json, tree
from engine.model.nodes import Scalar, Sequence, scalars_in
from engine.model.problems import Edit, Fix, Problem

_CONDITIONS = {"runIf", "when"}
_CORE_CONDITIONS = {*_CONDITIONS, "condition", "conditions", "responseCondition", "filterCondition"}
_CONSTANTS = ("", "true", "false", "0", "1")
_PATH = r"((?:inputs|vars|outputs)(?:\.\w+)+)"
_BARE_PATH = rf"\A{_PATH}\Z|(?<![{{\w])\{{ ?{_PATH} ?}}(?!}})"
_SIGN_OF_BARE_PATH = r"""(?:\{(?<!\{\{) ?|[:-] ["']?)(?:inputs|vars|outputs)\."""


def check_braces(names: Names) -> Iterator[Problem]:
    outline = names.outline
    may_have_bare_paths = re.search(_SIGN_OF_BARE_PATH, outline.text)
    for spec in (*outline.tasks, *outline.triggers):
        entries = spec.written.entries
        conditions = entries.keys() & (_CORE_CONDITIONS if ".core." in spec.type else _CONDITIONS)
        for node in (entries[key] for key in conditions):
            for item in node.items if isinstance(node, Sequence) else [node]:
                if isinstance(item, Scalar) and not item.is_null:
                    yield from _check_condition(outline, item)
        if may_have_bare_paths:
            # A script has braces of its own, and each child is checked for itself.
            slots = (child.slot[0] for child in getattr(spec, "children", ()) if child.slot)
            for key in entries.keys() - {"description", "script", *conditions, *slots}:
                for scalar in scalars_in(entries[key]):
                    yield from _check_bare_paths(names, scalar)


def check_nested(outline: Outline, site: Site, reading: Reading) -> Iterator[Problem]:
    """Such as `kv('{{ inputs.key }}')`."""
    for call in (call for call in reading.calls if call.name not in ("render", "renderOnce", "replace")):
        for value in (argument.value for argument in call.arguments):
            if isinstance(value, tree.Literal) and isinstance(value.value, str) and "{{" in value.value:
                reads = reading_of(value.value, outline.document.compat).reads
                if any(read.path.name in ROOT_NAMES for read in reads):
                    message = "braces in a string are not rendered, so it is passed on as it is written"
                    span = span_in(outline.text, site.node, value.start, value.end)
                    hint = "name the variable itself, and join text to it with ~"
                    yield Problem("warning", "misplaced-braces", message, *span, hint)


def _check_condition(outline: Outline, node: Scalar) -> Iterator[Problem]:
    """Any text but `false`, `0` and nothing is true, so words outside the braces make a condition always hold."""
    template = reading_of(node.text, outline.document.compat).template
    if template is None or node.text.strip().casefold() in _CONSTANTS:
        return
    if not any(isinstance(part, tree.Text) and part.text.strip() for part in template.body):
        return
    meant = "{{ " + " ".join(re.sub("{{|}}", " ", node.text).split()) + " }}"
    is_sound = "{%" not in node.text and "\n" not in node.text and reading_of(meant, outline.document.compat).template
    hint, fix = "put all of it between one pair of {{ }}", None
    if is_sound:
        edit = Edit(node.start, node.end, to_json(meant))
        hint, fix = f"write {edit.text}", Fix("Put all of it in braces", (edit,))
    message = "this condition is always true, since text outside {{ }} is not evaluated"
    yield Problem("warning", "misplaced-braces", message, node.start, node.end, hint, fix)


def _check_bare_paths(names: Names, node: Scalar) -> Iterator[Problem]:
    """A path in single braces, or alone without any, if it leads to something that the flow declares."""
    for found in re.finditer(_BARE_PATH, node.text):
        path = found[1] or found[2]
        root, first, *_ = path.split(".")
        if names.follow(root, (first,)) and "{{" not in node.text[: found.start()].rpartition("}}")[2]:
            start, end = span_in(names.outline.text, node, *found.span())
            meant = f"{{{{ {path} }}}}"
            needs_quotes = not node.style and found[1]
            fix = Fix("Put it in double braces", (Edit(start, end, f'"{meant}"' if needs_quotes else meant),))
            message = f"{path} stays text without double braces"
            yield Problem("warning", "misplaced-braces", message, start, end, f"write {meant}", fix)
