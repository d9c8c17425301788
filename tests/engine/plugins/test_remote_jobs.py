"""Syncs and builds that other services run."""

import pytest

from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs, run_task

QUICK = {"pollFrequency": "PT0.01S"}
DOWN = Canned(status=503, headers={"Retry-After": "0"})


def airbyte_job(status, **attempt):
    return Canned(json={"job": {"id": 7, "status": status}, "attempts": [{"attempt": attempt}]})


async def test_an_airbyte_sync_is_followed_through_an_outage_to_its_end(workspace, apis):
    apis.reply("/api/v1/applications/token", json={"access_token": "short-lived"})
    apis.replies("/api/v1/connections/sync", airbyte_job("running"))
    stats = [{"streamName": "users", "stats": {"recordsCommitted": 5}}]
    apis.replies("/api/v1/jobs/get", airbyte_job("incomplete"), DOWN, airbyte_job("succeeded", streamStats=stats))
    task = {
        "url": apis.url + "/",
        "connectionId": "c",
        "applicationCredentials": {"clientId": "i", "clientSecret": "s"},
    }
    run = await run_task(workspace, "airbyte.connections.Sync", **task, **QUICK)
    assert run.outputs_of("task") == {"jobId": 7, "alreadyRunning": False}
    (started,) = apis.asked("/api/v1/connections/sync")
    assert (started.json, started.headers["Authorization"]) == ({"connectionId": "c"}, "Bearer short-lived")
    assert ("records.committed", 5) in [(metric.name, metric.value) for metric in run.task_run("task").metrics]


async def test_an_airbyte_job_that_fails_or_never_ends_fails_the_task(workspace, apis):
    task = {"url": apis.url, "jobId": 7, **QUICK}
    apis.replies(
        "/api/v1/jobs/get", airbyte_job("failed", failureSummary={"failures": [{"externalMessage": "No disk"}]})
    )
    assert "failed: No disk" in await failure(workspace, "airbyte.connections.CheckStatus", **task)
    apis.replies("/api/v1/jobs/get", airbyte_job("running"))
    assert "maxDuration" in await failure(workspace, "airbyte.connections.CheckStatus", **task, maxDuration="PT0.05S")


async def test_a_sync_is_never_started_twice(workspace, apis):
    task = {"url": apis.url, "connectionId": "c", "failOnActiveSync": False}
    apis.replies("/api/v1/connections/sync", DOWN, Canned(status=409))
    assert "503" in await failure(workspace, "airbyte.connections.Sync", **task)
    assert await outputs(workspace, "airbyte.connections.Sync", **task) == {"alreadyRunning": True}


@pytest.mark.parametrize(("kind", "status", "state"), [("Sync", "succeeded", "SUCCESS"), ("Reset", "failed", "FAILED")])
async def test_a_job_in_airbyte_cloud_ends_the_task_as_it_ends(workspace, apis, kind, status, state):
    apis.reply("/airbyte/v1/jobs", json={"jobId": 7, "status": "pending"})
    apis.replies("/airbyte/v1/jobs/7", *(Canned(json={"jobId": 7, "status": each}) for each in ("running", status)))
    run = await run_task(workspace, f"airbyte.cloud.jobs.{kind}", token="t", connectionId="c", **QUICK)
    assert (run.state, run.task_run("task").outputs["job"]["status"]) == (state, status)
    assert apis.requests[0].json == {"connectionId": "c", "jobType": kind.lower()}


@pytest.mark.parametrize(("end", "state"), [("succeeded_at", "SUCCESS"), ("failed_at", "FAILED")])
async def test_fivetran_is_judged_by_the_new_end_alone(workspace, apis, end, state):
    old = {"succeeded_at": "2026-01-01T00:00:00Z", "failed_at": "2026-01-02T00:00:00Z"}
    apis.replies(
        "/fivetran/v2/connectors/c",
        *(Canned(json={"data": data}) for data in (old, old, old | {end: "2026-02-01T00:00:00Z"})),
    )
    apis.reply("/fivetran/v2/connectors/c/sync", json={"code": "Success"})
    run = await run_task(workspace, "fivetran.connectors.Sync", apiKey="k", apiSecret="s", connectorId="c", **QUICK)
    assert (run.state, len(apis.requests), apis.requests[1].json) == (state, 4, {"force": False})


@pytest.mark.parametrize(
    ("status", "state", "warnings"), [("success", "SUCCESS", 0), ("warning", "SUCCESS", 1), ("failed", "FAILED", 0)]
)
async def test_hightouch_is_judged_by_its_own_run(workspace, apis, status, state, warnings):
    apis.reply("/hightouch/api/v1/syncs/3/trigger", json={"id": "9"})
    apis.reply(
        "/hightouch/api/v1/syncs/3/runs",
        json={"data": [{"id": "8", "status": "cancelled"}, {"id": "9", "status": status}]},
    )
    run = await run_task(workspace, "hightouch.Sync", token="t", syncId=3)
    assert (run.state, len(run.log(level="WARN")), apis.requests[0].json) == (state, warnings, {"fullResync": False})


async def test_jenkins_builds_a_job_with_or_without_parameters(workspace, apis):
    task = {"serverUrl": apis.url, "jobName": "my team/app", "username": "u", "apiToken": "t"}
    apis.replies("/job/my%20team/job/app/buildWithParameters", Canned(status=201), Canned(status=400))
    apis.reply("/job/my%20team/job/app/build", status=201)
    assert await outputs(workspace, "jenkins.JobBuild", **task, parameters={"ref": "a&b"}) == {"status": 201}
    assert (apis.requests[0].form, apis.requests[0].headers["Authorization"]) == ({"ref": ["a&b"]}, "Basic dTp0")
    assert await outputs(workspace, "jenkins.JobBuild", **task) == {"status": 201}
