"""The services of AWS that have one task each."""

import json
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from tests.services.aws import Aws
from tests.services.http_server import Canned
from tests.support.tasks import failure, kill_when, outputs, run_task, stored_rows
from tests.support.workspace import eventually


@pytest.fixture
def canned_aws(workspace, http_server):
    Aws(http_server.url).serve(workspace)
    return http_server


async def test_sns_publishes_to_the_subscribers_of_a_topic(workspace, aws):
    sns, sqs, name = aws.client("sns"), aws.client("sqs"), uuid4().hex
    topic, queue = sns.create_topic(Name=name)["TopicArn"], sqs.create_queue(QueueName=name)["QueueUrl"]
    sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=topic.replace(":sns:", ":sqs:"))

    sent = await outputs(workspace, "aws.sns.Publish", topicArn=topic, from_={"data": "hi", "subject": "news"})
    body = json.loads(sqs.receive_message(QueueUrl=queue)["Messages"][0]["Body"])
    assert (sent["messagesCount"], body["Message"], body["Subject"]) == (1, "hi", "news")


async def test_eventbridge_takes_more_events_than_fit_one_request(workspace, aws):
    entries = [{"eventBusName": "default", "Source": "s", "detailType": "t", "detail": {"n": n}} for n in range(25)]
    sent = await outputs(workspace, "aws.eventbridge.PutEvents", entries=entries)

    rows = stored_rows(workspace, sent["uri"])
    assert (sent["entryCount"], len({row["eventId"] for row in rows}), rows[24]["entry"]["detail"]) == (
        25,
        25,
        {"n": 24},
    )


async def test_a_refused_event_fails_the_task_or_warns(workspace, aws):
    entries = [{"eventBusName": "default", "source": "s", "detailType": "t", "detail": "not JSON"}]
    lenient = await run_task(workspace, "aws.eventbridge.PutEvents", entries=entries, failOnUnsuccessfulEvents=False)

    assert "refused 1 of 1" in await failure(workspace, "aws.eventbridge.PutEvents", entries=entries)
    assert (lenient.state, lenient.outputs_of("task")["failedEntryCount"]) == ("WARNING", 1)


async def test_kinesis_records_reach_the_stream(workspace, aws):
    kinesis, name = aws.client("kinesis"), uuid4().hex
    kinesis.create_stream(StreamName=name, ShardCount=1)
    records = [{"data": str(n), "partitionKey": "k"} for n in range(501)]
    sent = await outputs(workspace, "aws.kinesis.PutRecords", streamName=name, records=records)

    shard = stored_rows(workspace, sent["uri"])[0]["shardId"]
    start = kinesis.get_shard_iterator(StreamName=name, ShardId=shard, ShardIteratorType="TRIM_HORIZON")[
        "ShardIterator"
    ]
    assert [int(each["Data"]) for each in kinesis.get_records(ShardIterator=start, Limit=999)["Records"]] == [
        *range(501)
    ]


async def test_a_registry_token_reaches_later_tasks_as_a_secret(workspace, aws):
    run = await workspace.run("""
        tasks:
          - {id: login, type: io.kestra.plugin.aws.ecr.GetAuthToken}
          - id: check
            type: io.kestra.plugin.core.execution.Assert
            conditions: ["{{ outputs.login.token contains 'auth-token' }}"]
    """)

    assert (run.state, run.outputs_of("login")) == ("SUCCESS", {"token": "******"})


async def test_a_lambda_gives_its_answer_and_log_or_its_error(workspace, canned_aws):
    log = {"X-Amz-Log-Result": b64encode(b"START\nEND").decode()}
    broken = Canned(json={"errorMessage": "no such user"}, headers={"X-Amz-Function-Error": "Unhandled"})
    canned_aws.replies("/2015-03-31/functions/demo/invocations", Canned(json={"ok": 1}, headers=log), broken)
    run = await run_task(workspace, "aws.lambda.Invoke", functionArn="demo", functionPayload={"n": 1})

    assert canned_aws.requests[0].json == {"n": 1}
    assert json.loads(workspace.path_of(run.outputs_of("task")["uri"]).read_text()) == {"ok": 1}
    assert run.log(level="INFO") == ["[lambda] START", "[lambda] END"]
    assert (
        await failure(workspace, "aws.lambda.Invoke", functionArn="demo") == "Lambda function demo failed: no such user"
    )


def athena(server, *states):
    states, columns = list(states), [{"Name": "n", "Type": "bigint"}, {"Name": "day", "Type": "date"}]

    def answer(asked):
        second = "NextToken" in asked.query
        cells = [["2", None]] if second else [["n", "day"], ["1", "2024-01-31"]]
        rows = [{"Data": [{"VarCharValue": cell} if cell else {} for cell in row]} for row in cells]
        match asked.path:
            case "/query-executions/q1":
                state = states.pop(0) if len(states) > 1 else states[0]
                return Canned(json={"QueryExecution": {"Status": {"State": state, "StateChangeReason": "bad SQL"}}})
            case "/query-executions/q1/results":
                page = {"ResultSet": {"Rows": rows, "ResultSetMetadata": {"ColumnInfo": columns}}}
                return Canned(json=page if second else page | {"NextToken": "more"})
        return Canned(json={"QueryExecutionId": "q1"})

    server.handle("*", answer)
    return {"query": "SELECT 1", "database": "shop", "outputLocation": "s3://results/", "fetchType": "FETCH"}


