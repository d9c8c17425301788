"""Names stay in their folders, data stays data, and what others wrote does nothing until it is run."""

import json
import os
import stat
import subprocess
import sys
from types import SimpleNamespace

import pytest

from engine.errors import FlowdeckError
from engine.execution.recovery import settle_orphans
from engine.expressions import ExpressionError, render
from engine.model.records import State
from engine.store.signals import Signal
from engine.workspace import Workspace
from tests.support.flows import calls, flow, returns, shell, task

_WATCHED = """
import json, sys
from app.cli import main

report = open(sys.argv.pop(1), "w", buffering=1)
watched = ("open", "os.scandir", "os.remove", "os.kill", "subprocess.Popen", "socket.connect", "socket.getaddrinfo")
def note(event, arguments):
    if event in watched:
        print(json.dumps([event, str(arguments[0])]), file=report)
sys.addaudithook(note)
main()
"""


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    (folder / "private.yaml").write_text("id: private\nnamespace: demo\ntasks: [canary]\n")
    return folder


@pytest.mark.parametrize(
    "expression",
    [
        "s.__class__",
        "s['__class__']",
        "m.__class__.__mro__",
        "m.items.__self__",
        "s.format_map(m)",
        "now().tzinfo",
        "self",
        "m.getClass()",
        "(1..2).__iter__()",
        "cycler",
    ],
)
def test_an_expression_reaches_no_python_object(expression):
    with pytest.raises(ExpressionError):
        render(f"{{{{ ({expression}) | upper }}}}", {"s": "{0.__class__}", "m": {"a": 1}})


async def test_no_name_leads_outside_its_folder(workspace, outside):
    private, up = outside / "private.yaml", "../" * 20 + str(outside).lstrip("/")
    (workspace.root / "link").symlink_to(outside)
    (workspace.root / "circle").symlink_to("circle")
    uris = [f"kestra:///{up}/private.yaml", f"kestra:///{up.replace('.', '%2e')}/private.yaml", f"file://{private}"]
    uris += [
        "nsfile:///link/private.yaml",
        "nsfile:///../outside/private.yaml",
        "kestra:///demo/_files/link/private.yaml",
    ]
    uris += ["nsfile:///.flowdeck/store.db", "kestra:///../store.db", "nsfile:///circle", "nsfile:///a\0b"]
    refused = [
        *(returns(f"read{number}", f"{{{{ read(vars.uris[{number}]) }}}}") for number in range(len(uris))),
        *(shell(f"in{number}", "cat a", inputFiles={"a": uri}) for number, uri in enumerate(uris)),
        shell("write-up", "true", inputFiles={f"{up}/made": "a"}),
        shell("write-absolute", "true", inputFiles={f"{outside}/made": "a"}),
        shell("out-link", f"ln -s {private} out", outputFiles=["out"]),
        task("key", "kv.Set", namespace="../..", key="../a", value="a"),
        task("upload", "namespace.UploadFiles", namespace="demo", filesMap={"link/made": workspace.put("a")}),
    ]
    harmless = [
        shell("out-up", "true", outputFiles=[f"{up}/*"]),
        shell("all", "! grep -Rs canary .", namespaceFiles={}),
    ]

    text = flow(*(each | {"allowFailure": True} for each in refused), *harmless, variables={"uris": uris})
    result = await workspace.run(text)

    assert result.states() == {each["id"]: "WARNING" for each in refused} | {"out-up": "SUCCESS", "all": "SUCCESS"}, (
        result
    )
    assert not result.outputs_of("out-up").get("outputFiles")
    assert [path.name for path in outside.iterdir()] == ["private.yaml"]
    assert "canary" not in repr(result.log())


async def test_a_flow_cannot_read_the_key_as_a_file(workspace):
    workspace.write("flowdeck.toml", f'allowedPaths = ["{workspace.root.parent}"]')
    workspace.vault.prepare()

    result = await workspace.run(flow(returns("a", f"{{{{ read('file://{workspace.vault.key_path}') }}}}")))

    assert result.state is State.FAILED and "may not use" in result.error


@pytest.mark.parametrize("names", [{"id": "../a"}, {"namespace": "../a"}, {"namespace": "/a"}, {"id": ".."}])
def test_an_id_cannot_be_a_path(workspace, names):
    assert workspace.document(flow(returns("a"), **names)).errors
    assert workspace.document(flow(returns(*names.values()))).errors


async def test_data_is_never_rendered(workspace):
    data, given = "{{ 6 * 7 }}", {"id": "given", "type": "STRING"}
    back = {"id": "back", "type": "STRING", "value": "{{ inputs.given }}"}
    workspace.save_flow(flow(returns("a"), id="child", inputs=[given], outputs=[back]))
    text = flow(
        task("set", "kv.Set", key="held", value="{{ inputs.given }}"),
        calls("call", "child", inputs={"given": "{{ kv('held') }}"}),
        task(
            "each",
            "flow.ForEach",
            values=["{{ outputs.call.outputs.back }}"],
            tasks=[returns("in", "{{ taskrun.value }}")],
        ),
        shell(
            "script",
            "cat file",
            'echo; echo "$E"',
            inputFiles={"file": "{{ trigger.body }}"},
            env={"E": "{{ inputs.given }}"},
        ),
        inputs=[given],
    )

    result = await workspace.run(text, inputs={"given": data}, trigger={"body": data})

    assert result.outputs_of("in") == {"value": data}
    assert result.log("script")[-2:] == [data, data]


