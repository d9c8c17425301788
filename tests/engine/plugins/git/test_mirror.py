import pytest

from engine.formats import ion
from tests.support.tasks import failure, outputs, run_task


def flow(name, namespace="git", message="one"):
    task = f"{{id: say, type: io.kestra.plugin.core.log.Log, message: {message}}}"
    return f"id: {name}\nnamespace: {namespace}\ntasks: [{task}]\n"


@pytest.fixture
def sync(workspace, git_remote):
    async def run(**properties):
        execution = await run_task(
            workspace, "git.SyncFlows", url=str(git_remote.path), targetNamespace="shop", **properties
        )
        rows = ion.read_rows(workspace.path_of(execution.outputs_of("task")["flows"]))
        return execution.state, sorted(row["syncState"] for row in rows)

    return run


async def test_flows_follow_git_into_their_namespaces(workspace, git_remote, sync):
    git_remote.commit({"_flows/a.yml": flow("a"), "_flows/eu/b.yml": flow("b"), "_flows/c.yml": flow("c")})
    assert await sync(includeChildNamespaces=True, dryRun=True) == ("SUCCESS", ["ADDED"] * 3)
    assert workspace.flows.scan() == []
    await sync(includeChildNamespaces=True)

    git_remote.commit({"_flows/a.yml": flow("a", message="two"), "_flows/c.yml": None})

    assert await sync(includeChildNamespaces=True, delete=True) == ("SUCCESS", ["DELETED", "UNCHANGED", "UPDATED"])
    assert [file.name for file in workspace.flows.scan()] == ["shop.a", "shop.eu.b"]
    assert workspace.flows.find("shop", "a").source.text == flow("a", "shop", "two")


async def test_work_that_git_has_not_seen_is_neither_overwritten_nor_deleted(workspace, git_remote, sync):
    git_remote.commit({"_flows/a.yml": flow("a"), "_flows/b.yml": flow("b")})
    await sync()
    mine = {name: flow(name, "shop", "mine") for name in "abcd"}
    paths = {name: workspace.write(f"shop/{name}.yaml", text) for name, text in mine.items()}
    git_remote.commit({"_flows/a.yml": flow("a", message="two"), "_flows/b.yml": None, "_flows/c.yml": flow("c")})

    assert await sync(delete=True) == ("WARNING", ["KEPT"] * 3)
    assert {name: path.read_text() for name, path in paths.items()} == mine


async def test_one_invalid_flow_stops_all_unless_it_is_ignored(workspace, git_remote, sync):
    git_remote.commit({"_flows/a.yml": flow("a"), "_flows/b.yml": "id: b\nnamespace: git\ntasks: 3"})

    error = await failure(workspace, "git.SyncFlows", url=str(git_remote.path), targetNamespace="shop")

    assert ("_flows/b.yml is not valid" in error, workspace.flows.scan()) == (True, [])
    assert await sync(ignoreInvalidFlows=True) == ("SUCCESS", ["ADDED"])


async def test_files_come_without_those_ignored_or_the_workspaces_settings(workspace, git_remote):
    files = {"lib/a.py": "a", "b.tmp": "b", ".kestraignore": "*.tmp", "flowdeck.toml": "allowedPaths = ['/']"}
    git_remote.commit({f"_files/{name}": text for name, text in files.items()})

    await outputs(workspace, "git.SyncNamespaceFiles", **git_remote.login)

    assert [name for name in files if (workspace.root / name).exists()] == ["lib/a.py"]


async def test_the_old_sync_and_one_flow(workspace, git_remote):
    git_remote.commit({"_flows/a.yml": flow("a"), "run.py": "x", "more/b.yml": flow("b")})

    made = await outputs(
        workspace, "git.SyncFlow", url=str(git_remote.path), flowPath="more/b.yml", targetNamespace="x"
    )
    git_remote.commit({"more/b.yml": None})
    await outputs(workspace, "git.Sync", url=str(git_remote.path), namespaceFilesDirectory="code")

    assert made == {"flowId": "b", "namespace": "x", "revision": 1}
    assert workspace.flows.find("demo", "a")
    assert (workspace.root / "code/run.py").read_text() == "x"


async def test_a_push_deletes_only_what_this_workspace_once_had(workspace, git_remote):
    git_remote.commit({"_flows/theirs.yml": flow("theirs")})
    workspace.write("a.yaml", flow("a", "dev.eu"))
    gone = workspace.write("b.yaml", flow("b", "dev"))
    properties = {"sourceNamespace": "dev", "targetNamespace": "prod", "includeChildNamespaces": True, "branch": "new"}
    await outputs(workspace, "git.PushFlows", **git_remote.login, **properties)
    gone.unlink()

    made = await outputs(workspace, "git.PushFlows", **git_remote.login, **properties)
    again = await outputs(workspace, "git.PushFlows", **git_remote.login, **properties)

    assert git_remote.files("new") == {"_flows/theirs.yml": flow("theirs"), "_flows/eu/a.yml": flow("a", "prod.eu")}
    assert (made["commitId"], "commitId" in again) == (git_remote.git("rev-parse", "new").strip(), False)


async def test_pushed_files_leave_out_flows_secrets_and_what_git_ignores(workspace, git_remote):
    for name, text in {
        "a.py": "a",
        "key.json": "k",
        ".gitignore": "key.json",
        ".env.local": "S=1",
        "f.yaml": flow("f"),
    }.items():
        workspace.write(name, text)

    await outputs(workspace, "git.PushNamespaceFiles", **git_remote.login)

    assert sorted(git_remote.files()) == ["_files/.gitignore", "_files/a.py"]


async def test_a_namespace_goes_to_git_whole(workspace, git_remote):
    workspace.write("a.yaml", flow("a", "shop"))
    workspace.write("run.py", "x")

    await outputs(workspace, "git.NamespaceSync", **git_remote.login, namespace="shop", gitDirectory="all")

    assert sorted(git_remote.files()) == ["all/shop/files/run.py", "all/shop/flows/a.yml"]
