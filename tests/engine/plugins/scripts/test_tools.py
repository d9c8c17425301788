import json

import pytest

from tests.services.http_server import Canned
from tests.support.programs import provide, stand_in
from tests.support.tasks import failure, outputs, run_task

PROCESS = {"type": "io.kestra.plugin.core.runner.Process"}
PROFILES = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}"
MILD_TEST = "{unique: {config: {severity: warn}}}"
PROJECT = {
    "project/dbt_project.yml": "{name: shop, profile: shop}",
    "project/models/orders.sql": "select 1 as id union all select 1",
    "project/models/schema.yml": f"models: [{{name: orders, columns: [{{name: id, tests: [{MILD_TEST}]}}]}}]",
}
PLAYBOOK = """
- hosts: all
  gather_facts: false
  tasks:
    - {name: Greet, debug: {msg: hello}}
    - {name: Tell, kestra: {outputs: {answer: 42}}}
"""


async def test_dbt_gives_each_models_result_and_keeps_its_manifest(workspace):
    provide(workspace, "dbt")
    place = {"namespace": "demo", "key": "manifest"}

    execution = await run_task(
        workspace,
        "dbt.cli.DbtCLI",
        inputFiles=PROJECT,
        profiles=PROFILES,
        projectDir="project",
        commands=["dbt build\n", "touch {{ outputDir }}/report.txt"],
        storeManifest=place,
    )

    made = execution.outputs_of("task")
    assert execution.state == "WARNING"
    assert [(each["uniqueId"].split(".")[0], each["status"]) for each in made["results"]] == [
        ("model", "success"),
        ("test", "warn"),
    ]
    assert any(line.startswith("model.shop.orders: success in") for line in execution.log(level="INFO"))
    assert sorted(made["outputFiles"]) == ["manifest.json", "report.txt", "run_results.json"]
    assert "model.shop.orders" in workspace.store.kv.get("demo", "manifest").value["nodes"]


async def test_an_old_dbt_task_names_the_model_that_failed(workspace):
    provide(workspace, "dbt")
    files = PROJECT | {"project/models/broken.sql": "select nothing"}

    execution = await run_task(
        workspace,
        "dbt.cli.Run",
        dbtPath="dbt",
        inputFiles=files,
        profiles=PROFILES,
        projectDir="/project/",
        select=["broken"],
    )

    (result,) = execution.task_run("task").outputs["results"]
    assert (execution.state, result["uniqueId"], result["status"]) == ("FAILED", "model.shop.broken", "error")


@pytest.mark.parametrize("kind", ["Build", "Compile", "Deps", "Freshness", "List", "Seed", "Snapshot", "Test"])
async def test_each_old_dbt_task_runs_its_own_command(workspace, kind):
    stand_in(workspace, "dbt", 'echo "$@"')

    said = (await run_task(workspace, f"dbt.cli.{kind}", dbtPath="dbt", target="prod")).log(level="INFO")[-1]

    command = "source freshness" if kind == "Freshness" else kind.lower()
    assert said.startswith(f"--log-format json {command} --profiles-dir")
    assert said.endswith("--target prod")


async def test_a_dbt_cloud_run_that_another_started_is_waited_for(workspace, http_server):
    http_server.replies("/api/v2/accounts/1/runs/3/", *(Canned(json={"data": {"status": each}}) for each in (3, 10)))
    login = {"baseUrl": http_server.url, "accountId": "1", "token": "key"}

    await outputs(workspace, "dbt.cloud.CheckStatus", runId=3, pollFrequency="PT0S", **login)

    assert len(http_server.asked("/api/v2/accounts/1/runs/3/")) == 2


async def test_a_dbt_cloud_run_is_followed_through_a_passing_fault_to_its_failure(workspace, http_server):
    def run(status, logs):
        steps = [{"id": 1, "name": "build", "logs": logs}]
        return Canned(json={"data": {"status": status, "status_humanized": "Error", "run_steps": steps}})

    http_server.reply("/api/v2/accounts/1/jobs/2/run/", json={"data": {"id": 3}})
    http_server.replies("/api/v2/accounts/1/runs/3/", run(3, "one\n"), Canned(status=503), run(20, "one\ntwo\n"))

    execution = await run_task(
        workspace,
        "dbt.cloud.TriggerRun",
        baseUrl=http_server.url,
        accountId="1",
        jobId="2",
        token="key",
        gitBranch="dev",
        pollFrequency="PT0S",
        initialDelayMs=0,
    )

    assert http_server.requests[0].json == {"cause": "Triggered by Kestra.", "git_branch": "dev"}
    assert execution.log(level="INFO")[1:] == ["build: one", "build: two"]
    assert execution.task_run("task").error == "the run 3 did not succeed: Error"


