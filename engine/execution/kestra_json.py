"""Executions and log lines in the shape that Kestra's API gives them."""

from collections.abc import Iterable
from typing import Any

from msgspec import Raw

from engine.model.records import Execution, Stateful, TaskRun
from engine.model.times import format_instant, format_seconds
from engine.store.codec import encode
from engine.store.logs import Chunk


def execution_json(execution: Execution, task_runs: Iterable[TaskRun] | None = None) -> dict[str, Any]:
    """Pass masked records, as the store gives them. Without `task_runs`, the summary for a list.

    The result is for `codec.encode`.
    """
    shown = {
        "id": execution.id,
        "tenantId": "main",
        "namespace": execution.namespace,
        "flowId": execution.flow_id,
        "flowRevision": execution.revision,
        "state": _state(execution),
        "inputs": execution.inputs,
        "outputs": execution.outputs,
        "labels": [{"key": key, "value": value} for key, value in execution.labels.items()],
        "originalId": execution.original_id or execution.id,
        "deleted": False,
    }
    if execution.trigger is not None:
        shown["trigger"] = {"id": execution.trigger_id, "type": execution.trigger_type, "variables": execution.trigger}
    if execution.parent_id:
        shown["parentId"] = execution.parent_id
    if execution.error:
        shown["error"] = execution.error
    if task_runs is not None:
        by_number = {task_run.number: task_run for task_run in task_runs}
        shared = {"executionId": execution.id, "namespace": execution.namespace, "flowId": execution.flow_id}
        for key, in_loop in (("taskRunList", False), ("loopTaskRunList", True)):
            # Each is encoded at once: as maps, 50,000 of them would take 200 MB.
            chosen = (each for each in by_number.values() if each.in_loop is in_loop)
            shown[key] = [Raw(encode(_task_run(each, by_number) | shared)) for each in chosen]
    return shown


def log_json(chunk: Chunk) -> dict[str, Any]:
    """What the messages of a chunk share; each adds its `message`."""
    return {
        "timestamp": format_instant(chunk.time),
        "level": chunk.level.name,
        "taskId": chunk.task_id,
        "attemptNumber": chunk.attempt,
    }


def _task_run(task_run: TaskRun, by_number: dict[int, TaskRun]) -> dict[str, Any]:
    shown = {
        "id": task_run.id,
        "taskId": task_run.task_id,
        "state": _state(task_run),
        "attempts": [
            {"state": _state(attempt)} | ({"logFile": attempt.log_file} if attempt.log_file else {})
            for attempt in task_run.attempts
        ],
        "outputs": task_run.outputs,
    }
    optional = {
        "parentTaskRunId": by_number[task_run.parent].id if task_run.parent in by_number else None,
        "value": task_run.value,
        "iteration": task_run.iteration,
        "error": task_run.error,
        "metrics": task_run.metrics or None,
    }
    return shown | {key: value for key, value in optional.items() if value is not None}


def _state(record: Stateful) -> dict[str, Any]:
    histories = [{"state": state, "date": format_instant(time)} for state, time in record.history]
    shown = {"current": record.state, "histories": histories, "startDate": histories[0]["date"]}
    if (ended := record.ended) is not None:
        shown["endDate"] = histories[-1]["date"]
        shown["duration"] = format_seconds(record.duration(ended))
    return shown
