"""The corners of loops and subflows in which Kestra's source decides, and its own test flows do not."""

import pytest

from engine.execution.launch import Refusal
from tests.support.flows import HastyClock, calls, fails, flow, returns, task

RETRY = {"type": "constant", "interval": "PT1S", "maxAttempts": 3}
ROWS = task("rows", "storage.Write", content="a\nb\n")


def batches(items="{{ outputs.rows.uri }}", **properties):
    return task("each", "flow.ForEachItem", items=items, **{"namespace": "demo", "flowId": "child"} | properties)


def until(condition, **properties):
    counted = returns("round", "{{ outputs.until.iterationCount }}/{{ taskrun.iteration }}")
    return task("until", "flow.LoopUntil", condition=condition, tasks=[counted], **properties)


def output(value):
    return [{"id": "it", "type": "STRING", "value": value}]


async def test_a_cancelled_subflow_does_not_fail_its_caller(workspace):
    workspace.save_flow(flow(task("leave", "execution.Exit", state="CANCELLED"), id="child"))

    execution = await workspace.run(flow(calls("call", "child"), ROWS, batches()))

    assert (execution.state, execution.outputs_of("call")["state"]) == ("SUCCESS", "CANCELLED")
    assert execution.log("call", "WARN") == ["the subflow demo.child ended CANCELLED"]
    assert execution.outputs_of("each_items")["iterations"] == {"CREATED": 0, "RUNNING": 0, "CANCELLED": 2}


async def test_a_subflow_that_is_not_waited_for_is_reported_as_created(workspace):
    workspace.save_flow(flow(fails(), id="child"))

    execution = await workspace.run(flow(calls("call", "child", wait=False)))

    assert execution.outputs_of("call")["state"] == "CREATED"


async def test_for_each_item_reads_the_value_of_a_loop_around_it_from_its_parent(workspace):
    workspace.save_flow(flow(returns("a"), id="child", outputs=output("{{ trigger.taskRunIteration }}")))
    each = batches("{{ outputs.rows[parent.taskrun.value].uri }}", flowId="{{ parent.taskrun.value }}")

    execution = await workspace.run(flow(task("loop", "flow.ForEach", values=["child"], tasks=[ROWS, each])))

    merged = workspace.path_of(execution.outputs_of("each_merge")["subflowOutputs"])
    assert merged.read_text().split() == ['{it:"0"}', '{it:"1"}']


async def test_an_inherited_retry_does_not_start_the_batches_again(workspace):
    workspace.save_flow(flow(fails(), id="child"))

    execution = await workspace.run(flow(ROWS, batches(), retry=RETRY), HastyClock())

    assert [attempt.state for attempt in execution.task_run("each_items").attempts] == ["FAILED"]


@pytest.mark.parametrize(
    ("loop", "last_round"),
    [
        (until("{{ outputs.round.value == '3/2' }}"), "3/2"),
        (until("{{ outputs.until.iterationCount >= 3 }}"), "2/1"),
        (until("false", checkFrequency={"interval": "PT1M", "maxDuration": "PT90S"}), "3/2"),
    ],
)
async def test_loop_until_counts_its_rounds_as_kestra_does(workspace, loop, last_round):
    execution = await workspace.run(flow(loop), HastyClock())

    assert execution.outputs_of("round") == {"value": last_round}


async def test_a_warning_stays_inside_its_iteration_of_a_loop(workspace):
    execution = await workspace.run(flow(task("loop", "flow.Loop", values=[1], tasks=[fails(allowFailure=True)])))

    assert execution.states() == {"loop": "SUCCESS", "broken/0": "WARNING"}


async def test_variables_set_in_a_loop_stay_inside_their_iteration(workspace):
    add = task("add", "execution.SetVariables", variables={"seen": "{{ vars.seen }}{{ item.value }}"})
    loop = task("loop", "flow.Loop", values=["a", "b"], tasks=[add], outputs=output("{{ vars.seen }}"))

    execution = await workspace.run(flow(loop, returns("after", "{{ vars.seen }}"), variables={"seen": "-"}))

    assert [each["outputs"]["it"] for each in execution.outputs_of("loop")["outputs"]] == ["-a", "-b"]
    assert execution.outputs_of("after") == {"value": "-"}


async def test_a_loop_that_goes_on_after_a_failure_has_the_outputs_of_that_iteration(workspace):
    properties = {"transmitFailed": False, "outputs": output("{{ tasks.broken.state }}")}
    loop = task("loop", "flow.Loop", values=[0, 1], tasks=[fails(condition="{{ item.value }}")], **properties)

    outputs = (await workspace.run(flow(loop))).outputs_of("loop")["outputs"]

    assert [each["outputs"]["it"] for each in outputs] == ["SUCCESS", "FAILED"]


async def test_an_optional_duration_that_renders_to_nothing_is_unset(workspace):
    keep = task("keep", "kv.Set", key="day", value="2026-01-31T23:00:00-02:00", kvType="DATE", ttl="{{ inputs.ttl }}")

    await workspace.run(flow(keep, inputs=[{"id": "ttl", "type": "DURATION", "required": False}]))

    (entry,) = workspace.store.kv.entries("demo")
    assert (entry.value, entry.expires) == ("2026-02-01", None)


async def test_inputs_that_call_their_own_flow_are_refused_in_one_sentence(workspace):
    call = {"type": "STRING", "defaults": "{{ subflow(namespace='demo', id='test').id }}"}
    workspace.save_flow(text := flow(returns("a"), inputs=[{"id": name} | call for name in "ab"]))

    with pytest.raises(Refusal, match="nested more than 3 deep") as refusal:
        await workspace.run(text)

    assert str(refusal.value).count('input "') == 1
