"""One execution as the app sees it: kept up to date from the store, with one selection that all panes share."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property

from textual.screen import Screen

from app.tui.watching.poller import Poller
from engine.model.document import Document
from engine.model.records import Execution, State, TaskRun
from engine.model.specs import TaskSpec
from engine.store.executions import Follower
from engine.store.logs import Chunk
from engine.workspace import Workspace
from widgets.text import plain

_MOVING = (State.RUNNING, State.RETRYING, State.KILLING)


class LiveExecution:
    """Tells its listeners of every change, of the selection too.

    Until someone chooses a task run, the selection follows the work. A failure, a pause or a breakpoint takes it once.
    """

    def __init__(self, workspace: Workspace, execution_id: str) -> None:
        self.workspace = workspace
        executions = workspace.store.executions
        execution = executions.find(execution_id)
        self.chunks: list[Chunk] = workspace.store.logs.chunks(execution.id)
        self._follower = Follower(executions, execution)
        self.listeners: list[Callable[[], None]] = []
        self.revision = 0
        """Grows whenever the execution or a task run changes."""
        self.is_pinned = False
        """Whether the selection was chosen, and does not merely follow the work."""
        self._selected: int | None = None
        self._noticed: tuple[int, int] | None = None
        self._poller: Poller | None = None
        self._follow_the_work()

    def follow(self, screen: Screen[None]) -> None:
        """Keep up with the store whenever the screen is in view, until `stop`."""
        self._poller = Poller(
            screen,
            self.workspace,
            self.refresh,
            is_ticking=lambda: self.execution.state in _MOVING,
            is_wanted=lambda: screen.is_current,
        )
        self.hurry()

    def stop(self) -> None:
        if self._poller:
            self._poller.stop()

    def hurry(self) -> None:
        """Look often for a moment, because the user has just asked for something."""
        if self._poller:
            self._poller.hurry()

    def refresh(self) -> None:
        # The log is read first, so that the task run of every chunk is known.
        chunks = self.workspace.store.logs.chunks(self.execution.id, self.chunks[-1].id if self.chunks else 0)
        has_changed = self._follower.refresh()
        self.chunks += chunks
        if has_changed:
            self.revision += 1
            self._follow_the_work()
        if has_changed or chunks or self.execution.state in _MOVING:
            self._tell()

    def _tell(self) -> None:
        for listener in self.listeners[:]:
            listener()

    # The execution

    @property
    def execution(self) -> Execution:
        return self._follower.execution

    @property
    def task_runs(self) -> dict[int, TaskRun]:
        """By number, in the order of creation."""
        return self._follower.task_runs

    @property
    def now(self) -> float:
        """The clock stands still while the execution waits for a person, so that an idle screen stays as it is."""
        if self.execution.owner is None or self.execution.state not in _MOVING:
            return self.execution.history[-1][1]
        return time.time()

    @cached_property
    def document(self) -> Document:
        """The revision that ran."""
        execution = self.execution
        return self.workspace.load_revision(execution.namespace, execution.flow_id, execution.revision)

    def spec_of(self, run: TaskRun) -> TaskSpec | None:
        return self.document.tasks_by_id.get(run.task_id)

    def lineage(self, run: TaskRun | None) -> Iterator[TaskRun]:
        """A run and the flowables around it, nearest first."""
        while run:
            yield run
            run = None if run.parent is None else self.task_runs.get(run.parent)

    def label(self, run: TaskRun) -> str:
        """`load [02]`, with the value of the nearest loop."""
        value = next((outer.value for outer in self.lineage(run) if outer.value is not None), None)
        return run.task_id if value is None else f"{run.task_id} [{plain(value[:40])}]"

    def innermost(self, *states: State) -> list[TaskRun]:
        """The runs in one of these states, leaving out flowables that only share it with a task inside them."""
        runs = [run for run in self.task_runs.values() if run.state in states]
        parents = {run.parent for run in runs}
        return [run for run in runs if run.number not in parents]

    @property
    def held(self) -> TaskRun | None:
        """The run that the debugger holds: the selected one, if it holds several."""
        runs = self.innermost(State.BREAKPOINT) if self.execution.owner is not None else []
        return next((run for run in runs if run.number == self._selected), runs[0] if runs else None)

    # The selection

    @property
    def selected(self) -> TaskRun | None:
        return None if self._selected is None else self.task_runs.get(self._selected)

    def select(self, run: TaskRun | None) -> None:
        if run and (run.number, True) != (self._selected, self.is_pinned):
            self._selected, self.is_pinned = run.number, True
            self._tell()

    def select_task(self, task_id: str | None) -> None:
        """Select a task's most telling run: one that is held or failed, else its last."""
        if not (self.selected and self.selected.task_id == task_id):
            runs = [run for run in self.task_runs.values() if run.task_id == task_id]
            troubled = (run for run in runs if run.state in (State.BREAKPOINT, State.FAILED))
            self.select(next(troubled, runs[-1] if runs else None))

    def _follow_the_work(self) -> None:
        state = self.execution.state
        calling = self.innermost(state) if state in (State.BREAKPOINT, State.PAUSED, State.FAILED) else []
        if calling and (calling[0].number, len(calling[0].history)) != self._noticed:
            self._noticed = calling[0].number, len(calling[0].history)
            self._selected, self.is_pinned = calling[0].number, True
        elif not (self.is_pinned and self.selected):
            self._selected, self.is_pinned = next(reversed(self.task_runs), None), False
