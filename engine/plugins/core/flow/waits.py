"""Tasks that wait: for a time, for a condition, or for a person."""

import asyncio
from datetime import timedelta
from typing import Annotated, Any, Literal

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.execution.executor import roll_up, run_task
from engine.execution.flowable import Flowable, FlowContext
from engine.model.base import NOT_EMPTY, NOT_NEGATIVE, POSITIVE, VERBATIM, Formerly, Later, Model
from engine.model.inputs import Input
from engine.model.nodes import Scalar
from engine.model.plugin import Task
from engine.model.records import PASSED, State
from engine.model.specs import TaskSpec
from engine.model.times import format_duration, format_instant
from engine.store.signals import Signal


def _deadline(context: RunContext, name: str, wait: timedelta) -> float:
    return context.decide(name, lambda: context.run.engine.clock.now() + wait.total_seconds(), per_attempt=True)


class Sleep(Task, tag="io.kestra.plugin.core.flow.Sleep"):
    """Wait for a while."""

    has_effects = False
    runs_on_owner = True
    reattaches = True

    duration: Annotated[timedelta, "How long to wait.", NOT_NEGATIVE]

    async def run(self, context: RunContext) -> None:
        context.log.info(f"Waiting for {format_duration(self.duration)}")
        await context.run.engine.clock.wait_out(_deadline(context, "until", self.duration))


class CheckFrequency(Model):
    interval: Annotated[timedelta, "The wait between rounds.", NOT_NEGATIVE] = timedelta(minutes=1)
    max_iterations: Annotated[int | None, "The most rounds to run.", POSITIVE] = None
    max_duration: Annotated[timedelta | None, "Stop after the first round that ends later than this."] = None


class LoopUntil(Flowable, tag="io.kestra.plugin.core.flow.LoopUntil"):
    """Run tasks again and again until a condition is true. Each round's task runs replace the last's."""

    iterates = "rounds"

    tasks: Annotated[list[TaskSpec], "The tasks of one round.", VERBATIM, NOT_EMPTY]
    condition: Annotated[Later[str], "Tested after each round."]
    check_frequency: Annotated[CheckFrequency, "The pace, and the limits."] = CheckFrequency()
    fail_on_max_reached: Annotated[bool, "Fail at a limit, instead of going on."] = False

    class Output(Model):
        iteration_count: Annotated[int, "The number of the round, from 1."]

    @property
    def _reads_count(self) -> bool:
        return isinstance(written := self.condition.node, Scalar) and "iterationCount" in written.text

    async def run(self, context: FlowContext) -> State:
        clock, memory, pace = context.run.engine.clock, context.memory, self.check_frequency
        latest = _deadline(context, "latest", pace.max_duration) if pace.max_duration else float("inf")
        while True:
            context.set_outputs(self.Output(iteration_count=memory.setdefault("round", 1)))
            state = await context.sequence(self.tasks)
            if "nextRound" not in memory:
                if state not in PASSED or context.is_true(self.condition):
                    return state
                # Kestra now counts the next round, and tests the limits and the condition against that count.
                context.set_outputs(self.Output(iteration_count=memory["round"] + 1))
                if memory["round"] >= (pace.max_iterations or float("inf")) or clock.now() > latest:
                    if self.fail_on_max_reached:
                        raise TaskError(f"the condition is still false after {memory['round']} rounds")
                    return state
                if self._reads_count and context.is_true(self.condition):
                    return state
                memory["nextRound"] = clock.now() + pace.interval.total_seconds()
                context.run.save(context.task_run)
            await clock.wait_out(memory["nextRound"])
            if halted := context.scope.halted():
                return halted
            context.run.discard_children(context.task_run, context.scope)
            del memory["nextRound"]
            memory["round"] += 1


class Pause(Flowable, tag="io.kestra.plugin.core.flow.Pause"):
    """Wait until someone resumes the execution, or until a time has passed."""

    waits_outside = True

    pause_duration: Annotated[timedelta | None, "Go on by itself after this long.", Formerly("delay")] = None
    behavior: Annotated[Literal["RESUME", "WARN", "FAIL", "CANCEL"], "What to do when pauseDuration has passed."] = (
        "RESUME"
    )
    on_pause: Annotated[TaskSpec | None, "A task to run as the pause begins.", VERBATIM] = None
    on_resume: Annotated[list[Input], "Inputs to ask of whoever resumes it.", VERBATIM] = []
    tasks: Annotated[list[TaskSpec], "Tasks to run after the pause. It is simpler to put them after it.", VERBATIM] = []

    class Output(Model):
        on_resume: Annotated[dict[str, Any] | None, "The inputs that it was resumed with."] = None
        resumed: Annotated[dict[str, Any], "When it went on (`on`), and to which state (`to`)."]

    async def run(self, context: FlowContext) -> State:
        states = [await run_task(context.run, self.on_pause, context.inner)] if self.on_pause else []
        if roll_up(states) not in PASSED:
            return roll_up(states)
        if "outcome" not in context.memory:
            context.memory["outcome"] = await self._wait(context)
            context.run.save(context.task_run)
        states += State(context.memory["outcome"]), await context.sequence(self.tasks)
        return roll_up(states)

    async def _wait(self, context: FlowContext) -> State:
        timeout = context.task_spec.options.timeout
        limit = context.resolve(timeout) if timeout and self.pause_duration is None else self.pause_duration
        with context.run.waiting(context, State.PAUSED):
            if limit is None:
                context.log.info(f"paused; go on with: flowdeck resume {context.execution.id}")
            signal = await self._resumed(context, None if limit is None else _deadline(context, "until", limit))
        if signal:
            payload = signal.payload or {}
            context.run.learn_secrets(payload.get("secrets", ()))
            return self._go_on(context, State.SUCCESS, payload.get("inputs"))
        assert limit is not None
        if self.pause_duration is None or self.behavior == "FAIL":
            if context.task_spec.options.allow_failure:
                return self._go_on(context, State.WARNING, self._default_inputs(context))
            raise TaskError(f"nobody resumed the execution within {format_duration(limit)}")
        if self.behavior == "CANCEL":
            await context.end_execution(State.CANCELLED)
        return self._go_on(
            context, State.WARNING if self.behavior == "WARN" else State.SUCCESS, self._default_inputs(context)
        )

    async def _resumed(self, context: FlowContext, until: float | None) -> Signal | None:
        resumed = asyncio.ensure_future(context.run.receive(("resume",), context.task_run))
        waits: list[asyncio.Future[Any]] = [resumed]
        if until is not None:
            waits.append(asyncio.ensure_future(context.run.engine.clock.wait_out(until)))
        try:
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            return resumed.result() if resumed.done() else None
        finally:
            for wait in waits:
                wait.cancel()

    def _default_inputs(self, context: FlowContext) -> dict[str, Any] | None:
        from engine.execution.inputs import accept_inputs, resolve_inputs

        resolved = resolve_inputs(context, self.on_resume, {}, by_hand=False)
        return accept_inputs(context, {name: each for name, each in resolved.items() if not each.error}) or None

    def _go_on(self, context: FlowContext, state: State, inputs: dict[str, Any] | None) -> State:
        now = format_instant(context.run.engine.clock.now())
        context.set_outputs(self.Output(on_resume=inputs, resumed={"on": now, "to": state}))
        return state
