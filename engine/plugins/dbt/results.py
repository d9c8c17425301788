"""Reading what dbt writes: its JSON log, and the result of each model and test."""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.model.records import Level

_LOG_LEVELS = {"debug": Level.DEBUG, "test": Level.DEBUG, "info": Level.INFO, "warn": Level.WARN}
_STATUS_LEVELS = {"warn": Level.WARN, "error": Level.ERROR, "fail": Level.ERROR, "runtime error": Level.ERROR}


class NodeResult(Model):
    """How one model, seed, snapshot or test ended."""

    unique_id: Annotated[str, "Its name in the manifest, such as `model.shop.orders`."]
    status: Annotated[str, "success, error, skipped, pass, fail or warn."]
    execution_time: Annotated[float, "The seconds that it took."]
    message: Annotated[str | None, "What the database or dbt said."]
    rows_affected: Annotated[int | None, "Where the adapter tells it."]


class DbtLog:
    """Logs each event at its own level. Lines that are not events are logged as they are."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self.has_warned = False

    def __call__(self, _level: Level, lines: bytes) -> None:
        for line in lines.split(b"\n"):
            try:
                event = msgspec.json.decode(line)
                info = event.get("info", event)  # before dbt 1.4 the fields are at the top
                level, message = _LOG_LEVELS.get(info["level"], Level.ERROR), str(info["msg"])
                counts = dict((event.get("data") or {}).get("stats") or {})
            except (ValueError, msgspec.DecodeError, AttributeError, LookupError, TypeError):
                self._context.log.lines(Level.INFO, line)
                continue
            self.has_warned |= level is Level.WARN
            if message:
                self._context.log.message(level, message)
            for name, count in counts.items():
                if isinstance(count, int):
                    self._context.metric(name, count)


def read_results(context: RunContext, path: Path) -> list[NodeResult]:
    """Each result in a `run_results.json`, which is logged too."""
    results = [_result(entry) for entry in msgspec.json.decode(path.read_bytes())["results"]]
    for result in results:
        rows = "" if result.rows_affected is None else f", {result.rows_affected:,} rows"
        line = f"{result.unique_id}: {result.status} in {result.execution_time:.2f} s{rows}"
        context.log.message(_STATUS_LEVELS.get(result.status, Level.INFO), line)
    return results


def _result(entry: dict[str, Any]) -> NodeResult:
    rows = (entry.get("adapter_response") or {}).get("rows_affected")
    return NodeResult(
        unique_id=entry["unique_id"],
        status=entry["status"],
        execution_time=entry.get("execution_time") or 0.0,
        message=entry.get("message"),
        rows_affected=rows if isinstance(rows, int) and rows >= 0 else None,
    )
