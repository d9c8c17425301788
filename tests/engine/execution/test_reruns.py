from itertools import count

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.errors import FlowdeckError
from engine.execution.engine import Engine
from engine.execution.reruns import replay, restart
from engine.model.records import RunOptions
from tests.support.flows import HastyClock, calls, fails, flow, returns, shell, task

# A task with this property fails for as long as the key "broken" names it.
BREAKABLE = "{{ kv('broken') == task.id ? no_such_name : '' }}"


def breakable(task_id, text=""):
    return returns(task_id, BREAKABLE + text)


def break_at(workspace, task_id):
    workspace.store.kv.set("demo", "broken", task_id, "STRING")


async def again(workspace, how, *arguments, **options):
    async with Engine(workspace, HastyClock()) as engine:
        run = how(engine, *arguments, **options)
    return workspace.result(run.execution.id)


async def test_a_restart_keeps_the_id_and_what_passed(workspace):
    break_at(workspace, "b")
    failed = await workspace.run(
        flow(returns("a", "{{ uuid() }}"), breakable("b", "{{ outputs.a.value }}"), errors=[returns("alert")])
    )
    break_at(workspace, "")

    restarted = await again(workspace, restart, failed.id)

    assert (restarted.id, restarted.state, restarted.labels["system.restarted"]) == (failed.id, "SUCCESS", "true")
    assert restarted.outputs_of("b") == failed.outputs_of("a")
    assert {each.task_id: len(each.attempts) for each in restarted.task_runs} == {"a": 1, "b": 2}


async def test_a_restart_does_not_choose_a_branch_or_a_loops_values_again(workspace):
    workspace.store.kv.set("demo", "values", ["x", "y"], "JSON")
    break_at(workspace, "a")
    each = task("each", "flow.ForEach", values="{{ kv('values') }}", tasks=[breakable("a")])
    failed = await workspace.run(flow(task("if", "flow.If", condition="{{ kv('broken') == 'a' }}", then=[each])))
    workspace.store.kv.set("demo", "values", ["z"], "JSON")
    break_at(workspace, "")

    assert [each.value for each in (await again(workspace, restart, failed.id)).task_runs[2:]] == ["x", "y"]


@pytest.mark.parametrize(("behavior", "children"), [("RETRY_FAILED", 1), ("NEW_EXECUTION", 2)])
async def test_a_restart_continues_a_failed_subflow_or_starts_another(workspace, behavior, children):
    break_at(workspace, "b")
    workspace.save_flow(flow(returns("a"), breakable("b"), id="child"))
    failed = await workspace.run(flow(calls("call", "child", restartBehavior=behavior)))
    break_at(workspace, "")

    assert (await again(workspace, restart, failed.id)).state == "SUCCESS"
    assert len(workspace.store.executions.newest(9, "demo", "child")) == children


async def test_a_working_directory_starts_over(workspace):
    break_at(workspace, "check")
    folder = task(
        "folder", "flow.WorkingDirectory", tasks=[shell("make", "touch a"), breakable("check"), shell("use", "cat a")]
    )
    failed = await workspace.run(flow(folder))
    break_at(workspace, "")

    assert (await again(workspace, restart, failed.id)).state == "SUCCESS"


async def test_only_a_failed_execution_can_be_restarted(workspace):
    with pytest.raises(FlowdeckError, match="flowdeck replay"):
        await again(workspace, restart, (await workspace.run(flow(returns("a")))).id)


async def test_a_replay_runs_the_edited_flow_from_a_task(workspace):
    def text(last):
        setting = task("set", "execution.SetVariables", variables={"n": "{{ uuid() }}"})
        return flow(setting, task("group", "flow.Sequential", tasks=[returns("a", "{{ vars.n }}"), last]), returns("z"))

    failed = await workspace.run(text(fails("b")))
    edited = workspace.document(text(returns("b", "{{ vars.n }}")))

    replayed = await again(workspace, replay, failed.id, start="b", document=edited)

    assert (replayed.state, replayed.revision, replayed.original_id) == ("SUCCESS", 2, failed.id)
    assert replayed.outputs_of("b") == failed.outputs_of("a")
    assert [each.task_id for each in replayed.task_runs if each.source == "reuse"] == ["set", "a"]
    assert workspace.result(failed.id).state == "FAILED"


