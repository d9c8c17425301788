"""The actions of the list that apply to the marked executions, or else to the cursor's."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from app.tui.execution.live import LiveExecution
from app.tui.shell.dialogs import Confirm
from engine.errors import FlowdeckError
from engine.execution import control
from engine.execution.detached import Replay, Restart
from engine.model.records import Execution, State
from widgets import units
from widgets.table import Table

if TYPE_CHECKING:
    from app.tui.app import FlowdeckApp


class BulkActions:
    """Each acts on the executions that it suits, and says how many it passed over."""

    def __init__(self, app: "FlowdeckApp", table: Table[Execution]) -> None:
        self._app, self._table, self._workspace = app, table, app.workspace

    def _unless(self, suits: Callable[[Execution], object], reason: str) -> str | None:
        current = self._table.current
        return None if self._table.marked or (current and suits(current)) else reason

    def cannot_kill(self) -> str | None:
        return self._unless(_is_open, "Only an execution that is under way can be killed")

    def cannot_restart(self) -> str | None:
        return self._unless(_has_failed, "Only a failed execution can be restarted")

    def cannot_pause(self) -> str | None:
        return self._unless(_waits, "Only a paused execution can be resumed")

    def cannot_delete(self) -> str | None:
        return self._unless(_has_ended, "Only an execution that has ended can be deleted")

    def cannot_replay(self) -> str | None:
        return self._unless(bool, "There is no execution here")

    cannot_compare = cannot_replay

    async def _chosen(self, verb: str, suits: Callable[[Execution], object], warning: str = "") -> list[Execution]:
        """Asks first if there are several, or with a `warning`."""
        executions, targets = self._workspace.store.executions, self._table.targets
        fresh = await asyncio.to_thread(lambda: [executions.get(each.id) for each in targets])
        chosen = [execution for execution in fresh if execution and suits(execution)]
        if not chosen:
            raise FlowdeckError(f"none of these is in a state to {verb.lower()}")
        others = f" The other {len(targets) - len(chosen):,} are left as they are." * (len(chosen) < len(targets))
        flows = ", ".join(list(dict.fromkeys(execution.flow_id for execution in chosen))[:10])
        question = Confirm(f"{verb} {units.count(len(chosen), 'execution')}?", f"Of {flows}.{warning}{others}")
        if (warning or len(chosen) > 1) and not await self._app.ask(question):
            return []
        self._table.clear_marks()
        return chosen

    async def _each(self, chosen: list[Execution], done: str, act: Callable[[Execution], Awaitable[object]]) -> None:
        errors: list[FlowdeckError] = []
        for execution in chosen:
            try:
                await act(execution)
            except FlowdeckError as error:
                errors.append(error)
        if errors:
            raise FlowdeckError(f"{done} {len(chosen) - len(errors)} of {len(chosen)}: {errors[0]}")
        if chosen:
            self._app.notify(f"{done} {units.count(len(chosen), 'execution')}")

    async def do_kill(self) -> None:
        chosen = await self._chosen("Kill", _is_open, " Their processes end too.")
        await self._each(chosen, "Killed", lambda each: asyncio.to_thread(control.kill, self._workspace, each.id))

    async def do_restart(self) -> None:
        chosen = await self._chosen("Restart", _has_failed)
        await self._each(chosen, "Restarted", lambda each: self._app.runner.ask(Restart(each.id)))

    async def do_replay(self) -> None:
        chosen = await self._chosen("Replay", bool)
        await self._each(chosen[::-1], "Replayed", lambda each: self._app.runner.ask(Replay(each.id)))

    async def do_pause(self) -> None:
        for execution in await self._chosen("Resume", _waits):
            if execution.state is State.BREAKPOINT:
                control.steer(self._workspace, execution.id, "continue")
            else:
                await self._app.runner.resume(LiveExecution(self._workspace, execution.id))

    async def do_delete(self) -> None:
        if chosen := await self._chosen("Delete", _has_ended, " Their logs and files go too, for good."):
            deleted = await asyncio.to_thread(control.delete, self._workspace, [each.id for each in chosen])
            self._app.notify(f"Deleted {units.count(deleted, 'execution')}")

    def do_compare(self) -> None:
        from app.tui.executions.comparison import comparison_of

        self._app.push_screen(comparison_of(self._workspace, self._table.targets))


def _is_open(execution: Execution) -> bool:
    return execution.owner is not None


def _has_ended(execution: Execution) -> bool:
    return execution.owner is None


def _has_failed(execution: Execution) -> bool:
    return execution.state in (State.FAILED, State.CANCELLED)


def _waits(execution: Execution) -> bool:
    return execution.state in (State.PAUSED, State.BREAKPOINT)
