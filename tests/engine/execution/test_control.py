"""Kill, resume, the concurrency limit and the debugger, which all pass through the store."""

import pytest

from engine.errors import FlowdeckError
from engine.execution import control
from engine.execution.engine import Engine
from engine.execution.inspection import stored_context
from engine.execution.launch import Launch
from engine.model.records import Breakpoint, Mock, RunOptions, State
from tests.support.flows import calls, fails, flow, returns, shell, sleeps, task
from tests.support.workspace import eventually


@pytest.fixture
async def engine(workspace):
    async with Engine(workspace) as engine:
        yield engine
        engine.stop_all(State.KILLED)


@pytest.fixture
def start(workspace, engine):
    async def start(text, **options):
        run = await engine.start(workspace.document(text), Launch(options=RunOptions(**options)))
        await engine.journal.sync()
        return run

    return start


async def reaches(workspace, run, address, state):
    await eventually(lambda: workspace.result(run.execution.id).states().get(address) == state)


async def ended(workspace, run):
    await run.wait()
    await run.engine.journal.sync()
    return workspace.result(run.execution.id)


async def test_a_kill_reaches_subflows_and_runs_only_after_execution(workspace, start):
    workspace.save_flow(flow(sleeps(), id="child"))
    handlers = {"errors": [returns("alert")], "finally_": [returns("tidy")], "afterExecution": [returns("after")]}
    run = await start(flow(calls("loose", "child", wait=False), calls("call", "child"), **handlers))
    await eventually(lambda: len(workspace.store.executions.unfinished()) == 3)

    control.kill(workspace, run.execution.id)

    assert (await ended(workspace, run)).states() == {"loose": "SUCCESS", "call": "KILLED", "after": "SUCCESS"}
    await eventually(lambda: [each.state for each in workspace.store.executions.newest(3)] == ["KILLED"] * 3)


async def test_a_long_run_of_instant_tasks_can_be_killed(workspace, start):
    endless = task(
        "spin", "flow.LoopUntil", condition="false", checkFrequency={"interval": "PT0S"}, tasks=[returns("a")]
    )
    run = await start(flow(endless))

    control.kill(workspace, run.execution.id)

    assert (await ended(workspace, run)).state == "KILLED"


async def test_a_pause_takes_checked_inputs(workspace, start):
    pause = task("ask", "flow.Pause", onResume=[{"id": "count", "type": "INT"}])
    run = await start(flow(pause, returns("use", "{{ outputs.ask.onResume.count + 1 }}")))
    await reaches(workspace, run, "ask", "PAUSED")
    assert run.execution.state == "PAUSED"

    with pytest.raises(FlowdeckError, match="whole number"):
        control.resume(workspace, run.execution.id, {"count": "many"})
    control.resume(workspace, run.execution.id, {"count": "2"})

    assert (await ended(workspace, run)).outputs_of("use") == {"value": "3"}


@pytest.mark.parametrize(("behavior", "state"), [("CANCEL", "CANCELLED"), ("FAIL", "FAILED")])
async def test_one_over_the_limit_can_be_turned_away(workspace, start, behavior, state):
    text = flow(sleeps(), concurrency={"limit": 1, "behavior": behavior})
    await reaches(workspace, await start(text), "nap", "RUNNING")

    second = await ended(workspace, await start(text))

    assert (second.state, second.task_runs) == (state, [])


async def test_a_queue_is_served_in_order_as_places_free(workspace, start):
    runs = [await start(flow(task("wait", "flow.Pause"), concurrency={"limit": 1})) for _ in range(3)]

    for number, run in enumerate(runs):
        await reaches(workspace, run, "wait", "PAUSED")
        assert [later.execution.state for later in runs[number + 1 :]] == ["QUEUED"] * (2 - number)
        control.kill(workspace, run.execution.id)
        await run.wait()


async def test_a_breakpoint_holds_for_one_value_and_steps_from_there(workspace, start):
    each = task("each", "flow.ForEach", values=["x", "y"], tasks=[returns("a", "{{ taskrun.value }}"), returns("b")])
    run = await start(flow(each, returns("last")), breakpoints={"a": Breakpoint(value="y")})
    await reaches(workspace, run, "a/1", "BREAKPOINT")
    held = control.held_task_run(workspace, run.execution, State.BREAKPOINT)
    assert (
        stored_context(workspace, run.execution.id, held.number).render("{{ outputs.a.x.value }}{{ taskrun.value }}")
        == "xy"
    )

    control.steer(workspace, run.execution.id, "step")
    await reaches(workspace, run, "b/1", "BREAKPOINT")
    control.steer(workspace, run.execution.id, "skip")

    states = (await ended(workspace, run)).states()
    assert (states["a/1"], states["b/1"], states["last"]) == ("SUCCESS", "SKIPPED", "SUCCESS")


async def test_a_failure_is_held_before_its_handlers_with_its_folder(workspace, start):
    text = flow(
        shell("make", "echo half > part.txt", "exit 3"), returns("use", "{{ outputs.make.n }}"), errors=[fails()]
    )
    run = await start(text, stop_on_failure=True)
    await reaches(workspace, run, "make", "BREAKPOINT")
    held = workspace.result(run.execution.id).task_run("make")
    assert (workspace.root / held.folder / "part.txt").read_text() == "half\n"

    control.steer(workspace, run.execution.id, Mock(outputs={"n": 5}))

    execution = await ended(workspace, run)
    assert (execution.state, execution.outputs_of("use")) == ("SUCCESS", {"value": "5"})
    assert not (workspace.root / held.folder).exists()
