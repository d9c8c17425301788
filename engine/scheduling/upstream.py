"""Flow triggers: hearing of every state that an execution enters, in whichever process it runs."""

import asyncio
from collections.abc import Callable, Iterator
from functools import reduce
from hashlib import sha256
from typing import Any

from msgspec import Struct

from engine.errors import FlowdeckError, LimitError
from engine.execution.engine import CORRELATION_LABEL, Engine
from engine.execution.launch import Launch
from engine.execution.run import Run
from engine.model.data import nest, to_data
from engine.model.nodes import data_of
from engine.model.records import TERMINAL, Execution, State
from engine.model.times import format_instant
from engine.plugins.core.condition.logic import MultipleCondition
from engine.plugins.core.trigger.flow import Flow
from engine.scheduling.active import ActiveTrigger, log
from engine.scheduling.conditions import Occasion
from engine.scheduling.gates import fingerprint, gates_of
from engine.scheduling.launches import bare_launch, launch_for, off_loop_if, start_failed
from engine.store.executions import Stored

MOST_ROUNDS = 1000
_CHAINS_KEPT = 1000
_CAUSES = "causes"
_OUTPUTS = Flow.Output.__struct_encode_fields__
_POLL_SECONDS = 0.1
_STALE_BY_HAND = 600.0  # a server that starts after a day of runs by hand must not send a day's alerts
_SHELF, _KEY = "flow triggers", "position"


class Position(Struct):
    """How far the store's changes have been heard, and how many states of each unfinished execution."""

    change: int
    heard: dict[str, int] = {}


class Listener:
    """One Flow trigger, with its progress towards the executions that it waits for."""

    def __init__(self, active: ActiveTrigger) -> None:
        self.active = active
        self.trigger: Flow = active.spec.properties
        self.since = active.begin()
        wanted = (state for each in self.trigger.depends_on for state in each.states)
        self.states = set(self.trigger.states) or {*TERMINAL, State.PAUSED, *wanted}
        entries = active.spec.node.entries
        self._version = fingerprint(
            [data_of(entries[key]) for key in ("preconditions", "dependsOn", "conditions") if key in entries]
        )
        self._progress: dict[str, Any] = (active.shelves.memories.get(active.key) or {}).get(self._version, {})
        self._is_changed = False
        self._rounds: dict[str, int] = {}  # how often each correlation id has come back here

    def hears(self, execution: Execution, state: State, when: float) -> bool:
        return state in self.states and when >= self.since and execution.flow_name != self.active.document.flow.name

    async def hear(self, stored: Stored) -> None:
        """`stored` ends with the state that is heard of."""
        active, execution = self.active, stored.execution
        engine, document = active.engine, active.document
        # The same event always gives the same id, so that hearing it again after a crash starts nothing.
        new_id = sha256(f"{active.key}/{execution.id}/{len(execution.history)}".encode()).hexdigest()[:22]
        occasion = self._occasion(stored)
        try:
            variables = await off_loop_if(document.may_block, self._decide, occasion)
            if variables is not None and not engine.workspace.store.executions.get(new_id):
                causes = self._causes(execution)
                run = await self._start(occasion, variables, new_id)
                run.execution.memory[_CAUSES] = causes
                active.fired(run)
        except Exception as error:  # whatever it is, the other listeners and later executions must still be heard
            active.report(error, occasion.context)

    def _causes(self, upstream: Execution) -> list[str]:
        """The flows that led to this firing. Flows that keep starting one another are stopped at a limit."""
        causes = list(dict.fromkeys([*upstream.memory.get(_CAUSES, ()), upstream.flow_name]))
        if self.active.document.flow.name in causes:
            chain = upstream.labels.get(CORRELATION_LABEL, "")
            self._rounds[chain] = self._rounds.pop(chain, 0) + 1
            if len(self._rounds) > _CHAINS_KEPT:
                del self._rounds[next(iter(self._rounds))]
            if self._rounds[chain] > MOST_ROUNDS:
                message = f"{' and '.join(causes)} have started one another {MOST_ROUNDS} times, so the circle is cut"
                raise LimitError(message, hint="narrow the conditions of their Flow triggers")
        return causes

    async def _start(self, occasion: Occasion, variables: dict[str, Any], new_id: str) -> Run:
        engine, document = self.active.engine, self.active.document
        launch, is_rendered = bare_launch(self.active.spec, variables), False
        try:
            launch, is_rendered = await off_loop_if(document.may_block, self._launch, occasion, variables), True
            launch.id = new_id
            return await engine.start(document, launch)
        except FlowdeckError as error:
            if not is_rendered and document.compat != "2.0":
                raise
            launch.id, launch.secrets = new_id, list(occasion.context.run.masker.values)
            return start_failed(engine, document, launch, error)

    def save(self) -> None:
        if self._is_changed:
            self._is_changed = False
            memory, is_private = {self._version: to_data(self._progress)}, bool(self._progress.get(".secrets"))
            self.active.save(lambda: self.active.shelves.memories.put(self.active.key, memory, sealed=is_private))

    def _occasion(self, stored: Stored) -> Occasion:
        """Expressions see the upstream execution, but `flow` and `vars` are those of the flow that listens."""
        run = Run(self.active.engine, self.active.document, stored)
        run.log_sink = self.active.write_log
        for task_run in run.children.get(None, ()):
            run.read_back(task_run, run.scope.results[0], ())
        run.learn_secrets(self._progress.get(".secrets", ()))
        execution, flow = stored.execution, run.flow
        names = {
            "flow": {"id": flow.id, "namespace": flow.namespace, "tenantId": "main"},
            "trigger": (execution.trigger or {}) | _describe(stored),
            "outputs": execution.outputs | run.scope.results[0].outputs,
            "namespace": execution.namespace,
            "flowId": execution.flow_id,
            "state": execution.state.value,
            "hasRetryAttempt": any(len(task_run.attempts) > 1 for task_run in stored.task_runs),
        }
        return Occasion(run.context(self.active.spec), names)

    def _decide(self, occasion: Occasion) -> dict[str, Any] | None:
        """What the flow reads as `trigger`, if it is to start."""
        options, execution = self.active.spec.options, occasion.context.execution
        conditions = occasion.conditions(options.conditions)
        if not all(occasion.meets(each) for each in conditions if not isinstance(each, MultipleCondition)):
            return None
        if options.when and not occasion.is_true(options.when):
            return None
        variables: dict[str, Any] = {
            key: occasion.names["trigger"][key] for key in _OUTPUTS if key in occasion.names["trigger"]
        }
        if not (gates := gates_of(self.trigger, conditions)):
            return variables
        before = to_data(self._progress)
        when = execution.history[-1][1]
        are_open = [gate.advance(self._progress.setdefault(gate.id, {}), occasion, when) for gate in gates]
        met = [each for gate in gates for each in self._progress[gate.id].values()]
        if all(are_open):
            self._progress |= {gate.id: {} for gate in gates if gate.resets}
        if self._progress != before:
            is_empty = not any(self._progress[gate.id] for gate in gates)
            self._progress[".secrets"] = [] if is_empty else list(occasion.context.run.masker.values)
            self._is_changed = True
        if not all(are_open):
            return None
        if self.active.document.compat == "2.0" and sum(len(gate.tests) for gate in gates) > 1:
            return variables | {"outputs": {each["flowId"]: each["outputs"] for each in met}}
        return variables | {"outputs": reduce(_merged, [*(each["outputs"] for each in met), execution.outputs])}

    def _launch(self, occasion: Occasion, variables: dict[str, Any]) -> Launch:
        occasion.names["trigger"] |= variables
        launch = launch_for(occasion, self.active.spec, variables)
        if correlation := occasion.context.execution.labels.get(CORRELATION_LABEL):
            launch.labels[CORRELATION_LABEL] = correlation
        return launch


