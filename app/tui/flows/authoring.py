"""The actions that need to understand the flow: fixes, definitions, renaming, and going from problem to problem.

Importing this imports the analysis, so the screen does it after its first frame.
"""

from typing import TYPE_CHECKING

from app.tui.flows.completing import Completing
from app.tui.flows.docs import Docs
from app.tui.flows.remedies import Remedy, remedies_for
from app.tui.flows.study import Finding, Study
from app.tui.shell.dialogs import Prompt
from engine.analysis import diagnose
from engine.analysis.assist.navigation import definition, named_at, rename
from engine.analysis.fixing import apply_edits, fix_all
from engine.errors import FlowdeckError
from engine.model.document import Document
from engine.model.problems import Problem, Source
from engine.model.records import State
from widgets.units import count

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_NO_PROBLEM = "There is no problem or failure to go to"


class Authoring:
    """Each action first waits for the study of the text as it stands, so that no edit lands on stale offsets."""

    def __init__(self, screen: "FlowsScreen") -> None:
        self._screen, self._editor, self._app = screen, screen.editor, screen.app
        self.docs = Docs(screen)
        self.completing = Completing(screen, self)

    def _lacks_flow(self) -> str | None:
        return None if self._screen.flow else "Open a flow first"

    cannot_definition = cannot_rename = _lacks_flow

    async def _study(self) -> Study:
        await self._screen.assistant.caught_up()
        if self._screen.study is None or not self._screen.assistant.is_current:
            raise FlowdeckError("this text could not be analysed")
        return self._screen.study

    async def _document(self) -> Document:
        if (document := (await self._study()).document) is None:
            raise FlowdeckError("this is not a flow")
        return document

    @property
    def _offset(self) -> int:
        view = self._screen.topology_pane.view
        node = view.current if view.has_focus else None
        return self._editor.index((node.first, node.column) if node else self._editor.cursor_location)

    async def do_help(self) -> None:
        from app.tui.shell.help import Help

        await self._screen.assistant.caught_up()
        is_on_text = self._screen.pane in (self._screen.editor_pane, self._screen.topology_pane)
        self._app.push_screen(Help(self._app.keyboard, await self.docs.here() if is_on_text else None))

    # Problems

    def cannot_next_problem(self) -> str | None:
        has_problems = self._screen.study and self._screen.study.findings
        has_failed = self._screen.live and self._screen.live.execution.state is State.FAILED
        is_unknown = self._screen.flow and not self._screen.assistant.is_current
        return None if has_problems or has_failed or is_unknown else _NO_PROBLEM

    async def do_next_problem(self) -> None:
        """Errors, then the task that failed, then everything else."""
        study, here = await self._study(), self._editor.cursor_location
        errors = [finding.start for finding in study.findings if finding.rank == 0]
        failure = None if errors else self._screen.marks.failure()
        if failure and (failure.task_id != self._screen.task_id or not study.findings):
            self._screen.navigator.go_to_task(failure.task_id)
            self._app.notify(failure.reason, severity="error")
        elif places := errors or [finding.start for finding in study.findings]:
            self._editor.go_to(*next((place for place in places if place > here), places[0]))
            self._screen.problems_pane.point_at(self._editor.cursor_location)
            self._screen.show_below(self._screen.problems_pane)
        else:
            self._app.notify(_NO_PROBLEM)
        self._screen.editor_pane.enter()

    def remedies(self, finding: Finding | None) -> list[Remedy]:
        return remedies_for(finding, self._screen) if finding and self._screen.assistant.is_current else []

    def remedies_here(self) -> list[Remedy]:
        return self.remedies(self._screen.assistant.finding_here())

    async def fix(self, finding: Finding) -> None:
        if finding in (await self._study()).findings and (remedies := self.remedies(finding)):
            self._app.keyboard.attempt(remedies[0].apply)

    @property
    def safe_fixes(self) -> int:
        findings = self._screen.study.findings if self._screen.study and self._screen.flow else []
        return sum(bool(each.problem.fix and each.problem.fix.safe) for each in findings)

    def cannot_fix_all(self) -> str | None:
        return None if self.safe_fixes else "No fix is a safe one"

    async def do_fix_all(self) -> None:
        document, workspace = self._screen.current(), self._app.workspace
        text = document.text

        def problems(text: str) -> list[Problem]:
            return diagnose(workspace.load(Source(text, document.path)), workspace)

        fixed = await self._screen.assistant.think(lambda: fix_all(text, problems))
        if fixed and self._editor.text == text:
            self._editor.rewrite(fixed[0])
            self._app.notify(f"Mended {count(fixed[1], 'problem')}")

    # Names

    async def do_definition(self) -> None:
        document, offset = await self._document(), self._offset
        found = await self._screen.assistant.think(lambda: definition(document, offset, self._app.workspace))
        if found is None:
            raise FlowdeckError("nothing here has a definition", hint="try a task, input, variable, subflow or file")
        self._screen.navigator.jump(found.path or self._screen.current().path)
        self._editor.go_to(*self._editor.locate(min(found.start, len(self._editor.text))))

    async def do_rename(self) -> None:
        document = await self._document()
        if (named := named_at(document, self._offset)) is None:
            hint = "a flow is renamed in the list of flows"
            raise FlowdeckError("put the cursor on a task, an input or a variable", hint=hint)
        prompt = Prompt(f"Rename the {named.kind}", named.name, check=lambda name: rename(document, named, name))
        if (name := await self._app.ask(prompt)) is None:
            return
        if self._screen.current().readable != document.source.text:
            raise FlowdeckError("the file changed meanwhile, so nothing was renamed")
        edits, row = rename(document, named, name), self._editor.cursor_location[0]
        self._editor.rewrite(apply_edits(self._editor.text, edits))
        self._editor.go_to(row)
        if named.kind == "task" and self._screen.flow:
            self._app.runner.rename_task(self._screen.flow.name, named.name, name)
        self._app.notify(f"Renamed in {count(len(edits), 'place')}")
