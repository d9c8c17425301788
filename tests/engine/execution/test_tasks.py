"""What every task has: retries, timeouts, the cache, mocks, and the ways in which it ends."""

import pytest

from engine import limits
from engine.execution.launch import Refusal
from engine.model.records import Mock, RunOptions
from tests.support.flows import HastyClock, fails, flow, returns, sleeps, task


def retry(kind="constant", **properties):
    return {"type": kind} | ({"interval": "PT10S"} if kind != "random" else {}) | properties


@pytest.mark.parametrize(
    ("policy", "waits"),
    [
        (retry(maxAttempts=3), [10, 10]),
        (retry("exponential", maxInterval="PT50S", maxAttempts=5), [10, 20, 40, 50]),
        (retry("random", minInterval="PT7S", maxInterval="PT7S", maxAttempt=2), [7]),
        (retry(maxDuration="PT35S"), [10, 10, 10]),
    ],
)
async def test_a_retry_policy_sets_the_waits(workspace, policy, waits):
    execution = await workspace.run(flow(fails(retry=policy)), clock := HastyClock())

    assert clock.waits == waits
    assert [attempt.state for attempt in execution.task_run("broken").attempts] == ["FAILED"] * (len(waits) + 1)


async def test_a_success_after_a_retry_can_be_a_warning(workspace):
    flaky = fails(condition="{{ taskrun.attemptsCount < 2 }}", retry=retry(warningOnRetry=True))
    execution = await workspace.run(flow(flaky), HastyClock())

    assert (execution.state, execution.task_run("broken").error) == ("WARNING", None)


async def test_retrying_as_a_new_execution_counts_executions(workspace):
    policy = retry(maxAttempts=3, behavior="CREATE_NEW_EXECUTION")
    first = await workspace.run(flow(returns("a"), fails(), retry=policy, errors=[returns("alert")]), HastyClock())

    executions = workspace.store.executions.newest(9)[::-1]
    assert [each.state for each in executions] == ["RETRIED", "RETRIED", "FAILED"]
    assert [each.original_id for each in executions[1:]] == [first.id, first.id]
    assert workspace.result(executions[2].id).states() == {"a": "SUCCESS", "broken": "FAILED", "alert": "SUCCESS"}


async def test_a_timeout_fails_each_attempt(workspace):
    slow = sleeps(timeout="PT0.01S", retry={"type": "constant", "interval": "PT0S", "maxAttempts": 2})
    execution = await workspace.run(flow(slow))

    assert [attempt.error for attempt in execution.task_run("nap").attempts] == ["timed out after PT0.01S"] * 2


async def test_a_failed_expression_names_its_line_and_what_was_there(workspace):
    execution = await workspace.run(flow(returns("extract"), returns("use", "{{ outputs.extract.url }}")))

    assert execution.error == 'use: line 1: outputs.extract has no "url"; it has value'


async def test_the_cache_serves_while_the_rendered_properties_are_the_same(workspace):
    text = flow(
        returns("a", "{{ inputs.n }} {{ 'x' }}", taskCache={"enabled": True, "ttl": "PT1H"}),
        sleeps(duration="{{ inputs.wait }}"),
        inputs=[{"id": "n", "type": "INT"}, {"id": "wait", "type": "DURATION", "defaults": "PT0S"}],
    )
    clock = HastyClock()
    given = [{"n": 1}, {"n": 1}, {"n": 2, "wait": "PT2H"}, {"n": 2}]
    runs = [(await workspace.run(text, clock, inputs=inputs)).task_run("a") for inputs in given]

    assert [each.source for each in runs] == [None, "cache", None, None]
    assert runs[1].outputs == {"value": "1 x"}


async def test_a_type_that_flowdeck_lacks_runs_only_as_a_mock(workspace):
    text = flow(task("fetch", "io.kestra.plugin.acme.Fetch"), returns("use", "{{ outputs.fetch.rows }}"))
    with pytest.raises(Refusal, match="--mock fetch"):
        await workspace.run(text)

    execution = await workspace.run(text, options=RunOptions(mocks={"fetch": Mock(outputs={"rows": 3})}))

    assert execution.outputs_of("use") == {"value": "3"}


async def test_a_trigger_that_flowdeck_lacks_does_not_block_a_run_by_hand(workspace):
    execution = await workspace.run(flow(returns("a"), triggers=[task("on", "io.kestra.plugin.acme.Trigger")]))

    assert execution.state == "SUCCESS"


