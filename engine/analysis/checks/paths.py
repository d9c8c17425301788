"""Checks a path such as `outputs.extract.uri` against the names that the flow declares."""

from collections.abc import Collection
from itertools import islice

from engine.analysis.checks.output_reads import FETCH_TYPES, check_fetch_type, check_outputs, skips_iteration
from engine.analysis.checks.spot import Spot
from engine.analysis.checks.variable_reads import check_input_dependency, check_loop_value, check_rendering
from engine.analysis.names import ROOT_NAMES, Symbol, extra_names, outputs_of
from engine.errors import nearest
from engine.expressions import tree
from engine.model.problems import Edit, Fix
from engine.model.specs import TaskSpec

_MOST_LISTED = 12
_MOST_COMPARED = 5000  # past this many pairs of a mistake and a name, no more guesses: each costs microseconds
# The code, and the words before the name, for an unknown first key under each root.
_UNKNOWN = {
    "inputs": ("unknown-input", "there is no input"),
    "vars": ("unknown-variable", "there is no variable"),
    "outputs": ("unknown-task", "no task has the id"),
    "tasks": ("unknown-task", "no task has the id"),
}
_TEXT_PROPERTIES = ("length", "size", "empty", "blank", "bytes", "trim", "toUpperCase", "toLowerCase")  # Java's


def check_path(at: Spot) -> None:
    """Where the flow provides for a name's absence, only a likely misspelling is reported."""
    name, root = at.path.name, at.names.root(at.path.name)
    if at.site.is_later and name in (extra_names(at.site) or ()):
        return
    if root is None:
        _check_unknown_root(at)
    elif at.site.owner and (not isinstance(at.site.owner, TaskSpec) or at.site.reads_other_flow):
        # A trigger renders before there is an execution, so it has only what the flow declares.
        is_own = name in ("vars", "inputs") and not at.site.reads_other_flow
        if is_own and _check_keys(at, root) and name == "vars":
            check_rendering(at)
        elif name == "trigger" and not at.site.reads_other_flow and at.site.key in ("inputs", "labels"):
            _check_keys(at, outputs_of(at.site.owner.kind))
    elif name == "trigger" and not at.outline.triggers:
        _check_lacking_trigger(at, root)
    elif _check_keys(at, root):
        if name == "outputs" and at.keys and (source := at.outline.by_id.get(str(at.keys[0]))):
            check_outputs(at, source)
        elif name == "vars":
            check_rendering(at)
        elif name == "inputs" and at.site.owner is None and at.site.key == "inputs":
            check_input_dependency(at)
        elif name == "item" or (name == "taskrun" and at.keys[:1] == ("value",)):
            check_loop_value(at)


def _check_unknown_root(at: Spot) -> None:
    name, extra = at.path.name, extra_names(at.site)
    if (extra is None or at.read.is_guarded) and not at.keys:
        return
    # Where there may be any name, only a slip such as `output.x.y` or `input.x` can be told.
    likely = nearest(name, (*ROOT_NAMES, *(extra or ())), 0.8 if extra is None or at.read.is_guarded else 0.72)
    if extra is None or at.read.is_guarded:
        meant = at.names.root(likely or "")
        if not (meant and at.keys[0] in meant.members):
            return
    from engine.expressions.hints import variable_hint

    for root in ("inputs", "vars", "outputs"):
        if not likely and at.names.follow(root, (name,)):
            likely = f"{root}.{name}"
    span = at.span(at.path.start, at.path.start + len(name))
    hint = f'did you mean "{likely}"?' if likely else variable_hint(name, ())
    hint = hint or "if this text is not meant for Pebble, wrap it in {% raw %}...{% endraw %}"
    fix = Fix(f'Write "{likely}"', (Edit(*span, likely),)) if likely else None
    at.report("unknown-name", f'there is no variable "{name}"', span, hint, fix)


