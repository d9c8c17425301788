from datetime import datetime, time, timedelta

import pytest

from engine.execution.launch import Launch
from engine.plugins.core.trigger.windows import TimeWindow
from engine.scheduling.board import Board
from tests.support.flows import fails, flow, returns, task
from tests.support.serving import SetClock, condition, executions_of, scheduling
from tests.support.shared_flows import set_secrets
from tests.support.workspace import eventually

WORK = returns("work")


def after(**properties):
    return task("after", "trigger.Flow", **properties)


def upstream(flow_id, value="x", *tasks):
    return flow(*tasks or [WORK], id=flow_id, outputs=[{"id": flow_id, "type": "STRING", "value": value}])


async def heard(workspace, scheduler, *texts):
    """Run each flow, and give the executions of `test` once the scheduler has heard of them all."""
    engine = scheduler.engine
    for text in texts:
        await (await engine.start(workspace.document(text), Launch())).wait()
    engine.journal.commit()
    change = workspace.store.executions.last_change()
    shelf = workspace.store.shelf("flow triggers", dict)
    await eventually(lambda: (shelf.get("position") or {}).get("change", 0) >= change and not engine.runs)
    engine.journal.commit()
    return executions_of(workspace)


async def test_a_flow_hears_of_another_with_its_outputs(workspace):
    inputs = {"given": "{{ trigger.outputs.a }} {{ outputs.work.value }}"}
    trigger = after(inputs=inputs, conditions=[condition("ExecutionStatus", in_=["SUCCESS"])])
    workspace.save_flow(flow(WORK, inputs=[{"id": "given", "type": "STRING"}], triggers=[trigger]))
    async with scheduling(workspace) as scheduler:
        (execution,) = await heard(workspace, scheduler, upstream("a", "{{ '{{ 1 }}' }}"), flow(fails(), id="b"))

    (cause,) = executions_of(workspace, "a")
    assert execution.inputs == {"given": "{{ 1 }} done"}
    assert (execution.trigger["executionId"], execution.trigger["state"]) == (cause.id, "SUCCESS")
    assert execution.labels["system.correlationId"] == cause.id


async def test_each_state_is_heard_once_even_if_no_server_ran_then(workspace):
    workspace.save_flow(flow(WORK, triggers=[after(states=["RUNNING", "FAILED"])]))
    await workspace.run(flow(fails(), id="too-early"))
    async with scheduling(workspace) as scheduler:
        await heard(workspace, scheduler, flow(fails(), id="a"))
    await workspace.run(flow(fails(), id="b"))
    async with scheduling(workspace) as scheduler:
        executions = await heard(workspace, scheduler, flow(WORK, id="c"))

    causes = [f"{each.trigger['flowId']} {each.trigger['state']}" for each in executions]
    assert causes == ["a RUNNING", "a FAILED", "b RUNNING", "b FAILED", "c RUNNING"]


BOTH = [{"namespace": "demo", "flowId": name, "states": ["SUCCESS"]} for name in "ab"]
FILTERS = [{"id": name, "filters": [{"field": "FLOW_ID", "type": "EQUAL_TO", "value": name}]} for name in "ab"]
EACH = {name: condition("ExecutionFlow", namespace="demo", flowId=name) for name in "ab"}


@pytest.mark.parametrize(
    "form",
    [
        {"preconditions": {"id": "both", "flows": BOTH}},
        {"preconditions": {"id": "both", "where": FILTERS}},
        {"conditions": [condition("MultipleCondition", window="P1D", conditions=EACH) | {"id": "both"}]},
        {"dependsOn": BOTH},
        {
            "dependsOn": [{"when": f"{{{{ flowId == '{name}' }}}}"} for name in "abz"],
            "mode": "AT_LEAST",
            "minSatisfied": 2,
        },
    ],
)
async def test_waiting_for_two_flows_survives_a_restart_and_then_starts_afresh(workspace, form):
    workspace.save_flow(flow(WORK, triggers=[after(**form)]))
    clock = SetClock("2030-01-01T12:00")
    async with scheduling(workspace, clock) as scheduler:
        assert not await heard(workspace, scheduler, upstream("a"), upstream("a"), upstream("c"))
    async with scheduling(workspace, clock) as scheduler:
        (execution,) = await heard(workspace, scheduler, upstream("b", "y"), upstream("b"))

    assert execution.trigger["outputs"] == {"a": "x", "b": "y"}


