import pytest

from tests.support.flows import fails, flow, task

NOW = "{{ now() }}"
SAY = task("say", "log.Log", message="{{ range(1, 20000) }}")
WRITE = task("write", "storage.Write", content="kept?")


def remaining(workspace):
    return [each.flow_id for each in workspace.store.executions.select("ORDER BY key")]


async def test_purge_asks_and_then_frees_the_disk(workspace):
    runs = [await workspace.run(flow(SAY, WRITE)) for _ in range(5)]
    file = workspace.path_of(runs[0].outputs_of("write")["uri"])
    workspace.files.discard(workspace.write("old.txt", "x"))
    workspace.close()
    size = (workspace.state / "store.db").stat().st_size

    assert "would delete 5 executions" in workspace.cli("purge", "--all", "--dry-run").stdout
    assert workspace.cli("purge", "--all", stdin="n\n").returncode == 1
    assert "--yes" in workspace.cli("purge", "--all").stderr
    assert "deleted 0 executions" in workspace.cli("purge", "--older-than", "1h").stdout
    assert file.exists() and list((workspace.state / "trash").iterdir())
    assert "deleted 5 executions" in workspace.cli("purge", "--all", stdin="y\n").stdout
    assert not file.exists() and not list((workspace.state / "trash").iterdir())
    assert (workspace.state / "store.db").stat().st_size < size / 2


@pytest.mark.parametrize("arguments", [(), ("--older-than", "30"), ("--older-than", "3M"), ("--older-than=-P1D",)])
async def test_nothing_is_purged_on_an_unclear_age(workspace, arguments):
    await workspace.run(flow(WRITE))

    assert (workspace.cli("purge", "--yes", *arguments).returncode, remaining(workspace)) == (2, ["test"])


async def test_the_task_purges_by_namespace_and_state_and_spares_what_runs(workspace):
    await workspace.run(flow(WRITE, id="passed", namespace="shop.eu"))
    await workspace.run(flow(fails(), id="failed", namespace="shop"))
    await workspace.run(flow(WRITE, id="elsewhere", namespace="shopping"))
    purge = task("purge", "execution.PurgeExecutions", endDate=NOW, namespace="shop", states=["SUCCESS", "RUNNING"])
    outputs = (await workspace.run(flow(purge, namespace="shop"))).outputs_of("purge")

    assert (outputs["executionsCount"], outputs["storagesCount"]) == (1, 1)
    assert remaining(workspace) == ["failed", "elsewhere", "test"]


async def test_logs_are_purged_by_level_and_outlive_their_execution_if_asked(workspace):
    run = await workspace.run(
        flow(task("a", "log.Log", message="info"), task("b", "log.Log", message="warn", level="WARN"), id="old")
    )
    by_level = await workspace.run(flow(task("purge", "log.PurgeLogs", endDate=NOW, flowId="old", logLevels=["INFO"])))
    assert (by_level.outputs_of("purge")["count"], run.log()) == (1, ["warn"])

    executions = task("executions", "execution.PurgeExecutions", endDate=NOW, purgeLog=False)
    both = await workspace.run(flow(executions, task("logs", "log.PurgeLogs", endDate=NOW, logLevels=["WARN"])))
    assert (both.outputs_of("executions")["logsCount"], both.outputs_of("logs")["count"]) == (0, 1)
