"""The names that expressions read: `inputs`, `outputs`, `taskrun` and the rest. Each is built only if it is read."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from engine.model.data import nest
from engine.model.records import TaskRun
from engine.model.times import format_instant

if TYPE_CHECKING:
    from engine.execution.context import RunContext

_ENV_PREFIX = "ENV_"


class Variables(Mapping[str, Any]):
    __slots__ = ("_context", "_extra")

    def __init__(self, context: "RunContext", extra: Mapping[str, Any]) -> None:
        self._context, self._extra = context, extra

    def __getitem__(self, name: str) -> Any:
        if name in self._extra:
            return self._extra[name]
        value = ROOTS[name](self._context)
        if value is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        return (name for name in {**ROOTS, **self._extra} if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _set(**entries: Any) -> dict[str, Any]:
    return {name: value for name, value in entries.items() if value is not None}


def _flow(context: "RunContext") -> Any:
    execution = context.execution
    return {
        "id": execution.flow_id,
        "namespace": execution.namespace,
        "revision": execution.revision,
        "tenantId": "main",
    }


def _execution(context: "RunContext") -> Any:
    execution = context.execution
    return _set(
        id=execution.id,
        startDate=format_instant(execution.started),
        state=execution.state.value,
        originalId=execution.original_id or execution.id,
        outputs=execution.outputs or None,
    )


def _results(name: str) -> Callable[["RunContext"], Any]:
    def read(context: "RunContext") -> Any:
        results = context.scope.results
        return getattr(results[0], name) if len(results) == 1 else ChainMap(*(getattr(each, name) for each in results))

    return read


def _describe(task_run: TaskRun, parent: TaskRun | None) -> dict[str, Any]:
    attempts = task_run.attempts
    return _set(
        id=task_run.id,
        startDate=format_instant(task_run.started),
        attemptsCount=len(attempts) - (bool(attempts) and attempts[-1].ended is None),
        parentId=parent.id if parent else None,
        value=task_run.value,
        iteration=task_run.iteration,
    )


def _task_run(context: "RunContext") -> Any:
    if not context.task_run.id:
        return None
    scope = context.scope
    described = _describe(context.task_run, parent := scope.parent)
    if parent and scope.folder:  # a WorkingDirectory
        return described | _set(value=parent.value)
    if parent and "round" in parent.memory:  # a LoopUntil, which counts on from its own iteration in a ForEach
        described["iteration"] = (0 if parent.value is None else parent.iteration or 0) + parent.memory["round"] - 1
    return described


def _worker_task_run(context: "RunContext") -> Any:
    scope = context.scope
    return _describe(scope.parent, scope.outer.parent) if scope.folder and scope.parent and scope.outer else None


def _parents(context: "RunContext") -> Any:
    parents, scope = [], context.scope
    while scope.parent and scope.outer:
        value = scope.parent.value
        if entry := _set(taskrun=None if value is None else {"value": value}, outputs=scope.parent.outputs or None):
            parents.append(entry)
        scope = scope.outer
    return parents


def _envs(context: "RunContext") -> Any:
    variables = context.workspace.environment.items()
    return {name.removeprefix(_ENV_PREFIX).lower(): value for name, value in variables if name.startswith(_ENV_PREFIX)}


ROOTS: dict[str, Callable[["RunContext"], Any]] = {
    "flow": _flow,
    "execution": _execution,
    "inputs": lambda context: context.execution.inputs or ({} if context.flow.inputs else None),
    "vars": lambda context: context.scope.results[0].variables,
    "outputs": _results("outputs"),
    "tasks": _results("tasks"),
    "task": lambda context: context.spec and {"id": context.spec.id, "type": context.spec.type},
    "taskrun": _task_run,
    "workerTaskrun": _worker_task_run,
    "parent": lambda context: next(iter(_parents(context)), None),
    "parents": _parents,
    "item": lambda context: context.scope.item,
    "labels": lambda context: nest(context.execution.labels.items()),
    "trigger": lambda context: context.execution.trigger,
    "schedule": lambda context: trigger if "date" in (trigger := context.execution.trigger or {}) else None,
    "envs": _envs,
    "globals": lambda context: context.settings.globals,
    "kestra": lambda context: _set(environment=context.settings.environment_name, url=context.settings.url),
}
"""Each gives None where its name is undefined."""
