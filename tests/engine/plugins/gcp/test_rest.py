"""Dataproc and Vertex AI, against a server that checks their requests."""

import pytest

from tests.services.harness import find_module
from tests.services.http_server import Canned
from tests.support.tasks import failure, kill_when, outputs
from tests.support.workspace import eventually

SPARK, PYSPARK = (f"gcp.dataproc.batches.{name}" for name in ("SparkSubmit", "PySparkSubmit"))
PLACE = {"projectId": "p", "region": "us-central1"}


@pytest.fixture(autouse=True)
def local(workspace, http_server):
    find_module("google.cloud.bigquery")
    workspace.environment |= dict.fromkeys(("DATAPROC_EMULATOR_HOST", "VERTEX_AI_EMULATOR_HOST"), http_server.url)


def batch_passes_through(server, *states):
    server.replies("*", *(Canned(json={"state": state, "stateMessage": "out of memory"}) for state in states))
    server.reply("/v1/projects/p/locations/us-central1/batches", json={"name": "projects/p/regions/r/operations/o"})


async def test_a_batch_is_submitted_and_waited_for(workspace, http_server):
    batch_passes_through(http_server, "PENDING", "SUCCEEDED")
    settings = {"args": [10], "execution": {"serviceAccountEmail": "a@b"}, "runtime": {"version": "2.2"}}
    got = await outputs(workspace, SPARK, name="Daily Pi " * 9, mainClass="Pi", **settings, **PLACE)

    submitted, _, last = http_server.requests
    (batch_id,) = submitted.query["batchId"]
    assert (got, len(batch_id), batch_id[:9]) == ({"state": "SUCCEEDED"}, 63, "daily-pi-")
    assert last.path == f"{submitted.path}/{batch_id}"
    assert submitted.json == {
        "sparkBatch": {"mainClass": "Pi", "args": ["10"]},
        "environmentConfig": {"executionConfig": {"serviceAccount": "a@b"}},
        "runtimeConfig": {"version": "2.2"},
    }


async def test_a_failed_batch_gives_its_reason_and_a_killed_one_is_cancelled(workspace, http_server):
    job = {"name": "job", "mainPythonFileUri": "gs://b/job.py", **PLACE}
    batch_passes_through(http_server, "FAILED", "RUNNING")

    assert "ended FAILED: out of memory" in await failure(workspace, PYSPARK, **job)
    await kill_when(workspace, lambda: len(http_server.requests) > 2, PYSPARK, **job)
    assert http_server.requests[0].json == {"pysparkBatch": {"mainPythonFileUri": "gs://b/job.py"}}
    assert await eventually(lambda: http_server.asked("/v1/projects/p/regions/r/operations/o:cancel"))


async def test_a_chat_carries_its_earlier_turns(workspace, http_server):
    turn = {"role": "model", "parts": [{"text": "hmm", "thought": True}, {"text": "high"}]}
    path = "/v1/projects/p/locations/us-central1/publishers/google/models/m:generateContent"
    answered, blocked = Canned(json={"candidates": [{"content": turn}]}), {"promptFeedback": {"blockReason": "SAFETY"}}
    http_server.replies(path, answered, answered, Canned(json=blocked))
    chat = {"messages": [{"author": "user", "content": "a"}, {"content": "b"}], "parameters": {"topK": 3}}
    got = await outputs(workspace, "gcp.vertexai.ChatCompletion", modelId="m", **chat, **PLACE)

    first, second = ({"role": "user", "parts": [{"text": text}]} for text in "ab")
    assert [each["content"] for each in got["predictions"]] == ["high", "high"]
    assert http_server.requests[1].json == {"contents": [first, turn, second], "generationConfig": {"topK": 3}}
    refused = await failure(workspace, "gcp.vertexai.TextCompletion", modelId="m", prompt="c", **PLACE)
    assert refused == "Vertex AI model m gave no answer (SAFETY)"