async def test_athena_is_waited_for_and_its_pages_are_typed(workspace, canned_aws):
    got = await outputs(workspace, "aws.athena.Query", **athena(canned_aws, "QUEUED", "SUCCEEDED"))

    assert got["rows"] == [{"n": 1, "day": "2024-01-31"}, {"n": 2, "day": None}]
    assert canned_aws.requests[0].json["QueryExecutionContext"] == {"Database": "shop"}
    assert (
        await failure(workspace, "aws.athena.Query", **athena(canned_aws, "FAILED")) == "Athena database shop: bad SQL"
    )


async def test_a_kill_stops_the_query(workspace, canned_aws):
    await kill_when(workspace, lambda: canned_aws.requests, "aws.athena.Query", **athena(canned_aws, "RUNNING"))

    assert await eventually(lambda: canned_aws.asked("/query-executions/q1/stop"))


async def test_a_glue_job_is_run_and_a_missing_one_named(workspace, aws):
    aws.client("glue").create_job(Name=(name := uuid4().hex), Role="role", Command={"Name": "glueetl"})
    got = await outputs(workspace, "aws.glue.StartJobRun", jobName=name, arguments={"--day": "1"}, maxDuration="PT61S")

    run = aws.client("glue").get_job_run(JobName=name, RunId=got["jobRunId"])["JobRun"]
    assert (got["state"], got["timeout"], run["Arguments"]) == ("SUCCEEDED", 2, {"--day": "1"})
    assert (await failure(workspace, "aws.glue.StartJobRun", jobName="absent")).startswith("Glue job absent: ")


async def test_a_serverless_spark_job_is_started(workspace, aws):
    emr, role = aws.client("emr-serverless"), "arn:aws:iam::123456789012:role/emr-serverless-role"
    application = {"applicationId": emr.create_application(releaseLabel="emr-6.6.0", type="SPARK")["applicationId"]}
    job = {"executionRoleArn": role, "jobName": "daily", "entryPoint": "s3://b/job.py"}
    got = await outputs(workspace, "aws.emr.StartServerlessJobRun", **application, **job)

    run = emr.get_job_run(jobRunId=got["jobRunId"], **application)["jobRun"]
    assert run["jobDriver"]["sparkSubmit"]["entryPoint"] == "s3://b/job.py"


async def test_a_metric_is_read_over_a_window(workspace, aws):
    name, recently = uuid4().hex, datetime.now(UTC) - timedelta(minutes=1)
    points = [{"MetricName": name, "Value": value, "Timestamp": recently} for value in (3, 7)]
    aws.client("cloudwatch").put_metric_data(Namespace="shop", MetricData=points)
    got = await outputs(workspace, "aws.cloudwatch.Query", namespace="shop", metricName=name, statistic="Maximum")

    assert (got["count"], got["series"][0]["Maximum"]) == (1, 7)


CLUSTER = {
    "clusterName": "spark",
    "masterInstanceType": "m5.xlarge",
    "slaveInstanceType": "m5.large",
    "instanceCount": 2,
}
STEP = {"name": "job", "jar": "run.jar", "actionOnFailure": "CANCEL_AND_WAIT", "commands": ["spark-submit a.py ", "-v"]}


async def test_a_cluster_is_started_given_steps_and_terminated(workspace, aws):
    settings = {"keepJobFlowAliveWhenNoSteps": True, "applications": ["Spark"], "wait": True}
    made = await outputs(workspace, "aws.emr.CreateClusterAndSubmitSteps", **CLUSTER, **settings)
    await outputs(workspace, "aws.emr.SubmitSteps", clusterId=made["jobFlowId"], steps=[STEP])
    await outputs(workspace, "aws.emr.DeleteCluster", clusterIds=[made["jobFlowId"]])

    emr, cluster = aws.client("emr"), {"ClusterId": made["jobFlowId"]}
    assert [step["Config"]["Args"] for step in emr.list_steps(**cluster)["Steps"]] == [["spark-submit", "a.py", "-v"]]
    assert emr.describe_cluster(**cluster)["Cluster"]["Status"]["State"] == "TERMINATED"


@pytest.mark.parametrize(("state", "cause"), [("TERMINATED_WITH_ERRORS", "no quota"), ("WAITING", "failed step: job")])
async def test_a_cluster_that_fails_or_whose_step_does_fails_the_wait(workspace, canned_aws, state, cause):
    status = {"State": state, "StateChangeReason": {"Message": "no quota"}}
    failed = [{"Name": "job", "ActionOnFailure": "CANCEL_AND_WAIT"}]
    canned_aws.reply("*", json={"JobFlowId": "j-1", "Cluster": {"Status": status}, "Steps": failed})

    assert cause in await failure(workspace, "aws.emr.CreateClusterAndSubmitSteps", steps=[STEP], wait=True, **CLUSTER)
