"""Two executions side by side: revision, inputs, each task's state, time and outputs, and the flow's text."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rich.text import Text
from textual.app import ComposeResult

from app.tui.flows.comparing import difference
from app.tui.shell.page import Page
from app.tui.watching.list_pane import ListPane
from engine.errors import FlowdeckError
from engine.model.records import Execution, Stateful, TaskRun
from engine.store.executions import KEY_OF
from engine.workspace import Workspace
from widgets import states, units
from widgets.text import fit, literal, plain
from widgets.text_lines import Line, TextLines
from widgets.timeline import outline, run_label
from widgets.value_tree import value_text

_NAME, _SIDE = 26, 22
_DIFF_STYLES = {"-": "red", "+": "green"}
_NOT_RUN = {"reuse": "reused", "mock": "mocked", "cache": "cached"}
_LONGEST_VALUE = 300


class Side(NamedTuple):
    """An execution with all that is compared."""

    execution: Execution
    runs: Sequence[TaskRun]
    source: str


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping) and (value or not name):
        for key, item in value.items():
            yield from _leaves(item, f"{name}.{key}" if name else key)
    else:
        yield name, value


def _changes(before: Mapping[str, Any], after: Mapping[str, Any], indent: str = "  ") -> Iterator[Line]:
    old, new = dict(_leaves(before)), dict(_leaves(after))
    for name in old | new:
        # As JSON, so that 1, "1" and true differ.
        texts = [value_text([side[name]])[1:-1] if name in side else None for side in (old, new)]
        for sign, text in zip("-+", texts, strict=True):
            if text is not None and texts[0] != texts[1]:
                change = literal(f"{name}: {text}", _DIFF_STYLES[sign], _LONGEST_VALUE)
                yield Line(change, Text(f"{indent}{sign} ", _DIFF_STYLES[sign]), text)


def _outcomes(name: str, old: Stateful | None, new: Stateful | None, now: float) -> Line:
    line = Text(fit(plain(name), _NAME))
    for record in (old, new):
        if record is None:
            line.append(fit("did not run", _SIDE), "dim")
        else:
            badge, style = states.badge(record.state)
            source = record.source if isinstance(record, TaskRun) else None
            took = _NOT_RUN[source] if source else units.duration(record.duration(now))
            line.append(fit(badge, _SIDE - 10), style).append(f"{took:>7}   ", "dim" if source else "")
    ran = not any(isinstance(record, TaskRun) and record.source for record in (old, new))
    if old and new and ran and abs(change := new.duration(now) - old.duration(now)) >= 0.001:
        notable = abs(change) > max(0.05, old.duration(now) / 10)
        style = "dim" if not notable else "yellow" if change > 0 else "green"
        line.append(f"{'+' if change > 0 else '-'}{units.duration(abs(change))}", style)
    return Line(line)


def _section(title: str, lines: Iterator[Line]) -> Iterator[Line]:
    body = list(lines)
    yield from (Line(Text()), Line(Text.assemble((title, "bold"), ("" if body else "  the same", "dim"))), *body)


def _tasks(old: Side, new: Side, now: float) -> Iterator[Line]:
    before, after = ({row.run.address: row for row in outline(side.runs)} for side in (old, new))
    for address, row in (before | after).items():
        was, is_now = (side[address].run if address in side else None for side in (before, after))
        yield _outcomes("  " * (row.depth + 1) + run_label(row.run), was, is_now, now)
        if was and is_now:
            yield from _changes(was.outputs, is_now.outputs, "  " * (row.depth + 2))


def compare(old: Side, new: Side, now: float) -> Iterator[Line]:
    both = (old.execution, new.execution)
    facts = {
        "": [f"{sign} {execution.id[:8]}" for sign, execution in zip("-+", both, strict=True)],
        "Flow": [execution.flow_id for execution in both],
        "Revision": [str(execution.revision) for execution in both],
        "Started": [units.stamp(execution.started) for execution in both],
    }
    for name, texts in facts.items():
        yield Line(Text(fit(name, _NAME) + "".join(fit(plain(text), _SIDE) for text in texts), "" if name else "bold"))
    yield _outcomes("Result", *both, now)
    yield from _section("Inputs", _changes(old.execution.inputs, new.execution.inputs))
    yield from _section("Tasks", _tasks(old, new, now))
    yield from _section("Outputs", _changes(old.execution.outputs, new.execution.outputs))
    yield from _section("Source", iter(difference(old.source, new.source)))


class ComparisonScreen(Page):
    """The older execution is `-`, and the newer `+`."""

    HINTS = ("search", "copy", "back")

    def __init__(self, old: Side, new: Side, now: float) -> None:
        super().__init__()
        self._pane = ListPane(TextLines(), title=f"Comparing {old.execution.id[:8]} with {new.execution.id[:8]}")
        self._pane.view.show(compare(old, new, now))

    def compose_panes(self) -> ComposeResult:
        yield self._pane


def comparison_of(workspace: Workspace, chosen: Sequence[Execution]) -> ComparisonScreen:
    """Two executions, or one and the execution of its flow before it."""
    store = workspace.store
    if len(chosen) == 1:
        earlier = f"WHERE namespace = ? AND flow_id = ? AND key < {KEY_OF} ORDER BY key DESC LIMIT 1"
        chosen = [*chosen, *store.executions.select(earlier, (chosen[0].namespace, chosen[0].flow_id, chosen[0].id))]
        if len(chosen) == 1:
            raise FlowdeckError("this flow has no earlier execution", hint="mark two in the list to compare them")
    if len(chosen) != 2:
        raise FlowdeckError("mark two executions to compare them")
    old, new = (
        Side(
            each,
            store.executions.task_runs(each.id),
            store.revisions.source(each.namespace, each.flow_id, each.revision),
        )
        for each in sorted((store.executions.find(each.id) for each in chosen), key=lambda each: each.started)
    )
    return ComparisonScreen(old, new, time.time())
