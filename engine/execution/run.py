"""A run: one execution while an engine works on it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, BinaryIO

from engine import limits
from engine.errors import FlowdeckError
from engine.execution.context import RunContext
from engine.execution.host import RunHost
from engine.execution.scope import Results, Scope
from engine.execution.task_log import TaskLog
from engine.masking import Masker
from engine.model.data import new_id
from engine.model.document import Document
from engine.model.records import Execution, Level, RunOptions, State, TaskRun
from engine.model.specs import Spec, TaskSpec
from engine.store.executions import Stored
from engine.store.recorder import Recorder
from engine.store.signals import Signal

if TYPE_CHECKING:
    from engine.execution.debugger import Debugger
    from engine.execution.engine import Engine

_NO_OPTIONS = RunOptions()
_CHUNK_OVERHEAD = 64  # what a stored chunk costs beside its text


class Stop:
    """Why a run is being cut short. With no state, it is left as it is, for another engine to take up."""

    def __init__(self, state: State | None, reason: str | None) -> None:
        self.state, self.reason = state, reason


class Run:
    """Holds true values, secrets included; only what passes through its recorder is masked."""

    def __init__(self, engine: "Engine", document: Document, stored: Stored) -> None:
        self.engine, self.document, self.flow = engine, document, document.flow
        self.execution: Execution = stored.execution
        self.masker = Masker(stored.secrets)
        self.host = RunHost(self)
        self.log = TaskLog(self)
        self.scope = Scope((Results(variables=self.flow.variables),), retry=self.flow.retry)
        self.task_runs: dict[str, TaskRun] = {}  # by address
        self.children: dict[int | None, list[TaskRun]] = {}  # by the parent's number
        for task_run in stored.task_runs:
            self._index(task_run)
        self._next_number = stored.task_runs[-1].number + 1 if stored.task_runs else 0

        self.task: asyncio.Task[None] | None = None
        self.stopping: Stop | None = None
        self.is_interruptible = False
        self.is_taking_inputs = False
        self.notices: list[str] = []  # warnings from before the execution existed, for the top of its log
        self.subflows: set[Run] = set()
        self.successor: Run | None = None
        self.debugger: Debugger | None = None
        self.on_task_end: Callable[[], None] | None = None
        self.log_sink: Callable[[Level, bytes], None] | None = None
        """Takes the log of a run that is never stored, such as a trigger's."""

        self._log_bytes = 0
        self._waits: Counter[State] = Counter()
        self._signals: list[Signal] = []
        self._listeners: list[asyncio.Future[None]] = []

    @cached_property
    def recorder(self) -> Recorder:
        return Recorder(self.execution, self.masker, self.engine.workspace.vault)

    @property
    def options(self) -> RunOptions:
        return self.execution.options or _NO_OPTIONS

    def context(self, spec: Spec | None = None, scope: Scope | None = None) -> RunContext:
        """A context outside any task run: for inputs, flow outputs and triggers."""
        blank = TaskRun(
            history=self.execution.history[:1], id="", number=-1, task_id=spec.id if spec else "", address=""
        )
        return RunContext(self, scope or self.scope, spec, blank)

    def learn_secrets(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            self.engine.workspace.vault.prepare()
            self.masker.add(secret)

    def foresee_secrets(self) -> None:
        """Mask the secrets that the flow names from its start: an input or an earlier task may well hold one too."""
        for name in self.document.secret_names:
            with suppress(FlowdeckError):  # the task that reads it will say what is wrong
                self.learn_secrets([self.host.secret(name)])

    async def wait(self) -> Execution:
        """Until nothing more will run. Cancelling the wait does not cancel the run."""
        assert self.task is not None
        await asyncio.shield(self.task)
        return self.execution

    # Records

    def save(self, task_run: TaskRun | None = None) -> None:
        """Note a change to a task run or, without one, to the execution."""
        if self.log_sink:
            return
        if task_run is None:
            self.recorder.is_changed = True
        elif task_run.id:
            self.recorder.task_runs[task_run.number] = task_run
        self.engine.journal.note(self.recorder)

    def enter(self, state: State) -> None:
        self.execution.enter(state, self.engine.clock.now())
        self.save()

    def create_task_run(self, spec: TaskSpec, scope: Scope) -> TaskRun:
        task_run = TaskRun(
            history=[(State.CREATED, self.engine.clock.now())],
            id=new_id(),
            number=self._next_number,
            task_id=spec.id,
            address=spec.id + scope.path,
            parent=scope.parent.number if scope.parent else None,
            value=scope.value,
            iteration=scope.iteration,
            in_loop=scope.item is not None,
            is_handler=scope.is_handler,
        )
        self._next_number += 1
        self._index(task_run)
        self.save(task_run)
        if len(self.task_runs) > limits.TASK_RUNS:
            self.stop(State.FAILED, f"the execution has more than {limits.TASK_RUNS:,} task runs; batch the work")
        return task_run

    def skip_numbers(self, below: int) -> None:
        """Log lines name their task run by number, so that of a discarded one is not used again."""
        self._next_number = max(self._next_number, below)

    def publish(self, task_run: TaskRun, scope: Scope) -> None:
        """Save a task run, and let expressions see it as it now is."""
        scope.results[0].publish(task_run, scope.values)
        self.save(task_run)

    def read_back(self, task_run: TaskRun, results: Results | None, values: tuple[str, ...]) -> None:
        """Let expressions see a finished task run, and all under it, as if they had just run."""
        if results:
            results.publish(task_run, values)
            if task_run.variables:
                results.change_variables(task_run.variables)
        for child in self.children.get(task_run.number, ()):
            is_item = child.iteration is not None and child.value is None  # a Loop keeps its results to itself
            self.read_back(
                child, None if is_item else results, values if child.value is None else (*values, child.value)
            )

    def descendants(self, task_run: TaskRun) -> Iterator[TaskRun]:
        for child in self.children.get(task_run.number, ()):
            yield child
            yield from self.descendants(child)

    def discard_children(self, task_run: TaskRun, scope: Scope, *, only_handlers: bool = False) -> None:
        """Forget what ran under a flowable, so that it runs again. Its changes to variables stand."""
        children = self.children.get(task_run.number, ())
        self.discard(task_run, [child for child in children if child.is_handler or not only_handlers], scope)

    def discard(self, parent: TaskRun, children: list[TaskRun], scope: Scope) -> None:
        if discarded := [each for child in children for each in (child, *self.descendants(child))]:
            for child in discarded:
                if child.in_loop == parent.in_loop:
                    parent.variables |= child.variables
                scope.results[0].withdraw(child.task_id, scope.values)
                del self.task_runs[child.address]
                self.children.pop(child.number, None)
            self.children[parent.number] = [
                child for child in self.children[parent.number] if child.address in self.task_runs
            ]
            self.recorder.discard(child.number for child in discarded)
            self.save(parent)

    def write_log(
        self, task_run: TaskRun | None, level: Level, lines: bytes, whole: bool, file: BinaryIO | None = None
    ) -> None:
        if file:
            prefix = level.name.encode() + b" "
            lines = prefix + lines.replace(b"\n", b"\n" + prefix) + b"\n"
        elif self.log_sink:
            self.log_sink(level, lines)
            return
        logged, self._log_bytes = self._log_bytes, self._log_bytes + len(lines) + _CHUNK_OVERHEAD
        # The engine's own reports of failures still have room after a script has used up its share.
        room = limits.LOG_BYTES + (limits.MIB if whole and level is Level.ERROR else 0)
        if self._log_bytes > room:
            self._log_bytes = logged if logged > limits.LOG_BYTES else limits.LOG_BYTES + 1
            if logged > limits.LOG_BYTES:
                return
            level, whole, file = Level.WARN, True, None
            lines = b"the log has reached %d MiB, so further lines are dropped" % (limits.LOG_BYTES // limits.MIB)
        if file:
            file.write(lines)
            return
        number, task_id = (task_run.number, task_run.task_id) if task_run else (None, None)
        attempt, now = max(len(task_run.attempts) - 1, 0) if task_run else 0, self.engine.clock.now()
        self.recorder.logs.append((number, task_id, attempt, level.value, now, lines.count(b"\n") + 1, whole, lines))
        self.engine.journal.note(self.recorder)

    def _index(self, task_run: TaskRun) -> None:
        self.task_runs[task_run.address] = task_run
        self.children.setdefault(task_run.parent, []).append(task_run)

    # Control

    def stop(self, state: State | None, reason: str | None = None) -> None:
        """Interrupt all work, subflows included, and end in `state`."""
        if self.stopping or self.task is None or self.task.done():
            return
        self.stopping = Stop(state, reason)
        if state is State.KILLED and self.execution.ended is None:
            self.enter(State.KILLING)
        if state not in (State.SUCCESS, State.WARNING):
            for subflow in self.subflows:
                subflow.stop(state and State.KILLED)
        if self.is_interruptible:
            self.task.cancel()

    @contextmanager
    def waiting(self, context: RunContext, state: State) -> Iterator[None]:
        """Show a task run as paused, retrying or at a breakpoint, and the execution with it."""
        task_run = context.task_run
        task_run.enter(state, self.engine.clock.now())
        self.publish(task_run, context.scope)
        self._waits[state] += 1
        self._show_waits()
        try:
            yield
        finally:
            self._waits[state] -= 1
            self._show_waits()
        task_run.enter(State.RUNNING, self.engine.clock.now())
        self.publish(task_run, context.scope)

    def _show_waits(self) -> None:
        if not self.stopping and self.execution.ended is None:
            by_urgency = (State.BREAKPOINT, State.PAUSED, State.RETRYING)
            self.enter(next((state for state in by_urgency if self._waits[state]), State.RUNNING))

    def deliver(self, signal: Signal) -> None:
        if signal.kind == "kill":
            self.stop(State.KILLED)
        elif signal.kind in ("break", "breakpoints"):
            from engine.execution.debugger import Debugger

            self.debugger = self.debugger or Debugger(self)
            self.debugger.adjust(signal)
        else:
            self._signals.append(signal)
            for listener in self._listeners:
                if not listener.done():
                    listener.set_result(None)
            self._listeners.clear()

    async def receive(self, kinds: Container[str], task_run: TaskRun) -> Signal:
        """Wait for a signal of one of these kinds that is meant for this task run."""
        while True:
            meant = [each for each in self._signals if each.kind in kinds and each.task_run in (None, task_run.number)]
            if meant:
                # A request that was sent twice must not also answer the next wait.
                self._signals = [signal for signal in self._signals if signal not in meant]
                return meant[0]
            self._listeners.append(listener := self.engine.loop.create_future())
            await listener