async def test_log_level_drops_and_log_to_file_diverts(workspace):
    execution = await workspace.run(
        flow(
            task("quiet", "log.Log", message="a", logLevel="WARN"),
            task("filed", "log.Log", message="b", logToFile=True),
        )
    )

    assert execution.log() == []
    assert workspace.path_of(execution.task_run("filed").attempts[0].log_file).read_text() == "INFO b\n"


async def test_too_many_task_runs_end_the_execution(workspace, monkeypatch):
    monkeypatch.setattr(limits, "TASK_RUNS", 50)
    execution = await workspace.run(
        flow(task("each", "flow.ForEach", values="{{ range(1, 999) }}", tasks=[returns("a")]))
    )

    assert "more than 50 task runs" in execution.error
    assert all(each.ended for each in execution.task_runs)


async def test_a_failing_handler_stops_no_other_and_changes_no_state(workspace):
    execution = await workspace.run(flow(returns("a"), finally_=[fails(), returns("tidy")]))

    assert (execution.state, execution.states()["tidy"]) == ("SUCCESS", "SUCCESS")


@pytest.mark.parametrize(("compat", "sibling"), [("1.3", "SUCCESS"), ("2.0", "FAILED")])
async def test_the_generation_decides_whether_siblings_of_a_failure_finish(workspace, compat, sibling):
    workspace.write("flowdeck.toml", f'compat = "{compat}"')
    steps = task("steps", "flow.Sequential", tasks=[sleeps(duration="PT0.2S"), returns("never")])
    failing = task("other", "flow.Sequential", tasks=[fails()])
    execution = await workspace.run(flow(task("both", "flow.Parallel", tasks=[steps, failing])))

    assert execution.states() == {
        "both": "FAILED",
        "steps": "FAILED",
        "other": "FAILED",
        "nap": sibling,
        "broken": "FAILED",
    }


async def test_a_limit_on_concurrent_values_holds(workspace):
    each = task("each", "flow.ForEach", values=[1, 2, 3, 4, 5], concurrencyLimit=2, tasks=[sleeps(duration="PT0.02S")])
    naps = (await workspace.run(flow(each))).task_runs[1:]

    assert max(sum(other.started <= nap.started < other.ended for other in naps) for nap in naps) == 2


async def test_a_sla_on_duration_interrupts_the_work_and_labels_it(workspace):
    sla = {
        "id": "quick",
        "type": "MAX_DURATION",
        "duration": "PT0.05S",
        "behavior": "CANCEL",
        "labels": {"sla": "late"},
    }
    execution = await workspace.run(flow(sleeps(), sla=[sla]))

    assert (execution.state, execution.labels["sla"], execution.states()) == ("CANCELLED", "late", {"nap": "KILLED"})


async def test_under_an_inherited_retry_the_parents_handlers_run_between_attempts(workspace):
    use = fails("use", condition="{{ kv('token', errorOnMissing=false) is null }}")
    renew = task("renew", "kv.Set", key="token", value="fresh")
    group = task("group", "flow.Sequential", tasks=[use], errors=[renew], retry=retry(maxAttempts=3))

    execution = await workspace.run(flow(group), HastyClock())

    assert execution.states() == {"group": "SUCCESS", "use": "SUCCESS"}
    assert len(execution.task_run("use").attempts) == 2


async def test_a_loops_value_reaches_into_a_working_directory_and_keys_only_its_own_childs_state(workspace):
    folder = task("folder", "flow.WorkingDirectory", tasks=[returns("inner", "{{ taskrun.value }}")])
    report = returns("report", "{{ outputs.inner.x.value }} {{ tasks.folder.x.state }} {{ tasks.inner.state }}")

    execution = await workspace.run(flow(task("each", "flow.ForEach", values=["x"], tasks=[folder]), report))

    assert execution.outputs_of("report") == {"value": "x SUCCESS SUCCESS"}


async def test_a_condition_that_cannot_be_evaluated_fails_the_working_directory_itself(workspace):
    second = returns("second", "2") | {"runIf": "{{ outputs.nothing }}", "allowFailure": True}

    execution = await workspace.run(
        flow(task("folder", "flow.WorkingDirectory", tasks=[returns("first", "1"), second]))
    )

    assert execution.states() == {"folder": "FAILED", "first": "SUCCESS"}
    assert execution.task_run("folder").error.startswith('the runIf of "second"')