async def test_ansible_gives_what_a_playbook_declares(workspace):
    provide(workspace, "ansible-playbook")
    workspace.environment["HOME"] = str(workspace.root.parent)

    made = await outputs(
        workspace,
        "ansible.cli.AnsibleCLI",
        inputFiles={"play.yml": PLAYBOOK},
        outputsMode="EXPLICIT",
        outputLogFile=True,
        commands=["ansible-playbook -i here, -c local play.yml"],
    )

    greeting = made["playbooks"][0]["plays"][0]["tasks"][0]
    assert made["vars"]["outputs"] == {"answer": 42}
    assert (greeting["name"], greeting["hosts"]) == (
        "Greet",
        [{"host": "here", "status": "ok", "result": {"changed": False}}],
    )
    assert "PLAY RECAP" in workspace.path_of(made["outputFiles"]["log"]).read_text()


async def test_aws_assumes_the_role_with_the_flows_keys_and_leaves_the_users_settings_alone(workspace, http_server):
    provide(workspace, "aws")
    home = workspace.root.parent
    workspace.environment |= {"HOME": str(home), "AWS_SESSION_TOKEN": "the user's own"}
    keys = "<AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>"
    keys = f"<Credentials>{keys}<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials>"
    answers = f"<R><AssumeRoleResult>{keys}</AssumeRoleResult></R>", "<R><GetCallerIdentityResult/></R>"
    http_server.replies("/", *map(Canned, answers))

    await outputs(
        workspace,
        "aws.cli.AwsCLI",
        accessKeyId="FLOW",
        secretKeyId="secret",
        region="eu-west-1",
        endpointOverride=http_server.url,
        stsRoleArn="arn:aws:iam::123456789012:role/loader",
        commands=["aws sts get-caller-identity"],
    )

    assuming, asking = http_server.requests
    assert ("Credential=FLOW/" in assuming.headers["Authorization"], assuming.headers["X-Amz-Security-Token"]) == (
        True,
        None,
    )
    assert "Credential=ROLE/" in asking.headers["Authorization"]
    assert not (home / ".aws/config").exists()


async def test_gcloud_gets_its_key_in_a_file_that_no_glob_stores(workspace):
    stand_in(workspace, "gcloud", 'echo "$CLOUDSDK_CORE_PROJECT"; cat "$CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"')

    execution = await run_task(
        workspace,
        "gcp.cli.GCloudCLI",
        taskRunner=PROCESS,
        projectId="p",
        serviceAccount="key",
        outputFiles=["**"],
        commands=["gcloud"],
    )

    assert (execution.log(level="INFO"), execution.outputs_of("task")["outputFiles"]) == (["p", "key"], {})


async def test_az_logs_in_without_showing_the_password_and_stops_if_it_cannot(workspace):
    stand_in(workspace, "az", 'echo "$1 $2 $3 $4 $6 $7 $8"; cat "${5#@}"; test -n "$AZURE_CONFIG_DIR" && exit 9')

    execution = await run_task(
        workspace,
        "azure.cli.AzCLI",
        taskRunner=PROCESS,
        username="app",
        password="it's",
        tenant="t",
        servicePrincipal=True,
        commands=["echo unreached"],
    )

    assert execution.log(level="INFO") == ["login -u app -p --tenant t --service-principal", "it's"]
    assert execution.task_run("task").outputs["exitCode"] == 9


async def test_cloudquery_is_given_each_configuration_as_a_file(workspace):
    stand_in(workspace, "cloudquery", 'cat "$2"; echo; cat "$3"; echo; echo "$1 $4"')
    source = {"kind": "source", "spec": {"name": "news"}}

    execution = await run_task(
        workspace, "cloudquery.Sync", taskRunner=PROCESS, configs=[source, workspace.put("stored")]
    )

    first, *rest = execution.log("task")
    assert (json.loads(first), rest) == (source, ["stored", "sync --log-console"])


@pytest.mark.parametrize(
    ("kind", "image"),
    [
        ("cloudquery.CloudQueryCLI", "ghcr.io/cloudquery/cloudquery:latest-ubuntu"),
        ("modal.cli.ModalCLI", "ghcr.io/kestra-io/modal"),
        ("spark.SparkCLI", "apache/spark:4.0.1-java21-r"),
        ("sqlmesh.cli.SQLMeshCLI", "ghcr.io/kestra-io/sqlmesh"),
        ("trivy.cli.TrivyCLI", "ghcr.io/aquasecurity/trivy"),
    ],
)
async def test_a_tool_runs_in_its_own_image(workspace, docker, kind, image):
    docker.stand_in_for(image)

    execution = await run_task(workspace, kind, env={"WORD": "ran"}, commands=["echo $WORD"])

    assert execution.log("task") == [f"running in Docker, in {image}", "ran"]


async def test_terraform_stops_at_the_first_command_that_fails(workspace):
    provide(workspace, "terraform")

    error = await failure(
        workspace,
        "terraform.cli.TerraformCLI",
        inputFiles={"main.tf": "output {"},
        commands=["terraform validate", "true"],
    )

    assert "exit code 1" in error
