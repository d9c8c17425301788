"""The actions that steer the execution which a screen shows."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from app.tui.execution.live import LiveExecution
from app.tui.shell.dialogs import Confirm
from engine.execution import control
from engine.execution.detached import Replay, Restart
from engine.model.records import State

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp


class Watcher(Protocol):
    """A screen that shows one execution at a time."""

    @property
    def app(self) -> "FlowdeckApp": ...

    @property
    def live(self) -> LiveExecution | None: ...

    def watch_execution(self, execution_id: str) -> None: ...


class ExecutionControls:
    """A delegate of a screen: continue, step, skip, pause, kill, restart, replay, a shell, and flow tests."""

    def __init__(self, screen: Watcher) -> None:
        self._screen, self._app, self._workspace = screen, screen.app, screen.app.workspace

    @property
    def _live(self) -> LiveExecution:
        assert self._screen.live
        return self._screen.live

    def _has_not_run(self) -> str | None:
        return None if self._screen.live else "This flow has not run yet"

    def _is_not_held(self) -> str | None:
        return self._has_not_run() or (None if self._live.held else "The debugger is not holding a task")

    def _has_ended(self) -> str | None:
        return self._has_not_run() or ("The execution has ended" if self._live.execution.owner is None else None)

    cannot_debug = cannot_step = cannot_skip = _is_not_held
    cannot_kill = cannot_pause = _has_ended
    cannot_replay = _has_not_run

    # The debugger

    def _steer(self, how: Literal["continue", "step", "skip", "retry"]) -> None:
        control.steer(self._workspace, self._live.execution.id, how)
        self._live.hurry()

    def do_debug(self) -> None:
        self._steer("continue")

    def do_step(self) -> None:
        self._steer("step")

    def do_skip(self) -> None:
        self._steer("skip")

    def cannot_shell(self) -> str | None:
        held = self._screen.live and self._live.held
        return None if held and held.folder else "A working folder is kept only while a debug run holds a failed task"

    def do_shell(self) -> None:
        from tempfile import NamedTemporaryFile

        from app.tui.shell.terminal import hand_over
        from engine.execution.console import script_that_ran, shell_environment
        from engine.execution.inspection import stored_context

        held = self._live.held
        assert held and held.folder
        context = stored_context(self._workspace, self._live.execution.id, held.number)
        environment, greeting = shell_environment(context), f"The working folder of {held.task_id}."
        # Not in the working folder, where a retry's outputFiles could store it with its secrets.
        with NamedTemporaryFile("w", encoding="utf-8", errors="replace", prefix="flowdeck-script-") as copy:
            if script := script_that_ran(context):
                print(script, file=copy, flush=True)
                environment["SCRIPT"] = copy.name
                greeting += " Its script is in $SCRIPT."
            shell = environment.get("SHELL") or "/bin/sh"
            command = ["/bin/sh", "-c", 'echo "$1 Leave with exit."; exec "$2"', "sh", greeting, shell]
            hand_over(self._app, command, Path(held.folder), environment)

    # The execution

    async def do_pause(self) -> None:
        if self._live.held:
            self._steer("continue")
        elif self._live.execution.state is State.PAUSED:
            await self._app.runner.resume(self._live)
        else:
            control.hold(self._workspace, self._live.execution.id)
            self._app.notify("It will stop before its next task")

    async def do_kill(self) -> None:
        live = self._live
        question = f"Execution {live.execution.id[:8]} of {live.execution.flow_name} ends, with its processes."
        if await self._app.ask(Confirm("Kill it?", question)):
            control.kill(self._workspace, live.execution.id)
            live.hurry()

    def cannot_restart(self) -> str | None:
        if (live := self._screen.live) and (live.held.folder if live.held else live.execution.state is State.FAILED):
            return None
        return self._has_not_run() or "Only a failed execution can be restarted"

    async def do_restart(self) -> None:
        live = self._live
        if live.held:
            self._steer("retry")
        else:
            await self._app.runner.ask(Restart(live.execution.id))
            live.hurry()

    async def do_replay(self) -> None:
        self._screen.watch_execution(await self._app.runner.ask(Replay(self._live.execution.id)))

    def cannot_run_alone(self) -> str | None:
        return self._has_not_run() or (None if self._live.selected else "Select a task first")

    async def do_run_alone(self) -> None:
        run = self._live.selected
        if run and (execution_id := await self._app.runner.rerun(self._live, run.number, only=True)):
            self._screen.watch_execution(execution_id)

    # Flow tests

    def cannot_save_as_test(self) -> str | None:
        return self._has_not_run() or (None if self._live.execution.ended else "The execution has not ended yet")

    def do_save_as_test(self) -> None:
        from engine.testing.recording import save_as_test

        path = save_as_test(self._workspace, self._live.execution.id)
        name, key = path.relative_to(self._workspace.root), self._app.keyboard.key_for("run_tests")
        self._app.notify(f"Saved {name}; {key or 'the palette'} runs the tests")

    def do_run_tests(self) -> None:
        from app.tui.execution.tests_screen import FlowTestsScreen

        self._app.push_screen(FlowTestsScreen(self._screen.live.execution.flow_name if self._screen.live else None))
