"""A flow's `sla` entries, watched while its execution is under way."""

from engine.errors import FlowdeckError
from engine.execution.run import Run
from engine.model.flow import AssertionSla, MaxDurationSla, SlaBase
from engine.model.options import label_map
from engine.model.records import State
from engine.model.times import format_duration


def watch_slas(run: Run) -> None:
    assert run.task is not None
    for sla in run.flow.sla:
        if isinstance(sla, MaxDurationSla):
            timer = run.engine.loop.create_task(_time(run, sla))
            run.task.add_done_callback(lambda _, timer=timer: timer.cancel())  # type: ignore[misc]
    unbroken = [sla for sla in run.flow.sla if isinstance(sla, AssertionSla)]

    def test_assertions() -> None:
        for sla in [sla for sla in unbroken if not _holds(run, sla)]:
            unbroken.remove(sla)
            _breach(run, sla, "its assertion is false")

    if unbroken:
        run.on_task_end = test_assertions
        test_assertions()


def _holds(run: Run, sla: AssertionSla) -> bool:
    try:
        return run.context().is_true(sla.assert_)
    except FlowdeckError:  # it reads an output that isn't there yet
        return True


async def _time(run: Run, sla: MaxDurationSla) -> None:
    since = max(time for state, time in run.execution.history if state in (State.CREATED, State.RESTARTED))
    await run.engine.clock.wait_out(since + sla.duration.total_seconds())
    if run.execution.ended is None:
        _breach(run, sla, f"the execution has lasted over {format_duration(sla.duration)}")


def _breach(run: Run, sla: SlaBase, why: str) -> None:
    run.execution.labels |= label_map(sla.labels)
    run.save()
    reason = f'the SLA "{sla.id}" is broken: {why}'
    if sla.behavior == "NONE":
        run.log.warn(reason)
    else:
        run.stop(State.FAILED if sla.behavior == "FAIL" else State.CANCELLED, reason)
