"""Running the workspace's flow tests."""

import asyncio
import re
from collections.abc import Iterator
from functools import partial

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from app.tui.shell.page import Page
from app.tui.watching.background import abandonable
from app.tui.watching.list_pane import ListPane
from app.tui.watching.poller import twin_of
from engine.testing.runner import Outcome, run_file, tally
from widgets import states, units
from widgets.line_list import LineList
from widgets.text import literal, plain_lines
from widgets.text_lines import Line, TextLines

_LABELLED = re.compile(r"(  \w+: {1,6})(.*)")  # as in `expected: equalTo 42`


def _lines(outcome: Outcome) -> Iterator[Line]:
    name = literal(outcome.name).append(f"  {units.duration(outcome.seconds)}" if outcome.seconds else "", "dim")
    yield Line(name, Text(f"{states.glyph(outcome.state)} ", states.style(outcome.state)), subject=outcome.path)
    for failure in outcome.failures:
        title, *facts = plain_lines(failure)
        yield Line(Text(title, "red"), Text("  "), failure, outcome.path)
        for line in facts:
            label, text = labelled.groups() if (labelled := _LABELLED.fullmatch(line)) else ("  ", line.lstrip())
            yield Line(Text(text), Text(f"  {label}", "dim"), failure, outcome.path)


class FlowTestsScreen(Page):
    """Each case as it ends, with what was expected and what was seen. Enter opens its file."""

    HINTS = ("run:Run again", "next_problem:Next failure", "edit", "copy", "back")

    def __init__(self, first: str | None = None) -> None:
        """The tests of the flow named `first` run before the others."""
        super().__init__()
        self._first = first
        self._pane = ListPane(TextLines(), title="Flow tests")
        self._is_testing = False

    def compose_panes(self) -> ComposeResult:
        yield self._pane

    def on_mount(self) -> None:
        self.app.keyboard.attempt(self.do_run)

    def cannot_run(self) -> str | None:
        return "The tests are running" if self._is_testing else None

    async def do_run(self) -> None:
        self._is_testing, view, workspace = True, self._pane.view, twin_of(self.app.workspace)
        outcomes: list[Outcome] = []
        view.show(())
        try:
            files = await asyncio.to_thread(workspace.flows.scan, tests=True)
            for file in sorted(files, key=lambda file: file.name != self._first):
                self._pane.set_status(f"running {file.path.name}")
                cases = run_file(workspace, file.path)
                while self.is_attached and (outcome := await abandonable(partial(next, cases, None))):
                    outcomes.append(outcome)
                    view.show([*view.lines, *_lines(outcome)])
        finally:
            self._is_testing = False
        if self.is_attached:
            view.empty = (
                f"There is no test yet. Open an execution, and {self._pane.key_of('save_as_test')} saves it as one."
            )
            view.redraw()
            self._sum_up(outcomes)

    def _sum_up(self, outcomes: list[Outcome]) -> None:
        style = "red" if any(outcome.failures for outcome in outcomes) else "green"
        status = Text.assemble((tally(outcomes) if outcomes else "", style))
        if any(document.unsaved for document in self.app.flows.files.all):
            status.append(" ─ tests read saved files, and some edits are unsaved", "yellow")
        self._pane.set_status(status)
        self.refresh_bars()

    def do_next_problem(self) -> None:
        if not self._pane.view.search(states.glyph("FAILED")):
            self.app.notify("No test has failed")

    @on(LineList.Chosen)
    def do_edit(self) -> None:
        if line := self._pane.view.current:
            self.app.keyboard.attempt(lambda: self.app.show("flows", line.subject))