def _check_keys(at: Spot, symbol: Symbol) -> bool:
    """Whether the path leads somewhere, as far as can be told."""
    for index, key in enumerate(at.keys):
        if type(key) is str and key in symbol.members:
            if key in FETCH_TYPES and FETCH_TYPES.keys() <= symbol.members.keys():
                check_fetch_type(at, index)
            symbol = symbol.members[key]
            if "-" in key and type(at.path.steps[index]) is tree.Key:
                _report_hyphen(at, index)
        elif symbol.each:
            if skips_iteration(at, index, symbol):
                return False
            symbol = symbol.each
        elif symbol.is_text and type(key) is str and key not in _TEXT_PROPERTIES:
            _report_unparsed(at, index)
            return True
        elif not symbol.is_closed or type(key) is not str or _is_subtraction(key, symbol) or key in ("size", "empty"):
            return True
        else:
            _report_unknown_key(at, index, symbol)
            return False
    return True


def _report_unknown_key(at: Spot, index: int, holder: Symbol) -> None:
    name, key = at.path.name, str(at.keys[index])
    likely = nearest(key, holder.members) if len(at.problems) * len(holder.members) < _MOST_COMPARED else None
    if not likely and (at.read.is_guarded or at.is_tested_around()):
        return
    if index == 0 and name in _UNKNOWN:
        code, message = _UNKNOWN[name][0], f'{_UNKNOWN[name][1]} "{key}"'
    elif name == "outputs":
        code, message = "unknown-output", f'task "{at.keys[0]}" has no output "{key}"'
        if any(type(each) is str for each in at.keys[1:index]):
            message = f'{at.before(index)} has no "{key}"'
    else:
        code = _UNKNOWN.get(name, ("unknown-name",))[0]
        message = f'{at.before(index)} has no "{key}"'
    span = at.key_span(index)
    hint, fix = _listed(holder.members), None
    if likely:
        hint, fix = f'did you mean "{likely}"?', Fix(f'Write "{likely}"', (at.renaming(index, likely),))
    elif deeper := next((each for each in ("vars", "values", "outputs", "row") if each in holder.members), None):
        hint = f"{hint}; did you mean {at.before(index)}.{deeper}.{key}?"
    at.report(code, message, span, hint, fix, "hint" if at.read.is_guarded and index else "warning")


def _report_unparsed(at: Spot, index: int) -> None:
    text = at.before(index)
    start, end = at.span(at.path.start, at.path.start + len(text))
    fix = Fix("Parse it with fromJson()", (Edit(start, start, "fromJson("), Edit(end, end, ")")))
    message = f'{text} is text, so it has no "{at.keys[index]}"'
    at.report("unparsed-json", message, at.key_span(index), f"if it is JSON, write fromJson({text})", fix)


def _report_hyphen(at: Spot, index: int) -> None:
    key = str(at.keys[index])
    edit = at.renaming(index, key)
    message = f'Kestra reads the hyphen in ".{key}" as a subtraction'
    hint = f"write {at.before(index)}{edit.text}"
    at.report("not-portable", message, at.key_span(index), hint, Fix(f"Write {edit.text}", (edit,), True))


def _check_lacking_trigger(at: Spot, trigger: Symbol) -> None:
    if not (at.read.is_guarded or at.is_tested_around() or (at.keys and at.keys[0] in trigger.members)):
        hint = "add a trigger, or give a fallback, as in trigger.date ?? execution.startDate"
        at.report("no-trigger", "this flow has no trigger to read from", at.whole(), hint)


def _is_subtraction(key: str, holder: Symbol) -> bool:
    """Whether `a-b` is the member `a` less a number or a variable."""
    left, _, right = key.rpartition("-")
    return (left in holder.members or (bool(left) and _is_subtraction(left, holder))) and (
        right.isdecimal() or right in ROOT_NAMES
    )


def _listed(names: Collection[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"there {'is' if len(names) == 1 else 'are'} {', '.join(islice(names, _MOST_LISTED)) or 'none'}{more}"