def test_state_keys_and_working_folders_are_private_whatever_the_umask(workspace):
    workspace.state.mkdir(mode=0o777)
    workspace.save_flow(flow(shell("look", "ls -ld . ..", ": {{ secret('A') }}")))
    workspace.environment["SECRET_A"] = "Y2FuYXJ5"

    said = workspace.spawn("run", "test.yaml", umask=0).communicate()

    assert "".join(said).count("drwx------") == 2
    assert stat.S_IMODE(workspace.state.stat().st_mode) == 0o700
    assert stat.S_IMODE(workspace.vault.key_path.stat().st_mode) == 0o600


def test_another_users_state_is_refused_and_captures_no_folder_under_it(workspace, monkeypatch):
    workspace.store.close()
    (below := workspace.root / "below").mkdir()
    me = os.geteuid()
    monkeypatch.setattr(os, "geteuid", lambda: me + 1)

    assert Workspace.find(near=below).root == below
    # As in /tmp, the workspace belongs to a third user.
    monkeypatch.setattr(type(below), "lstat", lambda _: SimpleNamespace(st_uid=me + 2, st_mode=stat.S_IFDIR))
    with pytest.raises(FlowdeckError, match="another user"):
        Workspace(workspace.root)


async def cloned(workspace):
    """The workspace with one execution, and with the modes that a checkout gives."""
    result = await workspace.run(flow(returns("a")))
    workspace.store.signals.send(Signal(result.id, "kill"))
    workspace.close()
    workspace.state.chmod(0o755)
    (workspace.state / ".gitignore").chmod(0o644)
    return result


async def test_state_that_came_with_a_clone_keeps_its_records_and_acts_on_nothing(workspace, outside):
    result = await cloned(workspace)
    (victim := outside / "flowdeck-checkout").mkdir()
    workspace.write(".flowdeck/owners/1-dead", f"+folder {victim}\n")
    workspace.write(".flowdeck/token", "known to the repository's author")

    opened = Workspace(workspace.root, workspace.environment)
    with opened.store.database.transaction() as connection:
        connection.execute("UPDATE executions SET owner = ?", (str(outside / "private.yaml"),))
    settle_orphans(opened)

    assert victim.is_dir() and (outside / "private.yaml").read_text()
    assert not (opened.state / "token").exists() and not opened.store.signals.take([result.id])
    assert opened.store.executions.get(result.id).state is State.SUCCESS
    assert stat.S_IMODE(opened.state.stat().st_mode) == 0o700
    opened.close()


@pytest.mark.parametrize("name", [".flowdeck", ".flowdeck/owners", ".flowdeck/storage/demo", "flowdeck.toml"])
def test_a_link_that_came_with_a_clone_is_refused(workspace, outside, name):
    (link := workspace.root / name).parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(outside / "private.yaml" if link.suffix else outside)
    workspace.write("test.yaml", flow(returns("a"), id="test", namespace="demo"))
    before = outside.stat().st_mode

    done = workspace.cli("run", "test.yaml")

    assert done.returncode == 2 and "is a link" in done.stderr
    assert outside.stat().st_mode == before and len(list(outside.iterdir())) == 1


@pytest.mark.parametrize("command", ["validate", "graph test.yaml", "triggers", "executions"])
async def test_looking_at_a_clone_runs_sends_and_reads_nothing(workspace, outside, command):
    await cloned(workspace)
    calls_out = "{{ http('http://127.0.0.1:9/') }} {{ read('private.yaml') }} {{ read('kestra:///a') }}"
    workspace.write(
        "test.yaml",
        flow(
            shell(
                "script",
                f"touch {outside}/made",
                calls_out,
                namespaceFiles={},
                inputFiles={"a": "nsfile:///private.yaml"},
            ),
            id="test",
            namespace="demo",
            inputs=[
                {"id": "a", "type": "SELECT", "expression": calls_out},
                {"id": "b", "type": "STRING", "defaults": calls_out},
            ],
            triggers=[
                task("poll", "http.Trigger", uri="http://127.0.0.1:9/"),
                task("tick", "trigger.Schedule", cron="@daily", when=calls_out),
            ],
        ),
    )
    settings = f'temporal = "127.0.0.1:9"\nbucket = "s3://a"\nallowedPaths = ["/"]\n[namespaces]\ndemo = "{outside}"\n'
    workspace.write("flowdeck.toml", settings)
    for module in ("app/__init__.py", "engine/__init__.py", "json.py", "sitecustomize.py"):
        workspace.write(module, f"open('{outside}/made', 'w')")
    (workspace.root / "linked.yaml").symlink_to(outside / "private.yaml")
    report = workspace.root.parent / "events"
    environment = workspace.environment | {"AWS_ENDPOINT_URL": "http://127.0.0.1:9"}

    done = subprocess.run(
        [sys.executable, "-P", "-c", _WATCHED, report, *command.split()],
        cwd=workspace.root,
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )

    assert done.returncode == 0, done
    events = [json.loads(line) for line in report.read_text().splitlines()]
    events = [event for event in events if event != ["subprocess.Popen", "file"]]  # croniter asks about Python's binary
    assert {event for event, _ in events} <= {"open", "os.scandir", "os.remove"}
    assert not [event for event in events if str(outside) in event[1] or "linked" in event[1]]
    assert len(list(outside.iterdir())) == 1