async def test_a_replay_drops_what_came_after_and_keeps_what_ran_beside(workspace):
    both = task("both", "flow.Parallel", tasks=[returns(name, "{{ uuid() }}") for name in "ab"])
    first = await workspace.run(flow(both, returns("c", "{{ uuid() }}")))

    replayed = await again(workspace, replay, first.id, start="a")

    assert [replayed.outputs_of(name) == first.outputs_of(name) for name in "abc"] == [False, True, False]


async def test_one_task_can_run_alone_on_earlier_outputs(workspace):
    first = await workspace.run(flow(returns("a", "{{ uuid() }}"), returns("b", "{{ outputs.a.value }}"), returns("c")))

    alone = await again(workspace, replay, first.id, start="b", options=RunOptions(only="b"))

    assert (alone.states(), alone.outputs_of("b")) == ({"a": "SUCCESS", "b": "SUCCESS"}, first.outputs_of("a"))


KINDS = ["Sequential", "Parallel", "Dag", "If", "Switch", "ForEach", "ForEachAll", "Loop", "LoopUntil"]
SHAPES = st.recursive(
    st.sampled_from(["leaf", "leaf", "subflow"]),
    lambda children: st.tuples(st.sampled_from(KINDS), st.lists(children, min_size=1, max_size=3), st.booleans()),
    max_leaves=8,
)


def build(shape, numbers, leaves):
    name = f"t{next(numbers)}"
    if shape == "subflow":
        leaves.append("inner")
        return calls(name, "child")
    if shape == "leaf":
        leaves.append(name)
        return breakable(
            name, "{{ task.id }} {{ taskrun.value ?? '' }} {{ item.value ?? '' }} {{ outputs.first.value }}"
        )
    kind, shapes, has_handlers = shape
    tasks = [build(each, numbers, leaves) for each in shapes]
    links = [{"task": each, "dependsOn": [tasks[0]["id"]] * (each is not tasks[0])} for each in tasks]
    properties = {
        "Dag": {"tasks": links},
        "If": {"condition": "true", "then": tasks},
        "Switch": {"value": "k", "cases": {"k": tasks}},
        "ForEach": {"values": ["x", "y"], "tasks": tasks},
        "ForEachAll": {"values": ["x", "y"], "concurrencyLimit": 0, "tasks": tasks},
        "Loop": {"values": ["x", "y"], "tasks": tasks},
        "LoopUntil": {"condition": f"{{{{ tasks.{name} is defined }}}}", "tasks": tasks},
    }.get(kind, {"tasks": tasks})
    if has_handlers:
        properties |= {"errors": [returns(f"{name}_error")], "finally": [returns(f"{name}_finally")]}
    return task(name, f"flow.{kind.removesuffix('All')}", **properties)


def ending(execution):
    """Each task run's state and outputs, without the ids of subflows."""
    return {
        each.address: (each.state, {key: value for key, value in each.outputs.items() if key != "executionId"})
        for each in execution.task_runs
    }


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(shapes=st.lists(SHAPES, min_size=1, max_size=3))
async def test_failing_at_any_task_and_restarting_ends_as_an_undisturbed_run_does(workspace, shapes):
    workspace.save_flow(flow(breakable("inner"), id="child"))
    leaves, numbers = [], count()
    text = flow(returns("first"), *(build(shape, numbers, leaves) for shape in shapes), finally_=[returns("last")])
    break_at(workspace, "")
    undisturbed = await workspace.run(text)
    assert undisturbed.state == "SUCCESS"

    for leaf in dict.fromkeys(leaves):
        break_at(workspace, leaf)
        failed = await workspace.run(text)
        assert failed.state == "FAILED"
        break_at(workspace, "")

        restarted = await again(workspace, restart, failed.id)

        assert (restarted.state, ending(restarted)) == ("SUCCESS", ending(undisturbed))
        passed = {
            each.address: each.attempts for each in failed.task_runs if each.state == "SUCCESS" and not each.is_handler
        }
        assert passed.items() <= {each.address: each.attempts for each in restarted.task_runs}.items()
