"""What the inspector says about a task run: its properties as rendered, its attempts and its metrics."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple, get_args

from msgspec import structs
from rich.text import Text

from app.tui.watching.facts import fact, heading, name_width
from engine.masking import MASK
from engine.model.base import Model
from engine.model.models import model_shape
from engine.model.nodes import NOWHERE, Mapping, Node, Scalar, Sequence, scalars_in
from engine.model.records import Execution, Stateful, TaskRun
from engine.model.specs import TaskSpec
from widgets import states, units
from widgets.text import fit, plain, plain_lines
from widgets.text_lines import Line
from widgets.timeline import whereabouts
from widgets.value_tree import value_text

_SOURCES = {
    "mock": "This task was mocked, and did not run.",
    "reuse": "This result was reused from an earlier execution.",
    "cache": "This result came from the task cache.",
}


@cache
def _credential_keys(model: type[Model]) -> frozenset[str]:
    """The properties that hold credentials, in a type and in the groups of properties inside it."""
    keys: set[str] = set()
    pending: list[Any] = [model]
    seen: set[type] = set()
    while pending:
        kind = pending.pop()
        if isinstance(kind, type) and issubclass(kind, Model) and kind not in seen:
            seen.add(kind)
            keys.update(key for key, declared in model_shape(kind).spellings.items() if declared.credential)
            pending.extend(info.type for info in structs.fields(kind))
        pending.extend(get_args(kind))
    return frozenset(keys)


def _leaves(node: Node, path: tuple[str, ...], child_tasks: set[int]) -> Iterator[tuple[tuple[str, ...], Scalar]]:
    if isinstance(node, Scalar):
        yield path, node
    elif isinstance(node, Sequence):
        for index, item in enumerate(node.items):
            yield from _leaves(item, (*path, f"[{index}]"), child_tasks)
    elif isinstance(node, Mapping) and id(node) not in child_tasks:
        for key, value in node.entries.items():
            yield from _leaves(value, (*path, key), child_tasks)


class _Property(NamedTuple):
    """`rendered` is None if there is no expression in it, or the task never came to render it."""

    name: str
    written: str
    rendered: str | None
    origin: str = ""


def _properties(spec: TaskSpec | None, rendered: dict[str, str]) -> Iterator[_Property]:
    unplaced = dict(rendered)
    if spec:
        own = {id(scalar) for scalar in scalars_in(spec.written)}
        credentials = frozenset[str]().union(*map(_credential_keys, spec.plugins))
        for path, scalar in _leaves(spec.node, (), {id(child.written) for child in spec.children}):
            written, result = scalar.text, rendered.get(scalar.text)
            unplaced.pop(written, None)
            if not credentials.isdisjoint(path):
                written, result = written if "{{" in written else MASK, result and MASK
            origin = "" if id(scalar) in own else "workspace defaults" if scalar.start == NOWHERE else "pluginDefaults"
            if path != ("id",):
                yield _Property(".".join(path).replace(".[", "["), written, result, origin)
    # Templates that the flow's text does not hold, such as a script read from a file.
    yield from (_Property("template", template, result) for template, result in unplaced.items())


def _property_lines(shown: _Property, width: int) -> list[Line]:
    """One line stands above its result. A script comes as it ran first, since that is what its errors speak of."""
    name, written, rendered, origin = shown
    if rendered is None:
        lines = [*fact(name, written, width=width)]
    elif "\n" in written.rstrip("\n") + rendered.rstrip("\n"):
        lines = [*fact(name, rendered, width=width), *fact("  as written", written, "dim", width=width)]
    else:
        lines = [*fact(name, written, "dim", width=width), *fact("", rendered, width=width, lead="→")]
    lines[0].text.append(f"  ({origin})" if origin else "", "dim")
    return lines


def property_lines(spec: TaskSpec | None, run: TaskRun, foreseen: dict[str, str] | None = None) -> Iterator[Line]:
    """Each property with what it rendered to or, for a task that has yet to run, with what is `foreseen`."""
    properties = list(_properties(spec, foreseen or run.rendered))
    width = name_width(each.name for each in properties)
    if run.error:
        yield from fact("error", run.error, "red", width=width)
    if note := "Not run yet. This is how it would render now." if foreseen else _SOURCES.get(run.source or ""):
        yield Line(Text(note, "magenta"))
    for each in properties:
        yield from _property_lines(each, width)


def history_lines(record: Stateful) -> Iterator[Line]:
    """Each state, when it was entered and how long it lasted."""
    for (state, start), (_, end) in pairwise([*record.history, (record.state, None)]):
        assert start is not None
        lasted = "" if end is None else units.duration(end - start)
        glyph, style = states.badge(state)
        yield Line(
            Text.assemble("  ", (f"{units.clock(start, millis=True)}  ", "dim"), (fit(glyph, 14), style), lasted)
        )


def attempt_lines(run: TaskRun, now: float) -> Iterator[Line]:
    for number, attempt in enumerate(run.attempts, 1):
        title = Text(f"Attempt {number} of {len(run.attempts)}, {units.duration(attempt.duration(now))}", "bold")
        yield Line(title.append(f" on {plain(attempt.worker)}" if attempt.worker else ""))
        yield from history_lines(attempt)
        for line in plain_lines(attempt.error) if attempt.error else ():
            yield Line(Text(line, "red"), Text("  "), attempt.error)
    if not run.attempts or len(run.history) > len(run.attempts[0].history) + 1:
        yield Line(Text("The task run", "bold"))
        yield from history_lines(run)
    if place := whereabouts(run, now):
        yield from fact("worker", place)


def metric_cells(run: TaskRun) -> list[tuple[str, str, str, str]]:
    """Name, value, type and tags."""
    return [
        (
            metric.name,
            units.duration(metric.value) if metric.type == "timer" else f"{metric.value:,.12g}",
            metric.type,
            pairs(metric.tags.items()),
        )
        for metric in run.metrics
    ]


def pairs(items: Iterable[tuple[str, Any]]) -> str:
    """`color=green size=3`, each value cut short."""
    return " ".join(f"{key}={plain(value_text(value)[:60])}" for key, value in items)


def extent(execution: Execution) -> str:
    """`only load` for a run of one task, whose state says nothing of the whole flow."""
    return f"only {execution.options.only}" if execution.options and execution.options.only else ""


def execution_lines(execution: Execution, now: float) -> Iterator[Line]:
    """All that is known of an execution as a whole."""
    took = units.duration(execution.duration(now))
    yield Line(Text.assemble(states.badge(execution.state), f" after {took}" if execution.ended else ""))
    if execution.error:
        yield from fact("error", execution.error, "red")
    facts = {
        "id": execution.id,
        "flow": execution.flow_name,
        "revision": str(execution.revision),
        "started": units.stamp(execution.started),
        "ran": extent(execution),
        "by": execution.trigger_id or {"hand": "hand", "api": "the API", "trigger": "a trigger"}[execution.origin],
        "subflow of": execution.parent_id,
        "replay of": execution.original_id,
        "retried by": execution.successor_id,
    }
    for name, text in facts.items():
        yield from fact(name, text) if text else ()
    for title, values in (("Inputs", execution.inputs), ("Outputs", execution.outputs), ("Labels", execution.labels)):
        if values:
            yield from heading(title)
        for name, value in values.items():
            yield from fact(name, value_text(value), width=name_width(values))
