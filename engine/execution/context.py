"""What a running task has at hand."""

import asyncio
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from engine import limits
from engine.errors import FlowdeckError, TaskError
from engine.execution.scope import Scope
from engine.execution.task_log import TaskLog
from engine.execution.variables import Variables
from engine.expressions import ExpressionError, evaluate, render
from engine.masking import MASK
from engine.model.base import Later
from engine.model.data import new_id, to_data
from engine.model.pending import Mismatch, Template, resolve
from engine.model.records import Execution, Level, Metric, State, TaskRun
from engine.model.specs import Spec
from engine.paths import remove_tree

if TYPE_CHECKING:
    from engine.execution.run import Run
    from engine.model.flow import Flow
    from engine.workspace import Workspace
    from engine.workspace.settings import Settings

T = TypeVar("T")

_FALSE_TEXTS = ("false", "0", "-0", "")
_THREAD_GRACE = 5.0  # how long cancelled blocking work may take to let go of its files
_HIDDEN_VARIABLES = ("SECRET_", "FLOWDECK_KEY", "FLOWDECK_TOKEN", "FLOWDECK_TEMPORAL_API_KEY")


class Interrupted(Exception):
    """Ends blocking work whose task was killed or timed out."""


class RunContext:
    """One attempt's view of its execution. Triggers, inputs and flow outputs have one too, with a blank task run."""

    def __init__(self, run: "Run", scope: Scope, spec: Spec | None, task_run: TaskRun) -> None:
        self.run: Run = run
        self.scope: Scope = scope
        self.spec: Spec | None = spec
        self.task_run: TaskRun = task_run
        self.flow: Flow = run.flow
        self.execution: Execution = run.execution
        self.workspace: Workspace = run.engine.workspace
        self.settings: Settings = self.workspace.settings
        self.log = TaskLog(run, task_run if task_run.id else None, spec.options.log_level if spec else Level.TRACE)
        self.end_state: State | None = None
        """Set this to end in another state than SUCCESS without raising, such as WARNING."""
        self.is_cancelled = False
        self.owes_start = False
        self._extra: Mapping[str, Any] = {}
        self._folder: Path | None = None
        self._metrics: dict[tuple[Any, ...], Metric] = {}  # the task run's, by name, kind and tags

    # Expressions

    def variables(self, **extra: Any) -> Mapping[str, Any]:
        return Variables(self, extra)

    def render(self, template: str, /, **extra: Any) -> str:
        """Render text that the flow asked to have rendered, such as a script in a file. Never render data."""
        return render(template, Variables(self, extra), self.run.host)

    def evaluate(self, template: str, /, **extra: Any) -> Any:
        """Like `render`, but a lone expression gives its value."""
        return evaluate(template, Variables(self, extra), self.run.host)

    def resolve(self, later: Later[T], /, **extra: Any) -> T:
        """Render a property that was left for later, with extra variables such as `workingDir`."""
        self._extra = extra
        value: T = resolve(later.value, self)
        self._extra = {}
        return value

    def resolve_typed(self, later: Later[Any], /, **extra: Any) -> Any:
        """Like `resolve`, but a lone expression gives its value."""
        if isinstance(template := later.value, Template):
            return to_data(self._expand(evaluate, template, extra))
        return self.resolve(later, **extra)

    def is_true(self, condition: Later[str] | str, /, **extra: Any) -> bool:
        """Kestra's truth: anything but `false`, `0`, `-0` and empty text."""
        text = self.resolve(condition, **extra) if isinstance(condition, Later) else condition
        return text.strip() not in _FALSE_TEXTS

    def fill(self, template: Template) -> Any:
        text = self._expand(render, template, self._extra)
        shown = MASK if template.credential else text
        if len(shown) > limits.RENDERED_CHARACTERS:
            shown = self.run.masker.mask(shown)[: limits.RENDERED_CHARACTERS] + "…"
        self.task_run.rendered[template.node.text] = shown
        try:
            return template.shape.convert(text)
        except Mismatch as mismatch:
            # The message quotes the value cut short, and the masker would not know the start of a secret.
            is_private = template.credential or self.run.masker.holds(text)
            cause = f"expected {template.shape.name}" if is_private else mismatch.message
            raise TaskError(f'{self._line(template)}"{template.name}": {cause}', hint=mismatch.hint) from None

    def _expand(self, how: Callable[..., Any], template: Template, extra: Mapping[str, Any]) -> Any:
        try:
            return how(template.node.text, Variables(self, extra), self.run.host)
        except ExpressionError as error:
            raise TaskError(self._line(template, error) + error.message, hint=error.hint) from None

    def _line(self, template: Template, error: ExpressionError | None = None) -> str:
        node = template.node
        if node.start < 0:
            return ""
        line = self.run.document.source.position(node.start)[0]
        if error and error.template == node.text and node.style == "|":
            line += 1 + node.text.count("\n", 0, error.start)
        return f"line {line}: "

    # Files

    @property
    def folder(self) -> Path:
        """A private working folder, removed after the attempt. Under a WorkingDirectory, that one's."""
        if self.scope.folder:
            return self.scope.folder
        if self._folder is None:
            self._folder = self.run.engine.new_folder()
        return self._folder

    def temporary(self, suffix: str = "") -> Path:
        """A fresh path in the working folder, to write a result to before `store` keeps it."""
        return self.folder / (new_id() + suffix)

    def path_of(self, uri: str) -> Path:
        """The file behind a `kestra://`, `nsfile://` or `file://` URI, for reading only."""
        path = self.workspace.files.locate(uri, self.flow.namespace)
        if not path.is_file():
            raise TaskError(
                f"there is no file {uri}", hint="it may have been purged" if "/executions/" in uri else None
            )
        return path

    def store(self, path: Path, name: str | None = None, *, keep: bool = False) -> str:
        """Move a file to internal storage, or with `keep` copy it, and give its URI. It blocks while it syncs."""
        from engine.store.storage import execution_prefix

        owner = f"tasks/{self.task_run.task_id}/{self.task_run.id}" if self.task_run.id else "trigger"
        target = f"{execution_prefix(self.execution)}/{owner}/{new_id()[:8]}/{Path(name or path).name}"
        return self.workspace.store.storage.put(path, target, move=not keep)

    def close(self) -> None:
        if self._folder:
            # Blocking work that would not be cancelled may still write to it.
            (remove_tree if self.is_cancelled else self.run.engine.release_folder)(self._folder)
            self._folder = None

    # The rest

    @property
    def environment(self) -> dict[str, str]:
        """The variables that a child process may inherit."""
        return {
            name: value for name, value in self.workspace.environment.items() if not name.startswith(_HIDDEN_VARIABLES)
        }

    @property
    def memory(self) -> dict[str, Any]:
        """Data that lasts as long as the task run, or from one poll of a trigger to the next."""
        return self.task_run.memory

    def decide(self, name: str, choose: Callable[[], T], *, per_attempt: bool = False) -> T:
        """Choose once. After a crash or a restart, the stored choice stands. It must be data."""
        key = f"{name}#{len(self.task_run.attempts)}" if per_attempt else name
        if key not in self.memory:
            self.memory[key] = choose()
            self.run.save(self.task_run)
        choice: T = self.memory[key]
        return choice

    async def sync_start(self) -> None:
        """Wait until the disk knows that this attempt has started. No effect may come before that."""
        if self.owes_start:
            await self.run.engine.journal.sync()
            self.owes_start = False

    def set_outputs(self, outputs: Any) -> None:
        """Show outputs before the task has ended."""
        self.task_run.outputs = to_data(outputs)
        self.run.publish(self.task_run, self.scope)

    def metric(
        self,
        name: str,
        value: float,
        kind: Literal["counter", "timer", "gauge"] = "counter",
        tags: Mapping[str, str] = {},
    ) -> None:
        """Add to the metric with this name and these tags. A gauge takes the new value; a timer is in seconds."""
        metrics, index = self.task_run.metrics, self._metrics
        for known in metrics[len(index) :]:
            index.setdefault((known.name, known.type, *sorted(known.tags.items())), known)
        if metric := index.get((name, kind, *sorted(tags.items()))):
            metric.value = value if kind == "gauge" else metric.value + value
        else:
            metrics.append(Metric(name, kind, value, dict(tags)))

    async def end_execution(self, state: State, reason: str | None = None) -> None:
        """End this task and the whole execution in a state. The call never returns."""
        self.end_state = state
        self.run.stop(state, reason)
        await asyncio.Event().wait()

    async def blocking(
        self, work: Callable[..., T], /, *arguments: Any, cancel: Callable[[], object] | None = None
    ) -> T:
        """Run blocking work in a thread. On a kill or timeout, `cancel` is called, and `checkpoint` starts to raise."""
        outcome: asyncio.Future[T] = in_thread(work, *arguments)
        self.run.engine.blocking_calls += 1
        try:
            return await asyncio.shield(outcome)
        except asyncio.CancelledError:
            self.is_cancelled = True
            pending: list[asyncio.Future[Any]] = [outcome, *([in_thread(cancel)] if cancel else [])]
            for future in pending:
                future.add_done_callback(lambda done: done.exception())
            await asyncio.wait(pending, timeout=_THREAD_GRACE)
            raise
        finally:
            self.run.engine.blocking_calls -= 1

    def checkpoint(self) -> None:
        """Call this often from long blocking work, so that it can be cancelled."""
        if self.is_cancelled:
            raise Interrupted


def in_thread(work: Callable[..., T], *arguments: Any) -> "asyncio.Future[T]":
    """Unlike asyncio's pool, a thread of its own cannot be starved by hung clients, or keep the process from ending."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def deliver(settle: Callable[[Any], None], outcome: Any) -> None:
        if not future.done():
            settle(outcome)

    def run() -> None:
        try:
            delivery: tuple[Any, Any] = future.set_result, work(*arguments)
        except StopIteration as error:  # a future refuses this one
            delivery = future.set_exception, RuntimeError(repr(error))
        except BaseException as error:
            delivery = future.set_exception, error
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(deliver, *delivery)

    Thread(target=run, daemon=True).start()
    return future


def explain(error: BaseException) -> str:
    """One line for the log. A library's exception is named, since its text alone may say little."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FlowdeckError):
        return str(error)
    if os.environ.get("FLOWDECK_TRACEBACK"):
        import traceback

        return "".join(traceback.format_exception(error))
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
