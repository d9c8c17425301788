"""The panes around the editor: the flow list, the topology, the problems, and the first run's welcome."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich.text import Text
from textual import on
from textual.widgets import Static

from app.tui.flows.advice import advice_for
from app.tui.flows.study import Finding
from app.tui.shell.keyboard import Keyboard
from app.tui.shell.pane import Pane
from app.tui.watching.list_pane import ListPane
from widgets import states
from widgets.flow_list import Entry, FlowList, Notes
from widgets.line_list import LineList
from widgets.rows import SEVERITY_LOOKS, tally
from widgets.text import literal
from widgets.text_lines import Line, TextLines
from widgets.topology import TopologyTree

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_HALF_A_DAY = 12 * 3600


class FlowsPane(ListPane[FlowList]):
    """Moving shows each file in the editor, and Enter goes there."""

    def __init__(self, screen: "FlowsScreen") -> None:
        hints = ("run", "edit", "add:New", "search", "rename", "duplicate", "delete", "undo", "next_pane")
        super().__init__(FlowList(self._notes), title="Flows", id="flows", hints=hints)
        self._flows = screen

    def _notes(self, entry: Entry) -> Notes:
        assert entry.path
        document = self._flows.files.get(entry.path)
        watching = self._flows.watching
        execution = watching.latest.get(entry.flow) if watching and entry.flow else None
        glyph = Text(states.glyph(execution.state), states.style(execution.state)) if execution else Text(" ")
        aside = tally(self._flows.problem_counts.of(entry.path)) if entry.flow else Text()
        if not aside and execution and execution.ended and self.size.width >= 26:
            # A moment, not an age, which an idle screen would have to keep correcting.
            is_recent = time.time() - execution.ended < _HALF_A_DAY
            aside = Text(time.strftime("%H:%M" if is_recent else "%d %b", time.localtime(execution.ended)), "dim")
        return Notes(glyph, bool(document and document.unsaved), aside)

    @on(LineList.Moved)
    def _show_file(self) -> None:
        if (entry := self.view.current) and (path := entry.path):
            self.app.keyboard.attempt(lambda: self._flows.navigator.open(path))

    @on(LineList.Chosen)
    def do_edit(self) -> None:
        self._show_file()
        if self._is_showing():
            self._flows.editor_pane.enter()

    def _is_showing(self) -> bool:
        entry, document = self.view.current, self._flows.document
        return bool(entry and document and entry.path == document.path)

    def cannot_delete(self) -> str | None:
        return None if self._is_showing() else "This file is not one that the editor can open"

    cannot_rename = cannot_duplicate = cannot_delete

    async def do_add(self) -> None:
        await self._flows.commands.do_new_flow()

    async def do_rename(self) -> None:
        await self._flows.commands.rename()

    async def do_duplicate(self) -> None:
        await self._flows.commands.do_duplicate()

    def do_delete(self) -> None:
        self._flows.commands.delete()


class TopologyPane(ListPane[TopologyTree]):
    """Moving takes the editor along. Enter goes to the editor, or opens a subflow."""

    def __init__(self, screen: "FlowsScreen") -> None:
        hints = ("run", "run_with_inputs", "edit", "back:Flows", "debug", "breakpoint", "mock", "run_to_here")
        super().__init__(TopologyTree(screen.marks.look), title="Topology", id="topology", hints=hints)
        self._flows = screen

    @on(LineList.Moved)
    def _take_editor_along(self) -> None:
        if node := self.view.current:
            self._flows.editor.go_to(node.first)
            self._flows.follow_cursor()

    @on(LineList.Chosen)
    def _open(self) -> None:
        if (node := self.view.current) and (calls := node.calls):
            self.app.keyboard.attempt(lambda: self._flows.navigator.jump(self._flows.library.path_of(*calls)))
        else:
            if node and not node.first <= self._flows.editor.cursor_location[0] <= node.last:
                self._take_editor_along()
            self._flows.do_edit()


class ProblemsPane(ListPane[TextLines]):
    """The open file's problems, in the order of its text."""

    def __init__(self, screen: "FlowsScreen") -> None:
        super().__init__(TextLines(), title="Problems", id="problems", hints=("fix", "fix_all", "edit", "next_tab"))
        self._flows = screen

    def show(self, findings: Sequence[Finding], empty: str) -> None:
        self.view.empty = empty
        self.view.show(_line(finding, self.app.keyboard) for finding in findings)
        self.set_title(Text.assemble("Problems", (f" {len(findings)}", "bold") if findings else ""))

    def point_at(self, place: tuple[int, int]) -> None:
        self.view.move_to(next((index for index, line in enumerate(self.view.lines) if line.subject.start == place), 0))

    @on(LineList.Moved)
    def _take_editor_along(self) -> None:
        if line := self.view.current:
            self._flows.editor.go_to(*line.subject.start)
            self._flows.refresh_bars()

    @on(LineList.Chosen)
    def do_edit(self) -> None:
        self._take_editor_along()
        self._flows.do_edit()

    def cannot_fix(self) -> str | None:
        line, authoring = self.view.current, self._flows.authoring
        return None if line and authoring and authoring.remedies(line.subject) else "This has no ready fix"

    async def do_fix(self) -> None:
        assert self.view.current and self._flows.authoring
        await self._flows.authoring.fix(self.view.current.subject)

    cannot_complete, do_complete = cannot_fix, do_fix


def _line(finding: Finding, keyboard: Keyboard) -> Line:
    problem, (row, column) = finding.problem, finding.start
    letter, style = SEVERITY_LOOKS[problem.severity]
    text = literal(problem.message)
    if advice := advice_for(problem, keyboard):
        text.append("; ", "dim").append(literal(advice, "dim"))
    if problem.fix:
        text.append("  fix: ", "green").append(literal(problem.fix.title, "green"))
    label = Text.assemble((letter, f"bold {style}"), (f" {f'{row + 1}:{column + 1}':<7}", "dim"))
    return Line(text, label, problem.message, finding)


class WelcomePane(Pane):
    """Stands in for the whole workbench while no file is open."""

    DEFAULT_CSS = """
    WelcomePane {
        align: center middle;
        & > * { width: 60; max-width: 100%; }
        & > Static { padding: 1 2; }
        & > TextLines { width: 60; height: 3; }
    }
    """
    _CHOICES = (
        ("add_examples", "Try an example", "copies the examples here"),
        ("new_flow", "Write a new flow", "blank, or from a template"),
        ("open_folder", "Open another folder", ""),
    )

    def __init__(self, screen: "FlowsScreen") -> None:
        self._flows = screen
        self._menu = TextLines()
        self._menu.show(
            Line(Text.assemble(f"{label:<22}", (note, "dim")), Text(" "), subject=action)
            for action, label, note in self._CHOICES
        )
        folder = literal(f"{screen.app.workspace.root.name}/", "blue")
        heading = Text.assemble(("Write, run and debug Kestra flows.\n\n", "bold"), "No flows yet in ", folder)
        keys = screen.app.keyboard.keys_of
        after = Text(f"Or paste a flow. {keys('run')} runs it, and {keys('help')} explains it.", "dim")
        super().__init__(Static(heading), self._menu, Static(after), title="Welcome", hints=("new_flow", "quit"))

    @on(LineList.Chosen)
    def _choose(self) -> None:
        assert self._menu.current
        self._flows.app.keyboard.perform(self._menu.current.subject)
