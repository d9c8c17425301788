"""Kestra's blueprints of scripts and tools, changed only in their addresses and credentials."""

import json
from base64 import b64encode

from engine.model.records import RunOptions
from tests.support.programs import offer_packages, provide
from tests.support.shared_flows import set_secrets

FLOW = "id: sample\nnamespace: {}\ntasks: [{{id: say, type: io.kestra.plugin.core.log.Log, message: hi}}]\n"


async def test_hello_world(run):
    assert (await run("hello-world")).outputs_of("second_task")["vars"] == {"returned_data": "mydata"}


async def test_shell_scripts(run):
    assert (await run("shell-scripts")).log("filter_file")[0] == "Column2"


async def test_parallel_files(run):
    assert sorted((await run("parallel-files")).log("contents")) == [f"Hello from {number}" for number in range(1, 5)]


async def test_git_scripts(run, docker, git_remote):
    git_remote.commit({"shell/hello_world.sh": "#!/bin/sh\necho hello from git"})

    execution = await run("git-scripts", {"https://github.com/kestra-io/scripts": git_remote.path})

    assert execution.log("run_script") == ["hello from git"]


async def test_git_python(workspace, run, docker, git_remote):
    offer_packages(workspace, ("requests", "1.0"), ("pandas", "2.0"))
    git_remote.commit({"etl/global_power_plant.py": "import pandas, requests; pandas.main()"})

    execution = await run("git-python", {"https://github.com/kestra-io/scripts": git_remote.path})

    assert execution.log("python")[-1] == "pandas 2.0"


async def test_dbt_duckdb(workspace, run, git_remote):
    provide(workspace, "dbt")
    git_remote.commit(
        {"dbt_project.yml": "{name: shop, profile: my_dbt_project}", "models/orders.sql": "select 1 as id"}
    )
    address = {"https://github.com/kestra-io/dbt-example": git_remote.path}

    # Without a packages.yml, `dbt deps` warns; with one that names a local package, it needs no network.
    git_remote.commit({"packages.yml": "packages: [{local: lib}]", "lib/dbt_project.yml": "name: lib"})
    execution = await run("dbt-duckdb", address, options=RunOptions(runner="process"))

    assert [each["status"] for each in execution.outputs_of("dbt_build")["results"]] == ["success"]


async def test_dbt_cloud_chained_jobs(workspace, run, http_server):
    http_server.reply("*", json={"data": {"id": 5, "status": 10}, "results": []})
    set_secrets(
        workspace,
        DBT_CLOUD_ACCOUNT_ID=777,
        DBT_CLOUD_API_TOKEN="t0ken",
        SLACK_WEBHOOK_URL=http_server.reply("/slack", "ok"),
    )
    jobs = {"staging_job_id": "1", "marts_job_id": "2", "exposures_job_id": "3"}

    await run(
        "dbt-cloud-chained-jobs",
        {"      accountId:": f"      baseUrl: {http_server.url}\n      accountId:"},
        inputs=jobs,
    )

    started = [asked.path for asked in http_server.requests if asked.method == "POST"]
    assert started == [*(f"/api/v2/accounts/777/jobs/{job}/run/" for job in "123"), "/slack"]


async def test_git_terraform(workspace, run, git_remote):
    provide(workspace, "terraform")
    variables = "".join(f'variable "{name}" {{}}\n' for name in ("username", "password", "hostname"))
    git_remote.commit({"main.tf": variables + 'output "user" { value = var.username }'})
    set_secrets(
        workspace, CI_CD_PASSWORD="w0rd", AWS_ACCESS_KEY_ID="k3y", AWS_SECRET_KEY_ID="s3c", AWS_DEFAULT_REGION="eu-1"
    )

    execution = await run("git-terraform", {"https://github.com/anna-geller/kestra-ci-cd": git_remote.path})

    assert (
        'user = "cicd"'
        in workspace.path_of(execution.outputs_of("terraform")["outputFiles"]["apply_output.txt"]).read_text()
    )


async def test_ansible_local_message(workspace, run):
    provide(workspace, "ansible-playbook")
    workspace.environment["HOME"] = str(workspace.root.parent)

    assert (await run("ansible-local-message")).outputs_of("ansible")["vars"]["outputs"][-1]["msg"] == "Hello World!"


async def test_git_backup_flows_to_github(workspace, run, git_remote):
    workspace.write("sample.yaml", FLOW.format("company.team"))
    set_secrets(
        workspace,
        GITHUB_REPO_URL=git_remote.url,
        GITHUB_USERNAME=git_remote.username,
        GITHUB_TOKEN=git_remote.password,
        GITHUB_AUTHOR_EMAIL="robot@example.com",
    )

    await run("git-backup-flows-to-github")

    assert git_remote.files() == {"kestra-flows/sample.yml": FLOW.format("company.team")}
    assert git_remote.git("log", "--format=%an %ae").strip() == "Kestra Automation robot@example.com"


async def test_namespace_sync_from_git(workspace, run, git_remote):
    git_remote.commit({"example_directory/system/flows/sample.yml": FLOW.format("system")})
    set_secrets(workspace, GITHUB_USERNAME=git_remote.username, GITHUB_ACCESS_TOKEN=git_remote.password)

    await run("namespace-sync-from-git", {"https://github.com/example_org/example_repo": git_remote.url})

    assert [file.name for file in workspace.flows.scan()] == ["system.sample"]


async def test_github_search(workspace, run, http_server):
    http_server.reply("/search/repositories", json={"total_count": 1, "items": [{"name": "kestra"}]})
    workspace.environment["GITHUB_BASE_URL"] = http_server.url

    assert (await run("github-search")).log("log_json") == ["kestra"]
    assert http_server.requests[0].query["q"] == ["org:kestra-io is:public"]


async def test_github_dispatch_deploy_on_dbt(workspace, run, http_server):
    dispatches = "/repos/my-org/my-app/actions/workflows/deploy.yml/dispatches"
    http_server.reply(dispatches, status=204)
    workspace.environment["GITHUB_BASE_URL"] = http_server.url
    set_secrets(workspace, GITHUB_TOKEN="t0ken", SLACK_WEBHOOK_URL=http_server.reply("/slack", "ok"))

    execution = await run(
        "github-dispatch-deploy-on-dbt", inputs={"dbt_status_url": http_server.reply("/status", "done")}
    )

    inputs = {"triggered_by": "kestra", "dbt_execution": execution.id}
    assert [asked.json for asked in http_server.asked(dispatches)] == [{"ref": "main", "inputs": inputs}]


async def test_kubernetes_multicluster_apply(workspace, run, cluster):
    set_secrets(workspace, K8S_MASTER_URL_A=cluster.url, K8S_TOKEN_A=cluster.token)
    trust = f"          caCertData: {b64encode(cluster.authority.read_bytes()).decode()}\n          oauthToken:"
    inputs = {"clusters": json.dumps(["A"]), "target_namespace": "kube-public"}

    await run("kubernetes-multicluster-apply", {"          oauthToken:": trust}, inputs=inputs)

    assert cluster.get("/api/v1/namespaces/kube-public/configmaps/platform-baseline")["data"]["managed-by"] == "kestra"
