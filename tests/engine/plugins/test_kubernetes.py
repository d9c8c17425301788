from tests.support.tasks import failure, outputs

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
