import asyncio

import pytest

from engine.plugins.kubernetes import core
from tests.support.tasks import failure, kill_when, outputs, run_task
from tests.support.workspace import eventually

MANIFESTS = """
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: slow}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}
""".lstrip().replace("{apiVersion", "---\n{apiVersion")


async def test_resources_are_applied_read_changed_and_deleted(workspace, cluster):
    async def task(kind, **properties):
        return await outputs(workspace, f"kubernetes.kubectl.{kind}", connection=cluster.connection, **properties)

    applied = await task("Apply", spec=MANIFESTS)
    await task("Patch", resourceType="configmaps", resourceName="settings", patch='{"data": {"mode": "fast"}}')
    await task("Restart", resourceType="Deployment", resourcesNames=["web"])
    found = await task(
        "Get", resourceType="deployments", apiGroup="apps", resourcesNames=["web", "absent"], fetchType="FETCH"
    )

    assert [each["name"] for each in applied["metadata"]] == ["settings", "web"]
    assert cluster.get("/api/v1/namespaces/default/configmaps/settings")["data"] == {"mode": "fast"}
    assert (found["size"], found["metadataItems"][0]["generation"]) == (1, 2)

    await task("Delete", resourceType="deployments", resourcesNames=["web", "absent"])
    assert (await task("Get", resourceType="deployments", fetchType="FETCH_ONE")) == {"size": 0}


async def test_a_pod_that_does_not_become_ready_fails_the_wait(workspace, cluster):
    pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: idle}\nspec: {containers: [{name: idle, image: idle}]}"

    error = await failure(
        workspace, "kubernetes.kubectl.Apply", connection=cluster.connection, spec=pod, waitUntilReady="PT0.2S"
    )

    assert error.startswith("kubectl wait failed")


async def test_a_wrong_token_is_refused_and_not_shown(workspace, cluster):
    connection = cluster.connection | {"oauthToken": "wr0ng-word"}

    error = await failure(workspace, "kubernetes.kubectl.Get", connection=connection, resourceType="pods")

    assert "logged in" in error
    assert "wr0ng-word" not in error


@pytest.fixture
def pod_on(monkeypatch):
    monkeypatch.setattr(core, "POLL_SECONDS", 0.01)
    return lambda node: {
        "connection": node.cluster.connection,
        "spec": {"nodeName": node.name, "containers": [{"name": "main", "image": "job"}]},
    }


@pytest.fixture
def run_pod(workspace, node, pod_on):
    async def run(phase, log="", *, properties=None, **state):
        running = asyncio.create_task(run_task(workspace, "kubernetes.PodCreate", **pod_on(node), **properties or {}))
        await eventually(lambda: running.done() or node.pods())
        node.report(*node.pods(), phase, log, **state)
        return await running

    return run


async def test_a_pods_log_and_outputs_come_back_and_it_is_deleted(node, run_pod):
    log = 'working\n::{"outputs": {"rows": 3}}::\n'
    run = await run_pod("Succeeded", log, terminated={"exitCode": 0}, properties={"metadata": {"labels": {"a": "b"}}})

    given = run.outputs_of("task")
    assert (given["vars"], given["status"]["phase"], given["metadata"]["labels"]["a"]) == (
        {"rows": 3},
        "Succeeded",
        "b",
    )
    assert "working" in run.log(level="INFO")
    assert node.pods() == []


async def test_a_failed_pod_names_its_exit_and_can_be_kept(node, run_pod):
    run = await run_pod("Failed", terminated={"exitCode": 137, "reason": "OOMKilled"}, properties={"delete": False})

    assert "main exited with 137 (OOMKilled)" in run.task_run("task").error
    assert [pod["spec"]["restartPolicy"] for pod in node.pods()] == ["Never"]


async def test_a_pod_whose_image_is_missing_fails_at_once(run_pod):
    run = await run_pod("Pending", waiting={"reason": "ImagePullBackOff", "message": "no image job"})

    assert "cannot start: no image job" in run.task_run("task").error


async def test_a_kill_deletes_the_pod(workspace, node, pod_on):
    await kill_when(workspace, node.pods, "kubernetes.core.PodCreate", delete=False, **pod_on(node))

    assert all("deletionTimestamp" in pod["metadata"] for pod in node.pods())


async def test_a_second_attempt_follows_the_pod_that_is_still_there(workspace, node, pod_on):
    patience = {
        "waitUntilRunning": "PT0.01S",
        "delete": False,
        "retry": {"type": "constant", "interval": "PT0.01S", "maxAttempts": 2},
    }

    run = await run_task(workspace, "kubernetes.core.PodCreate", **pod_on(node), **patience)

    assert (len(run.task_run("task").attempts), len(node.pods())) == (2, 1)
    assert "has not started" in run.task_run("task").error