async def test_what_was_met_in_a_window_that_has_closed_no_longer_counts(workspace):
    window = {"type": "SLIDING_WINDOW", "window": "PT1H"}
    workspace.save_flow(flow(WORK, triggers=[after(preconditions={"id": "both", "flows": BOTH, "timeWindow": window})]))
    async with scheduling(workspace, clock := SetClock("2030-01-01T12:00")) as scheduler:
        await heard(workspace, scheduler, upstream("a"))
        clock.jump("2030-01-01T13:30")
        assert not await heard(workspace, scheduler, upstream("b"))
        clock.jump("2030-01-01T14:00")
        assert await heard(workspace, scheduler, upstream("a"))


@pytest.mark.parametrize(
    ("window", "closes"),
    [
        (TimeWindow(), "2030-01-02T00:00"),
        (TimeWindow(window_advance=timedelta(hours=12)), "2030-01-01T12:00"),
        (TimeWindow(window=timedelta(minutes=15)), "2030-01-01T10:30"),
        (TimeWindow(type="DAILY_TIME_DEADLINE", deadline=time(11)), "2030-01-01T11:00"),
        (TimeWindow(type="DAILY_TIME_DEADLINE", deadline=time(9)), None),
        (TimeWindow(type="DAILY_TIME_WINDOW", start_time=time(11), end_time=time(12)), None),
    ],
)
def test_each_kind_of_window_closes_at_its_time(window, closes):
    assert window.closes(datetime(2030, 1, 1, 10, 20)) == (closes and datetime.fromisoformat(closes))


@pytest.mark.parametrize(("compat", "states"), [("1.3", []), ("2.0", ["FAILED"])])
async def test_inputs_that_do_not_render_start_nothing_or_fail_by_version(workspace, compat, states):
    workspace.environment["FLOWDECK_COMPAT"] = compat
    workspace.save_flow(flow(WORK, triggers=[after(inputs={"x": "{{ trigger.outputs.nothing }}"})]))
    async with scheduling(workspace) as scheduler:
        assert [each.state for each in await heard(workspace, scheduler, upstream("a"))] == states


async def test_a_secret_in_an_upstream_output_stays_masked_and_off_the_disk(workspace):
    set_secrets(workspace, KEY="hunter2-hunter2")
    check = returns("check", "{{ trigger.outputs.a | length }}")
    workspace.save_flow(flow(check, triggers=[after(preconditions={"id": "both", "flows": BOTH})]))
    async with scheduling(workspace, SetClock("2030-01-01T12:00")) as scheduler:
        await heard(workspace, scheduler, upstream("a", "{{ secret('KEY') }}"))
        (execution,) = await heard(workspace, scheduler, upstream("b"))

    assert workspace.store.executions.unsealed(execution.id).execution.trigger["outputs"]["a"] == "hunter2-hunter2"
    assert not any(b"hunter2" in path.read_bytes() for path in workspace.state.glob("store.db*"))


async def test_flows_that_keep_starting_one_another_are_stopped(workspace, monkeypatch):
    monkeypatch.setattr("engine.scheduling.upstream.MOST_ROUNDS", 2)
    for name in ("test", "other"):
        workspace.save_flow(flow(WORK, id=name, triggers=[after()]))
    async with scheduling(workspace) as scheduler:
        await heard(workspace, scheduler, upstream("a"))
        await eventually(lambda: any("circle" in (each.error or "") for each in Board(workspace).triggers()))


async def test_a_listener_runs_only_if_its_conditions_hold(workspace):
    listeners = [
        {"conditions": [condition("ExecutionStatus", in_=[state])], "tasks": [returns(state.lower())]}
        for state in ("SUCCESS", "FAILED")
    ]
    assert (await workspace.run(flow(fails(), listeners=listeners))).states() == {
        "broken": "FAILED",
        "failed": "SUCCESS",
    }
