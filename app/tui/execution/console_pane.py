"""The console of the execution view."""

import re
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.text import Text
from textual import on

from app.tui.execution.live import LiveExecution
from app.tui.shell.pane import Pane
from app.tui.watching.background import abandonable
from app.tui.watching.facts import first_lines
from engine.errors import FlowdeckError
from widgets.console import Console, Suggestion
from widgets.text import literal, plain_lines
from widgets.value_tree import summary, value_style, value_text

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp
    from engine.execution.context import RunContext

_EMPTY = """Type an expression, such as outputs or inputs.name | upper.
Braces are optional. Tab completes; PgUp and PgDn scroll."""
_LINES_OF_A_RESULT = 200
_VALUES_SHOWN = 30
# A variable and keys into it, which can be read without calling anything.
_PATH_AT_END = re.compile(r"(?<![\w.)\]'])\w+(?:\.\w+|\['[^']*'\]|\[\d+\])+$")


class ConsolePane(Pane):
    """Evaluates expressions as the selected task run would."""

    app: "FlowdeckApp"
    _HISTORY: ClassVar[list[str]] = []

    def __init__(self) -> None:
        self.prompt = Console(self._suggest, self._HISTORY, empty=_EMPTY)
        super().__init__(self.prompt, title="Console", id="console", hints=("back:Leave", "next_pane"))
        self._live: LiveExecution | None = None
        self._built: tuple[object, RunContext] | None = None
        self._last_result: str | None = None

    def show(self, live: LiveExecution) -> None:
        self._live = live
        live.listeners.append(self._name_the_task)
        self._name_the_task()

    def _name_the_task(self) -> None:
        run = self._live.selected if self._live else None
        self.set_status(f"as {self._live.label(run)}" if self._live and run else "")

    def _run_context(self) -> "RunContext":
        from engine.execution.inspection import stored_context

        live = self._live
        assert live is not None
        number = live.selected.number if live.selected else None
        place = live.execution.id, live.revision, number
        if self._built is None or self._built[0] != place:
            self._built = place, stored_context(live.workspace, live.execution.id, number)
        return self._built[1]

    def _suggest(self, before: str) -> list[Suggestion]:
        from engine.analysis.assist.in_expressions import complete_in_console

        try:
            context = self._run_context()
        except FlowdeckError:
            return []
        found = complete_in_console(context.run.document, before, len(before), context.workspace, context.variables())
        suggestions: list[Suggestion] = []
        for each in (each for each in found if not context.run.masker.holds(each.label)):
            completed = before[: each.start] + each.text[: each.cursor]
            value = _value_at_end(context, completed) if len(suggestions) < _VALUES_SHOWN else None
            suggestions.append(Suggestion(each.label, value or each.detail, completed, each.text[each.cursor :]))
        return suggestions

    @on(Console.Submitted)
    def _submitted(self, event: Console.Submitted) -> None:
        self.run_worker(self._evaluate(event.expression))

    async def _evaluate(self, expression: str) -> None:
        from engine.execution.console import answer

        try:
            # In a thread, since http() and read() take their time.
            result = await abandonable(partial(answer, self._run_context(), expression))
            lines = list(_result_lines(expression, result.value, result.kind))
            self._last_result = value_text(result.value, indent=2)
        except FlowdeckError as error:
            lines = [Text(line, "red") for line in plain_lines(str(error))]
        self.prompt.answer(expression, lines)

    def cannot_copy(self) -> str | None:
        return "No expression has given a result yet" if self._last_result is None else None

    def do_copy(self) -> None:
        self.app.copy_to_clipboard(self._last_result or "")


def _value_at_end(context: "RunContext", expression: str) -> str | None:
    from engine.execution.console import answer

    try:
        return summary(answer(context, path[0]).value)[:200] if (path := _PATH_AT_END.search(expression)) else None
    except FlowdeckError:
        return None


def _result_lines(expression: str, value: object, kind: str) -> Iterator[Text]:
    text = value_text(value)
    lines = first_lines(text if len(text) < 60 else value_text(value, indent=2), _LINES_OF_A_RESULT)
    yield from (Text(line, value_style(value)) for line in lines[:-1])
    yield Text.assemble((lines[-1], value_style(value)), (f"   ({kind})", "dim"))
    if "{{" in text and not expression.startswith("render("):
        yield literal(f"It still holds an expression; try render({expression.strip('{} ')})", "yellow")
