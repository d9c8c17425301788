from base64 import b64decode, b64encode
from datetime import timedelta

import pytest

from engine.plugins.databricks import dbfs, login
from tests.services.http_server import Canned
from tests.support.tasks import failure, outputs

NOTEBOOK = {"taskKey": "a", "notebookTask": {"notebookPath": "/n", "baseParameters": {"runDate": "today"}}}


@pytest.fixture
def site(http_server, monkeypatch):
    monkeypatch.setattr(login, "POLL_FREQUENCY", timedelta(milliseconds=1))
    return {"host": http_server.url, "authentication": {"token": "dapi-t0ken"}}


async def test_a_cluster_is_waited_for_as_it_starts_and_ends(workspace, http_server, site):
    states = ("PENDING", "RUNNING", "TERMINATING", "TERMINATED")
    http_server.replies("/api/2.1/clusters/get", *(Canned(json={"state": each}) for each in states))
    http_server.reply("*", json={"cluster_id": "c1"})
    asking = {"clusterName": "etl", "sparkVersion": "15", "minWorkers": 0, "maxWorkers": 2, **site}

    made = await outputs(workspace, "databricks.cluster.CreateCluster", **asking)
    await outputs(workspace, "databricks.cluster.DeleteCluster", clusterId=made["clusterId"], **site)

    create, delete = (asked for asked in http_server.requests if asked.method == "POST")
    scale = {"min_workers": 0, "max_workers": 2}
    assert create.json == {"cluster_name": "etl", "spark_version": "15", "autoscale": scale}
    assert (delete.path, delete.json, len(http_server.requests)) == (
        "/api/2.1/clusters/delete",
        {"cluster_id": "c1"},
        6,
    )
    assert create.headers["Authorization"] == "Bearer dapi-t0ken"
    assert "c1 is TERMINATED" in await failure(workspace, "databricks.cluster.CreateCluster", **asking)


async def test_a_job_is_created_and_run_as_a_service_principal(workspace, http_server, site):
    http_server.reply("/oidc/v1/token", json={"access_token": "short-lived"})
    http_server.reply("*", json={"job_id": 1, "run_id": 2, "run_page_url": "page"})
    script = {"pythonFile": "/a.py", "sparkPythonTaskSource": "WORKSPACE"}
    second = {"taskKey": "b", "dependsOn": ["a"], "sparkPythonTask": script, "libraries": [{"pypi": {"_package": "x"}}]}
    site |= {"authentication": {"clientId": "robot", "clientSecret": "hush"}}

    made = await outputs(workspace, "databricks.job.CreateJob", jobTasks=[NOTEBOOK, second], **site)

    (created,) = http_server.asked("/api/2.2/jobs/create")
    assert created.json["tasks"] == [
        {"task_key": "a", "notebook_task": {"notebook_path": "/n", "base_parameters": {"runDate": "today"}}},
        {
            "task_key": "b",
            "depends_on": [{"task_key": "a"}],
            "libraries": [{"pypi": {"package": "x"}}],
            "spark_python_task": {"python_file": "/a.py", "source": "WORKSPACE"},
        },
    ]
    assert created.headers["Authorization"] == "Bearer short-lived"
    assert made == {"jobId": 1, "jobURI": f"{http_server.url}/#job/1", "runId": 2, "runURI": "page"}


async def test_a_run_that_fails_fails_the_wait(workspace, http_server, site):
    ended = {"life_cycle_state": "TERMINATED", "result_state": "FAILED", "state_message": "no table"}
    states = ({"life_cycle_state": "QUEUED"}, ended)
    http_server.reply("/api/2.2/jobs/runs/submit", json={"run_id": 2})
    http_server.replies("/api/2.2/jobs/runs/get", *(Canned(json={"state": each}) for each in states))

    error = await failure(workspace, "databricks.job.SubmitRun", runTasks=[NOTEBOOK], waitForCompletion="PT1M", **site)

    assert "run 2 ended as FAILED: no table" in error


async def test_a_file_goes_up_and_comes_down_in_blocks(workspace, http_server, site, monkeypatch):
    monkeypatch.setattr(dbfs, "BLOCK_BYTES", 3)
    http_server.reply("*", json={"handle": 7})
    await outputs(workspace, "databricks.dbfs.Upload", from_=workspace.put("abcdef"), to="/a.txt", **site)
    blocks = [b64decode(asked.json["data"]) for asked in http_server.asked("/api/2.0/dbfs/add-block")]
    assert (blocks, http_server.requests[-1].path) == ([b"abc", b"def"], "/api/2.0/dbfs/close")

    def read(asked):
        block = b"abcdef"[int(asked.query["offset"][0]) :][:3]
        return Canned(json={"bytes_read": len(block), "data": b64encode(block).decode()})

    http_server.handle("/api/2.0/dbfs/read", read)
    stored = await outputs(workspace, "databricks.dbfs.Download", from_="/a.txt", **site)
    assert workspace.path_of(stored["uri"]).read_text() == "abcdef"
