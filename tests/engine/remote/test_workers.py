import asyncio

import psutil
import pytest

from engine.execution import control
from engine.execution.engine import Engine
from tests.support.flows import flow, returns, shell, task
from tests.support.workspace import eventually


async def test_without_temporal_a_grouped_task_runs_here_and_says_so(workspace):
    execution = await workspace.run(flow(returns("a", workerGroup={"key": "gpu"})))

    assert "no Temporal server is set" in execution.log("a", "INFO")[0]


async def test_a_selectors_tags_name_its_group_which_must_have_a_worker(team, workspace):
    execution = await workspace.run(flow(returns("a"), workerSelector={"tags": ["linux", "gpu"]}))

    assert execution.state == "FAILED"
    assert "gpu+linux" in execution.error


async def test_a_worker_sees_what_the_owner_would_and_temporal_sees_no_secret(team, workspace):
    from temporalio.client import Client

    workspace.environment["FLOWDECK_DISPATCH"] = "scripts"
    workspace.store.secrets.set("TOKEN", "tide-pool")
    workspace.store.kv.set("demo", "colour", "teal", "STRING")
    workspace.write("lib/hello.txt", "hello")
    team.start_worker()
    script = shell(
        "far",
        "echo $WORKER {{ kv('colour') }} {{ outputs.near.value }} {{ taskrun.value }} $(cat lib/hello.txt)",
        """echo '::{"outputs":{"token":"{{ secret('TOKEN') | upper }}"}}::'""",
        namespaceFiles={"include": ["lib/**"]},
    )
    each = task("each", "flow.ForEach", values=["x"], tasks=[script])
    check = returns("check", "{{ outputs.far.x.vars.token == 'TIDE' ~ '-POOL' }}")

    execution = await workspace.run(flow(returns("near"), each, check))

    far = execution.task_run("far")
    assert execution.log("far", "INFO") == ["worker0 teal done x hello"], execution
    assert (far.outputs["vars"], execution.outputs_of("check")) == ({"token": "******"}, {"value": "true"})
    assert [state for state, _ in far.attempts[0].history] == ["SUBMITTED", "RUNNING", "SUCCESS"]
    assert far.attempts[0].worker.endswith(f":{team.workers[0].pid}")
    assert execution.task_run("near").attempts[0].worker is None
    client = await Client.connect(workspace.settings.temporal)
    seen = await client.get_activity_handle(f"{far.id}-1").describe(include_input=True, include_outcome=True)
    history = seen.raw_input.SerializeToString() + seen.raw_outcome.SerializeToString()
    assert len(history) > 200
    assert b"tide-pool" not in history.lower()


async def test_logs_arrive_live_and_a_kill_or_timeout_ends_the_workers_process(team, workspace):
    team.start_worker()
    remote = {"workerGroup": {"key": team.group}}
    slow = shell("slow", "echo $$", "sleep 600", timeout="PT1S", allowFailure=True, **remote)
    async with Engine(workspace) as engine:
        run = await engine.start(workspace.document(flow(slow, shell("long", "echo $$", "sleep 600", **remote))))
        await engine.journal.sync()
        await eventually(lambda: workspace.result(run.execution.id).log("long", "INFO"))
        control.kill(workspace, run.execution.id)

    execution = workspace.result(run.execution.id)
    assert (execution.task_run("slow").error, execution.state) == ("timed out after PT1S", "KILLED")
    await eventually(lambda: not any(psutil.pid_exists(int(pid)) for pid in execution.log(level="INFO")))


@pytest.mark.parametrize(("fallback", "state"), [("FAIL", "FAILED"), ("CANCEL", "CANCELLED")])
async def test_a_group_with_no_worker_follows_its_fallback(team, workspace, fallback, state):
    execution = await workspace.run(flow(returns("a", workerGroup={"key": team.group, "fallback": fallback})))

    assert execution.state == state
    assert "has no worker" in execution.error


async def test_a_task_says_which_worker_it_waits_for(team, workspace):
    workspace.save_flow(text := flow(returns("a", workerGroup={"key": team.group})))
    async with Engine(workspace) as engine:
        run = await engine.start(workspace.document(text))
        await engine.journal.sync()
        (warning,) = await eventually(lambda: workspace.result(run.execution.id).log(level="WARN"))
        assert f"{team.group}: no worker" in (await asyncio.to_thread(workspace.cli, "doctor")).stdout
        await asyncio.to_thread(team.start_worker)

    assert f"flowdeck worker --group {team.group}" in warning
    assert workspace.result(run.execution.id).state == "SUCCESS"


async def test_a_worker_with_another_key_or_files_without_a_bucket_fail_clearly(team, workspace):
    team.start_worker()
    team.start_worker(stranger := team.group + "-other", FLOWDECK_KEY="some other key, just as long")

    locked = await workspace.run(flow(returns("a", workerGroup={"key": stranger})))
    filed = await workspace.run(flow(shell("a", "touch a.txt", outputFiles=["a.txt"], workerGroup={"key": team.group})))

    assert "encrypted with another key" in locked.error
    assert "only through a bucket" in filed.error
