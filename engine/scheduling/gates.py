"""Waiting for several executions. `preconditions`, `dependsOn` and MultipleCondition all come down to a gate."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Protocol
from zlib import crc32

from msgspec import Struct, structs

from engine.errors import FlowdeckError
from engine.model.plugin import Condition
from engine.model.records import State
from engine.plugins.core.condition.logic import MultipleCondition
from engine.plugins.core.trigger.flow import Flow
from engine.plugins.core.trigger.windows import TimeWindow
from engine.scheduling.conditions import Occasion, Test

Progress = dict[str, dict[str, Any]]
"""For each test that has been met: until when that counts, and the flow and outputs that met it."""


class Holds(Protocol):
    def holds(self, occasion: Occasion) -> bool: ...


class Gate(Struct):
    id: str
    tests: Sequence[Holds]
    window: TimeWindow
    resets: bool
    needed: int

    def advance(self, progress: Progress, occasion: Occasion, when: float) -> bool:
        """Count an execution, and tell whether it opens the gate."""
        for name in [name for name, met in progress.items() if met["until"] < when]:
            del progress[name]
        if progress and self.window.type != "SLIDING_WINDOW":
            until = next(iter(progress.values()))["until"]
        elif closes := self.window.closes(datetime.fromtimestamp(when)):
            until = closes.timestamp()
        else:
            return False
        execution = occasion.context.execution
        met = [str(index) for index, test in enumerate(self.tests) if _holds(test, occasion)]
        for name in met:
            progress[name] = {"until": until, "flowId": execution.flow_id, "outputs": execution.outputs}
        return bool(met or not self.tests) and len(progress) >= self.needed


def _holds(test: Holds, occasion: Occasion) -> bool:
    """A test that is meant for one flow often cannot be made of another, which must not fail the tests beside it."""
    try:
        return test.holds(occasion)
    except FlowdeckError as error:
        occasion.context.log.warn(f"a test cannot be made of execution {occasion.context.execution.id}: {error}")
        return False


def gates_of(trigger: Flow, conditions: list[Condition]) -> list[Gate]:
    gates = [_of_condition(each) for each in conditions if isinstance(each, MultipleCondition)]
    if wanted := trigger.preconditions:
        tests: list[Holds] = [*wanted.flows, *wanted.where]
        gates.append(Gate(wanted.id, tests, wanted.time_window or TimeWindow(), wanted.reset_on_success, len(tests)))
    if trigger.depends_on:
        usual = trigger.states or [State.SUCCESS, State.WARNING]
        tests = [structs.replace(each, states=each.states or usual) for each in trigger.depends_on]
        needed = {"ALL": len(tests), "ANY": 1, "AT_LEAST": trigger.min_satisfied or 1}[trigger.mode]
        window, resets = (
            (trigger.window.time_window, trigger.window.fire_once) if trigger.window else (TimeWindow(), True)
        )
        gates.append(Gate(".dependsOn", tests, window, resets, needed))
    return gates


def _of_condition(condition: MultipleCondition) -> Gate:
    tests = [each for each in condition.conditions.values() if isinstance(each, Test)]
    window = condition.time_window or TimeWindow(window=condition.window, window_advance=condition.window_advance)
    return Gate(condition.id, tests, window, condition.reset_on_success, len(tests))


def fingerprint(declared: object) -> str:
    """Progress is kept by position, so it must be dropped when the list of tests is edited."""
    return f"{crc32(repr(declared).encode()):08x}"
