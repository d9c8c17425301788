"""An execution's log as lines of text and, on a terminal, a status line under it."""

import shutil
import sys
import time
from collections import Counter
from typing import Self

from app.cli.output import harmless, paint
from engine.model.records import PASSED, Level, State
from engine.store.executions import Follower
from engine.store.logs import Chunk
from engine.workspace import Workspace
from widgets import units
from widgets.states import glyph

_LEVEL_ROLES = {Level.TRACE: "dim", Level.DEBUG: "dim", Level.WARN: "warning", Level.ERROR: "error"}
_ERASE_LINE = "\r\x1b[K"


def paint_state(state: State) -> str:
    role = "success" if state is State.SUCCESS else "warning" if state in PASSED or not state.is_terminal else "error"
    return paint(f"{glyph(state)} {state}", role)


class LogPrinter:
    """Prints the lines that have been stored since it last did."""

    def __init__(self, workspace: Workspace, execution_id: str, level: Level) -> None:
        self.follower = Follower(workspace.store.executions, workspace.store.executions.find(execution_id))
        self._logs, self._level = workspace.store.logs, level
        self._seen = 0

    def print_new(self) -> None:
        self.follower.refresh()
        for chunk, messages in self._logs.messages(self.follower.execution.id, self._seen):
            self._seen = chunk.id
            if chunk.level >= self._level:
                self.print_chunk(chunk, messages)

    def print_chunk(self, chunk: Chunk, messages: list[str]) -> None:
        level = f"{chunk.level.name:5}"
        if role := _LEVEL_ROLES.get(chunk.level):
            level = paint(level, role)
        prefix = f"{paint(units.clock(chunk.time), 'dim')} {level} {paint(self._label(chunk), 'bold')}  "
        sys.stdout.write(prefix + harmless("\n".join(messages)).replace("\n", "\n" + prefix) + "\n")

    def _label(self, chunk: Chunk) -> str:
        task_run = None if chunk.task_run is None else self.follower.task_runs.get(chunk.task_run)
        value = f" [{harmless(task_run.value[:30])}]".replace("\n", " ") if task_run and task_run.value else ""
        return (chunk.task_id or self.follower.execution.flow_id) + value


class Progress(LogPrinter):
    def __init__(self, workspace: Workspace, execution_id: str, verbose: bool) -> None:
        super().__init__(workspace, execution_id, Level.TRACE if verbose else Level.INFO)
        self._database = workspace.store.database
        self._version: object = None
        self._is_live = sys.stdout.isatty()
        self._status = self._shown = ""
        if self.follower.execution.labels.get("system.restarted"):  # the earlier part was shown the first time
            restarted = max(at for state, at in self.follower.execution.history if state is State.RESTARTED)
            self._seen = max((each.id for each in self._logs.chunks(execution_id) if each.time < restarted), default=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._is_live = False
            self._erase_status()
            self.print_new()
            execution = self.follower.execution
            took = units.duration(execution.duration(time.time()))
            print(f"{paint_state(execution.state)}  {execution.flow_name}  {execution.id}  {took}")
            for name, value in execution.outputs.items():
                from engine.expressions import to_text

                print(harmless(f"  {name}: {to_text(value)}"))

    def refresh(self) -> None:
        if self._version != (version := self._database.version()):
            self._version = version
            self._erase_status()
            self.print_new()
            self._status = self._describe() if self._is_live else ""
        if self._is_live:
            execution = self.follower.execution
            elapsed = units.duration(execution.duration(time.time()))
            line = f"{glyph(execution.state)} {execution.state} {elapsed}  {self._status}"
            if line != self._shown:
                self._shown = line
                sys.stdout.write(_ERASE_LINE + paint(line[: shutil.get_terminal_size().columns - 1], "dim"))
        sys.stdout.flush()

    def _erase_status(self) -> None:
        if self._shown:
            sys.stdout.write(_ERASE_LINE)
            self._shown = ""

    def _describe(self) -> str:
        task_runs = self.follower.task_runs.values()
        open_runs = [each for each in task_runs if each.ended is None]
        parents = {each.parent for each in open_runs}
        active = Counter(each.task_id for each in open_runs if each.number not in parents)
        names = ", ".join(name if count == 1 else f"{name} ×{count}" for name, count in active.items())
        return f"{len(task_runs) - len(open_runs)} done  {names}"