def _describe(stored: Stored) -> dict[str, Any]:
    execution, task_runs = stored.execution, stored.task_runs
    described = {
        "executionId": execution.id,
        "namespace": execution.namespace,
        "flowId": execution.flow_id,
        "flowRevision": execution.revision,
        "state": execution.state.value,
        "executionLabels": nest(label for label in execution.labels.items() if label[0] != CORRELATION_LABEL),
        "outputs": execution.outputs,
        "startDate": format_instant(execution.started),
        "endDate": execution.ended and format_instant(execution.ended),
        "firstFailedTaskId": next((each.task_id for each in task_runs if each.state is State.FAILED), None),
        "lastTaskId": task_runs[-1].task_id if task_runs else None,
    }
    return {key: value for key, value in described.items() if value is not None}


def _merged(older: Any, newer: Any) -> Any:
    if not (isinstance(older, dict) and isinstance(newer, dict)):
        return newer
    return older | {key: _merged(older.get(key), value) for key, value in newer.items()}


async def follow_executions(engine: Engine, listeners: Callable[[], list[Listener]]) -> None:
    store = engine.workspace.store
    shelf = store.shelf(_SHELF, Position)
    position = shelf.get(_KEY)
    if position is None:
        shelf.put(_KEY, position := Position(store.executions.last_change()))
    while True:
        changed, position.change = store.executions.changed_since(position.change)
        current = listeners()
        for execution in changed:
            await _announce(engine, execution, list(_unheard(execution, position)), current)
        if changed:
            for listener in current:
                listener.save()
            reached = Position(position.change, dict(position.heard))
            engine.journal.also(lambda reached=reached: shelf.put(_KEY, reached))  # type: ignore[misc]
        await asyncio.sleep(_POLL_SECONDS)


def stop_following(engine: Engine) -> None:
    """With no Flow trigger left, a later one need not read all that happens meanwhile."""
    engine.journal.also(lambda: engine.workspace.store.shelf(_SHELF, Position).delete(_KEY))


def _unheard(execution: Execution, position: Position) -> Iterator[int]:
    """The places in its history that are new. One that was restarted has been heard up to that."""
    history = execution.history
    restart = max((place for place, (state, _) in enumerate(history) if state is State.RESTARTED), default=0)
    yield from range(position.heard.pop(execution.id, restart), len(history))
    if execution.owner is not None:
        position.heard[execution.id] = len(history)


async def _announce(engine: Engine, execution: Execution, places: list[int], listeners: list[Listener]) -> None:
    if execution.options and (execution.options.mocks or execution.options.only):  # a trial, not a result
        return
    for place in places:
        state, when = execution.history[place]
        if execution.origin == "hand" and engine.clock.now() - when > _STALE_BY_HAND:
            continue
        if hearing := [each for each in listeners if each.hears(execution, state, when)]:
            try:
                stored = engine.workspace.store.executions.unsealed(execution.id)
            except FlowdeckError as error:
                log.error("no Flow trigger hears of execution %s: %s", execution.id, error)
                return
            del stored.execution.history[place + 1 :]
            for listener in hearing:
                await listener.hear(stored)
            await asyncio.sleep(0)
