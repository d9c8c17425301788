"""Running and debugging the flow in the editor."""

import re
import shlex
from typing import TYPE_CHECKING

from app.tui.execution.controls import ExecutionControls
from app.tui.flows.advice import advice_for
from app.tui.shell.dialogs import Prompt
from engine.analysis import diagnose
from engine.errors import FlowdeckError
from engine.execution import control
from engine.execution.detached import FlowText, Refused, Start
from engine.model.document import Document, flat_inputs
from engine.model.problems import Problem, Source
from engine.model.records import Breakpoint, State

if TYPE_CHECKING:
    from app.tui.flows.screen import FlowsScreen

_ABOUT_INPUTS = ("invalid-input", "unknown-input")
_FALLBACK = re.compile(r"\?\?|\bdefault\b|\bdefined\b")


class Running:
    """The Flows screen's actions that start executions, and set up how they run."""

    def __init__(self, screen: "FlowsScreen", controls: ExecutionControls) -> None:
        self._controls = controls
        self._screen, self._app, self._runner = screen, screen.app, screen.app.runner
        self._secret_inputs: dict[str, dict[str, str]] = {}  # Remembered only while the app is open.
        self._offered_schedule: set[str] = set()

    def _lacks_flow(self) -> str | None:
        return None if self._screen.flow else "Open a flow first"

    def _lacks_task(self) -> str | None:
        return self._lacks_flow() or (None if self._screen.task_id else "Put the cursor in a task first")

    def cannot_rerun_from_here(self) -> str | None:
        return self.cannot_open_execution() or self._lacks_task()

    def cannot_open_execution(self) -> str | None:
        return None if self._screen.live else "This flow has not run yet"

    cannot_run_with_inputs = cannot_debug = cannot_copy_command = cannot_clear_debugging = _lacks_flow
    cannot_run_to_here = cannot_breakpoint = cannot_break_when = cannot_mock = _lacks_task

    @property
    def _name(self) -> str:
        assert self._screen.flow
        return self._screen.flow.name

    async def _task_id(self) -> str:
        """The task under the cursor, once any lines that were just typed have been taken into account."""
        await self._screen.assistant.caught_up()
        if (task_id := self._screen.task_id) is None:
            raise FlowdeckError("put the cursor in a task first")
        return task_id

    def _load(self) -> Document:
        """The text as it is at this key, which the last analysis may not have seen."""
        opened, study = self._screen.current(), self._screen.study
        if opened.readable != opened.text:
            raise FlowdeckError(f"{opened.path.name} is not UTF-8", hint="retype the characters shown as \ufffd")
        if study and study.document and study.text == opened.text:
            return study.document
        return self._app.workspace.load(Source(opened.text, opened.path))

    # Running

    def cannot_run(self) -> str | None:
        return None if self._screen.study else self._lacks_flow()

    async def do_run(self) -> None:
        if self._screen.study and self._screen.study.document is None:
            self._app.keyboard.perform("run_tests")
        else:
            await self._start()

    async def do_run_with_inputs(self) -> None:
        await self._start(ask=True)

    async def do_debug(self) -> None:
        live = self._screen.live
        if live and live.held:
            self._controls.do_debug()
        elif live and live.execution.state is State.PAUSED:
            await self._runner.resume(live)
        else:
            await self._start(debug=True)

    async def do_run_to_here(self) -> None:
        await self._start(debug=True, stop_after=await self._task_id())

    async def do_rerun_from_here(self) -> None:
        live, task_id = self._screen.live, await self._task_id()
        assert live
        self._refuse_errors(self._load())
        # In a loop, start at the iteration that is selected.
        start = live.selected.number if live.selected and live.selected.task_id == task_id else task_id
        if execution_id := await self._runner.rerun(live, start):
            self._screen.watch_execution(execution_id)

    def _refuse_errors(self, document: Document) -> None:
        if document.errors:
            # The analysis knows the cause where the loader has only the parser's complaint.
            errors = (each for each in diagnose(document, self._app.workspace) if each.severity == "error")
            self._screen.show_below(self._screen.problems_pane)
            raise self._not_run(next(errors, document.errors[0]), document)

    def _not_run(self, problem: Problem, document: Document, hint: str | None = None) -> FlowdeckError:
        line, column = document.source.position(problem.start)
        self._screen.editor.go_to(line - 1, column - 1)
        hint = hint or advice_for(problem, self._app.keyboard)
        return FlowdeckError(f"Not run. Line {line}: {problem.message}", hint=hint)

    def _schedule_needed(self, document: Document) -> str | None:
        """A schedule to offer, once, for a flow that reads `trigger.date` with nothing to fall back on."""
        name = document.flow.name
        if name in self._offered_schedule or self._runner.setup(name).trigger_id:
            return None
        uses = (line for line in document.source.text.splitlines() if "trigger.date" in line and "{{" in line)
        if all(_FALLBACK.search(line) for line in uses):
            return None
        from engine.scheduling.timetable import schedules_of

        return next((trigger.id for trigger in schedules_of(document)), None)

    async def _start(self, *, ask: bool = False, debug: bool = False, stop_after: str | None = None) -> None:
        document = self._load()
        self._refuse_errors(document)
        name = document.flow.name
        setup, declared = self._runner.setup(name), flat_inputs(document.flow.inputs)
        if (schedule := self._schedule_needed(document)) or ask:
            from app.tui.flows.inputs import Answer, RunForm
            from engine.execution.inspection import draft_context

            ask, start_as = True, setup.trigger_id or schedule
            last = Answer(setup.inputs | self._secret_inputs.get(name, {}), debug, start_as, setup.date)
            if (answer := await self._app.ask(RunForm(draft_context(self._app.workspace, document), last))) is None:
                return
            secret = {key: text for key, text in answer.inputs.items() if declared[key].type == "SECRET"}
            setup.inputs = {key: text for key, text in answer.inputs.items() if key not in secret}
            setup.trigger_id, setup.date, debug = answer.trigger_id, answer.date, debug or answer.debug
            self._secret_inputs[name] = secret
            self._offered_schedule.add(name)
            self._runner.keep(name)
        given = {
            key: text for key, text in (setup.inputs | self._secret_inputs.get(name, {})).items() if key in declared
        }
        options = setup.options(document, debug=debug)
        options.stop_after = stop_after
        request = Start(FlowText(document.source.text, str(document.source.path)), given, options=options)
        if any(trigger.id == setup.trigger_id for trigger in document.flow.triggers):
            request.trigger_id, request.date = setup.trigger_id, setup.date
        earlier = self._screen.live
        try:
            self._screen.watch_execution(await self._runner.ask(request))
        except Refused as refusal:
            if ask or not any(problem.code in _ABOUT_INPUTS for problem in refusal.problems):
                raise self._explained(refusal, document) from None
            await self._start(ask=True, debug=debug, stop_after=stop_after)
        else:
            # Nobody would come back to it, and it would hold its place in a concurrency limit for ever.
            if earlier and earlier.held:
                control.kill(self._app.workspace, earlier.execution.id)
            if request.trigger_id and not ask:
                self._app.notify(
                    f"Started as {request.trigger_id} on {request.date or 'its latest date'}, as last time"
                )

    def _explained(self, refusal: Refused, document: Document) -> FlowdeckError:
        """The engine's advice is for the command line, which a gap's is put in the app's terms."""
        if not refusal.problems:
            return refusal
        first, keys = refusal.problems[0], self._app.keyboard.keys_of
        mock = f"to run without that task, mock it: {keys('back')}, then {keys('mock')}"
        return self._not_run(first, document, mock if first.is_gap else None)

    async def do_open_execution(self) -> None:
        from app.tui.execution.live import LiveExecution
        from app.tui.execution.screen import ExecutionScreen

        assert self._screen.live
        live = LiveExecution(self._app.workspace, self._screen.live.execution.id)
        if self._screen.live.is_pinned and self._screen.live.selected:
            live.select(live.task_runs.get(self._screen.live.selected.number))
        await self._app.push_screen(ExecutionScreen(live))

    cannot_console = cannot_open_execution

    async def do_console(self) -> None:
        await self.do_open_execution()
        self._app.keyboard.perform("console")

    def do_copy_command(self) -> None:
        setup = self._runner.setup(self._name)
        words = ["flowdeck", "run", self._screen.files.name(self._screen.current().path)]
        for key, text in setup.inputs.items():
            words += ["-i", f"{key}={text}"]
        self._app.copy_to_clipboard(shlex.join(words + (["--date", setup.date] if setup.date else [])))

    # Setting up

    def do_breakpoint(self) -> None:
        task_id = self._screen.task_id
        assert task_id
        is_set = task_id in self._runner.setup(self._name).breakpoints
        self._runner.set_breakpoint(self._name, task_id, None if is_set else Breakpoint(), self._screen.live)

    async def do_break_when(self) -> None:
        name, task_id = self._name, await self._task_id()
        point = self._runner.setup(name).breakpoints.get(task_id, Breakpoint())
        note = "A loop's value, such as 02, or an expression, such as {{ inputs.rows > 100 }}. Empty stops always."
        answer = await self._app.ask(
            Prompt(f"Break at {task_id} when", point.condition or point.value or "", note=note)
        )
        if answer is not None:
            text = answer.strip() or None
            point = Breakpoint(condition=text) if "{{" in answer else Breakpoint(value=text)
            self._runner.set_breakpoint(name, task_id, point, self._screen.live)

    async def do_mock(self) -> None:
        from app.tui.execution.mock import ask_for_mock

        task_id = await self._task_id()
        await ask_for_mock(self._app, self._name, task_id, self._load().tasks_by_id.get(task_id), self._screen.live)

    def do_clear_debugging(self) -> None:
        setup = self._runner.setup(self._name)
        setup.breakpoints, setup.mocks = {}, {}
        self._runner.keep(self._name)
