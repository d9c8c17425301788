"""Where in an execution a task runs: under which flowable, in which iteration, seeing which outputs."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from engine.model.options import RetryPolicy
from engine.model.records import State, TaskRun


class Halt(Struct):
    """Shared by branches that run together. Once one fails, `state` is set, and the others start no new task."""

    outer: "Halt | None"
    state: State | None = None


class Results(Struct):
    """What expressions read as `outputs`, `tasks` and `vars`.

    An entry of `outputs` nests under the value of every enclosing loop, but one of `tasks` only under its own.
    """

    outputs: dict[str, Any] = {}
    tasks: dict[str, Any] = {}
    variables: dict[str, Any] = {}

    def change_variables(self, changes: dict[str, Any]) -> None:
        """None removes a variable. The map is replaced, since a Loop's iterations start by sharing it."""
        merged = self.variables | changes
        self.variables = {name: value for name, value in merged.items() if value is not None or name not in changes}

    def publish(self, task_run: TaskRun, values: tuple[str, ...]) -> None:
        own_value = () if task_run.value is None else (task_run.value,)
        _put(self.tasks, task_run.task_id, own_value, {"state": task_run.state.value})
        if task_run.outputs:
            _put(self.outputs, task_run.task_id, values, task_run.outputs)

    def withdraw(self, task_id: str, values: tuple[str, ...]) -> None:
        *path, last = task_id, *values
        for level in (self.outputs,) if values else (self.outputs, self.tasks):
            for key in path:
                level = level.get(key, {})
            level.pop(last, None)


def _put(level: dict[str, Any], key: str, values: tuple[str, ...], entry: dict[str, Any]) -> None:
    for value in values:
        level, key = level.setdefault(key, {}), value
    level[key] = entry


class Scope(Struct):
    results: tuple[Results, ...]  # nearest first; each iteration of a Loop adds its own
    parent: TaskRun | None = None
    outer: "Scope | None" = None  # the scope in which `parent` runs
    path: str = ""  # the end of each address here: one number for each enclosing iteration
    value: str | None = None
    iteration: int | None = None
    values: tuple[str, ...] = ()  # of every enclosing ForEach, outermost first
    item: dict[str, Any] | None = None  # of the nearest Loop
    retry: RetryPolicy | None = None
    folder: Path | None = None  # shared by the children of a WorkingDirectory
    halt: Halt | None = None
    is_handler: bool = False
    before_retry: Callable[[], Awaitable[None]] | None = None  # runs the handlers of `parent`

    @property
    def nearest_value(self) -> str | None:
        """Of the nearest loop of either kind, at any depth."""
        return self.values[-1] if self.values else self.item["value"] if self.item else None

    def of_value(self, index: int, value: str) -> "Scope":
        """The scope of one iteration of a ForEach."""
        return structs.replace(
            self, path=f"{self.path}/{index}", value=value, iteration=index, values=(*self.values, value)
        )

    def of_item(self, index: int, key: str | None, value: Any) -> "Scope":
        """The scope of one iteration of a Loop, which sees the results so far but keeps its own to itself."""
        item = {"index": index, "value": value} | ({} if key is None else {"key": key})
        if self.item:
            parent = {name: part for name, part in self.item.items() if name not in ("parent", "parents")}
            item |= {"parent": parent, "parents": [*self.item.get("parents", ()), parent]}
        results = (Results(variables=self.results[0].variables), *self.results)
        return structs.replace(
            self, path=f"{self.path}/{index}", iteration=index, values=(), item=item, results=results
        )

    def halted(self) -> State | None:
        halt = self.halt
        while halt and not halt.state:
            halt = halt.outer
        return halt.state if halt else None
