"""The values that a flow's text gives to inputs: as defaults, from a trigger, or to a subflow."""

from collections.abc import Generator, Iterator

from engine.analysis.outline import Outline
from engine.errors import FlowdeckError, nearest
from engine.expressions import is_template
from engine.model.document import flat_inputs, maps_under
from engine.model.inputs import ChoiceInput, FileInput, InputBase
from engine.model.nodes import NOWHERE, Mapping, Node, Scalar, data_of, scalars_in
from engine.model.pending import Mismatch
from engine.model.problems import Problem
from engine.model.reader import replacement


def check_inputs(outline: Outline) -> Iterator[Problem]:
    declared = flat_inputs(outline.document.flow.inputs)
    for entry in maps_under(outline.root, "inputs"):
        if (default := entry.entries.get("defaults")) and (each := declared.get(entry.text("id") or "")):
            yield from _check_value(each, default)
    if len(outline.document.flow.inputs) < len(maps_under(outline.root, "inputs")):
        return  # one of them has an error, so it cannot be told which names there are
    for trigger in outline.triggers:
        if trigger.kind and isinstance(given := trigger.written.entries.get("inputs"), Mapping):
            yield from check_given(given, declared, "unknown-input", "this flow")


def check_given(
    given: Mapping, declared: dict[str, InputBase], code: str, flow: str
) -> Generator[Problem, None, set[str]]:
    """Report the names that `flow` lacks and the values that don't fit. Returns the inputs that were meant."""
    meant = {name for name in declared for key in given.keys if f"{name}.".startswith(f"{key}.")}
    for key, place in given.keys.items():
        if key in declared:
            yield from _check_value(declared[key], given.entries[key])
        elif not (any(name.startswith(f"{key}.") for name in declared) or is_template(key) or place.start == NOWHERE):
            likely = nearest(key, declared.keys() - meant)
            meant.add(likely or "")
            hint = f'did you mean "{likely}"?' if likely else f"it takes {', '.join(declared) or 'none'}"
            fix = replacement(place, likely) if likely else None
            yield Problem("warning", code, f'{flow} has no input "{key}"', place.start, place.end, hint, fix)
    return meant


def _check_value(declared: InputBase, node: Node) -> Iterator[Problem]:
    is_empty = isinstance(node, Scalar) and (node.is_null or not node.text)
    is_open = isinstance(declared, FileInput) or (isinstance(declared, ChoiceInput) and declared.expression)
    if is_empty or is_open or node.start == NOWHERE or any(is_template(each.text) for each in scalars_in(node)):
        return
    try:
        declared.parse(node.text if isinstance(node, Scalar) else data_of(node))
    except FlowdeckError as error:
        likely = error.likely if isinstance(error, Mismatch) else None
        fix = replacement(node, likely) if likely and isinstance(node, Scalar) else None
        message = f'input "{declared.id}": {error.message}'
        yield Problem("warning", "invalid-input", message, node.start, node.end, error.hint, fix)
