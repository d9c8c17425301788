"""The documentation of whatever is under the cursor."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from rich.text import Text
from textual.widgets import Static

from app.tui.flows.advice import advice_for
from app.tui.shell.keyboard import Keyboard
from engine.analysis.assist.hover import Hover, hover
from engine.model.problems import Problem
from engine.plugins.registry import PREFIX
from widgets.rows import SEVERITY_LOOKS
from widgets.text import literal_block
from widgets.topology import Node

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_DELAY = 0.12
_LONGEST_VALUE = 2000


class Docs:
    """Fills the Docs pane once the cursor rests. The help dialog shows the same text with more room."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen = screen
        self._body = screen.docs_pane.query_one(Static)
        self._shown = Text()

    def follow(self) -> None:
        if self._screen.topology_pane.place.display:
            self._screen.run_worker(self._follow, group="docs", exclusive=True)  # type: ignore[arg-type]

    async def _follow(self) -> None:
        await asyncio.sleep(_DELAY)
        if self._screen.flow and self._screen.assistant.is_current and self._screen.editor.intercept is None:
            keys = self._screen.app.keyboard.keys_of
            nothing = f"What is under the cursor is explained here.\n\n{keys('complete')} offers what can be written."
            self._show(await self.here() or Text(nothing, "dim"))
        elif self._screen.flow is None:
            self._show(Text("In a flow, what is under the cursor is explained here.", "dim"))

    def show_note(self, title: str, body: str) -> None:
        self._show(_explanation(Hover(title, body)))

    def show_problem(self, problem: Problem) -> None:
        self._show(_trouble(problem, self._screen.app.keyboard))

    def _show(self, text: Text) -> None:
        if text != self._shown:
            self._shown = text
            self._body.update(text)

    async def here(self) -> Text:
        screen, study = self._screen, self._screen.study
        if study is None or study.document is None:
            return Text()
        node = screen.topology_pane.view.current if screen.topology_pane.view.has_focus else None
        offset = screen.editor.index((node.first, node.column) if node else screen.editor.cursor_location)
        found = await screen.assistant.think(partial(hover, study.document, offset, screen.app.workspace))
        finding = None if node else screen.assistant.finding_here()
        failure = screen.marks.failure(screen.task_id) if screen.task_id else None
        parts = [
            literal_block(failure.reason, "red") if failure else None,
            _data_flow(node) if node else finding and _trouble(finding.problem, screen.app.keyboard),
            _explanation(found) if found else None,
        ]
        return Text("\n\n").join(filter(None, parts))


def _trouble(problem: Problem, keyboard: Keyboard) -> Text:
    """In full, since the editor's border has room for only the start of it."""
    message = literal_block(problem.message, SEVERITY_LOOKS[problem.severity][1])
    advice = advice_for(problem, keyboard)
    return Text("\n").join([message, literal_block(advice)] if advice else [message])


def _data_flow(node: Node) -> Text:
    lines = [Text.assemble(("← ", "cyan"), literal_block(name)) for name in node.reads]
    if node.read_by:
        given = f"{', '.join(node.gives)}, " if node.gives else ""
        lines.append(Text.assemble(("→ ", "magenta"), literal_block(f"{given}read by {', '.join(node.read_by)}")))
    return Text("\n").join(lines)


def _explanation(found: Hover) -> Text:
    parts = [literal_block(found.title.removeprefix(PREFIX), "bold")]
    if found.last_value is not None:
        value = literal_block(found.last_value[:_LONGEST_VALUE], "green")
        parts.append(Text.assemble(("= ", "green"), value, (" in the last run", "dim")))
    parts += (Text(f"{time:%a %d %b %H:%M %Z}", "green") for time in found.next_times)
    if found.body:
        parts.append(literal_block(found.body))
    if found.example:
        parts.append(literal_block(f"\n{found.example}", "cyan"))
    return Text("\n").join(parts)
