import pytest

from tests.support.data import flow_of
from tests.support.tasks import failure


async def cloned(workspace, command, **properties):
    """What a command prints in a working folder that already held a file, after the clone."""
    shell = {"type": "io.kestra.plugin.scripts.shell.Commands", "runner": "PROCESS"}
    tasks = [
        {"id": "clone", "type": "io.kestra.plugin.git.Clone", **properties},
        {"id": "look", **shell, "commands": [command]},
    ]
    execution = await workspace.run(
        flow_of({"type": "core.flow.WorkingDirectory", "inputFiles": {"given": "x"}, "tasks": tasks})
    )
    assert execution.state == "SUCCESS", execution
    return execution.log("look")


async def test_a_branch_a_tag_or_a_commit_is_checked_out(workspace, git_remote):
    first = git_remote.commit({"note": "first"})
    git_remote.git("tag", "v1", first)
    git_remote.commit({"note": "second"})
    git_remote.commit({"note": "other"}, "dev")
    look = "cat note; echo ' '$(git rev-list --count HEAD)"

    for asked, seen in [
        ({}, "second 1"),
        ({"depth": 0}, "second 2"),
        ({"branch": "dev", "cloneAllBranches": False}, "other 1"),
        ({"branch": "v1"}, "first 1"),
        ({"tag": "v1"}, "first 1"),
        ({"commit": first[:8]}, "first 1"),
    ]:
        assert await cloned(workspace, look, **git_remote.login, **asked) == [seen]


async def test_a_login_in_the_address_is_not_left_in_the_checkout(workspace, git_remote):
    git_remote.commit({"note": "x"})
    url = git_remote.url.replace("//", f"//{git_remote.username}:{git_remote.password}@")

    assert await cloned(workspace, f"! grep -r {git_remote.password} code; ls code", url=url, directory="code") == [
        "note"
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"password": "wr0ng-word"}, "check username and password"),
        ({"branch": "mian"}, 'has no branch "mian"; did you mean "main"?'),
        ({"directory": "../out"}, "leads outside"),
        ({"url": "--upload-pack=touch made"}, "failed"),
    ],
)
async def test_a_fault_is_named_without_the_password(workspace, git_remote, change, message):
    git_remote.commit({"note": "x"})

    error = await failure(workspace, "git.Clone", **git_remote.login | change)

    assert message in error
    assert "wr0ng-word" not in error


async def test_ssh_takes_a_key_with_a_passphrase_and_refuses_a_changed_host(workspace, git_remote, sshd_server):
    git_remote.commit({"note": "by ssh"})
    server = sshd_server
    login = {
        "url": f"ssh://{server.username}@{server.host}:{server.port}{git_remote.path}",
        "privateKey": server.key("locked"),
    }

    assert await cloned(workspace, "cat note", **login, passphrase="open sesame") == ["by ssh"]

    (workspace.state / "known_hosts").write_text(server.known_host("stranger"))
    assert "Host key verification failed" in await failure(workspace, "git.Clone", **login, passphrase="open sesame")
