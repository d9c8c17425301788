"""Runs in Airflow, and syncs in Argo CD."""

import pytest

from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs

RUNS = "/api/v1/dags/etl/dagRuns"
APP = "/api/v1/applications/shop"
NOON = "2024-03-15T12:00:00Z"


async def test_a_dag_run_is_started_and_waited_for(workspace, apis):
    def run(state, **more):
        return Canned(json={"dag_run_id": "manual+1", "state": state, **more})

    apis.replies(RUNS, run("queued"))
    apis.replies(f"{RUNS}/manual%2B1", run("running"), run("success", end_date=NOON), run("failed"))
    dag = {"baseUrl": apis.url, "dagId": "etl", "wait": True, "pollFrequency": "PT0.01S"}

    ended = await outputs(workspace, "airflow.dags.TriggerDagRun", **dag)

    assert (ended["dagRunId"], ended["state"], ended["ended"][:16]) == ("manual+1", "success", NOON[:16])
    assert apis.requests[0].json["conf"]["flow"] == "test"
    assert await failure(workspace, "airflow.dags.TriggerDagRun", **dag) == "the run manual+1 of etl failed"


def application(sync="Synced", phase="Succeeded", resources=(), **more):
    state = {"phase": phase, "message": "why", "finishedAt": NOON, "syncResult": {"resources": resources}}
    status = {"sync": {"status": sync, "revision": "abc"}, "health": {"status": "Healthy"}, "reconciledAt": NOON}
    return Canned(json={"status": status | {"operationState": state}, **more})


@pytest.fixture
def argo(apis):
    apis.reply(f"{APP}/sync", json={})
    return {"server": apis.url, "plaintext": True, "token": "t", "application": "team/shop"}


async def test_an_applications_status_is_read(workspace, apis, argo):
    apis.replies(APP, application("OutOfSync"))

    got = await outputs(workspace, "argocd.apps.Status", refresh=True, **argo)

    assert (got["syncStatus"], got["healthStatus"]) == ("OutOfSync", "Healthy")
    assert apis.requests[0].query == {"appNamespace": ["team"], "refresh": ["normal"]}


async def test_a_sync_is_not_mistaken_for_the_one_before_it(workspace, apis, argo):
    apis.replies(APP, application(phase="Failed", operation={"sync": {}}), application())

    assert (await outputs(workspace, "argocd.apps.Sync", prune=True, **argo))["revision"] == "abc"
    sent = {"appNamespace": "team", "prune": True, "dryRun": False, "strategy": {"hook": {"force": False}}}
    assert (apis.requests[0].json, apis.requests[0].headers["Authorization"]) == (sent, "Bearer t")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (application(phase="Failed"), "failed: why"),
        (application("OutOfSync", resources=[{"status": "PruneSkipped"}]), "need pruning"),
    ],
)
async def test_a_sync_that_falls_short_fails(workspace, apis, argo, answer, cause):
    apis.replies(APP, answer)

    assert cause in await failure(workspace, "argocd.apps.Sync", **argo)
