"""No Kestra runs here: the other side is flowdeck's own server, or canned replies."""

import os
import re
from contextlib import closing
from pathlib import Path

import pytest

from app.cli.kestra_api import KestraApi
from tests.services.http_server import Canned
from tests.support.flows import calls, flow, returns
from tests.support.serving import serving
from tests.support.workspace import ScratchWorkspace


@pytest.fixture
def remote(workspace, tmp_path):
    (root := tmp_path / "remote").mkdir()
    other = ScratchWorkspace(root, workspace.environment | {"FLOWDECK_WORKSPACE": str(root)})
    with closing(other), serving(other) as server:
        workspace.environment |= {"KESTRA_HOSTNAME": server.url, "KESTRA_API_TOKEN": server.token, "NO_PROXY": "*"}
        yield other


def test_pull_shows_a_diff_and_asks_before_it_overwrites(workspace, remote):
    theirs = remote.save_flow(flow(returns("work", "theirs"))).read_text()
    remote.save_flow(flow(returns("work"), id="fresh"))
    remote.write("scripts/a b.py", "print(1)")
    mine = workspace.save_flow(flow(returns("work", "mine")))

    declined = workspace.cli("pull", stdin="n\n")
    assert declined.returncode == 1 and re.search(r"^-.*mine.*\n\+.*theirs", declined.stdout, re.MULTILINE)
    assert "mine" in mine.read_text() and not (workspace.root / "scripts").exists()

    assert workspace.cli("pull", stdin="y\n").returncode == 0
    assert mine.read_text() == theirs and (workspace.root / "demo/fresh.yaml").exists()
    assert (workspace.root / "scripts/a b.py").read_text() == "print(1)"
    assert [file.id for file in workspace.flows.scan()] == ["fresh", "test"]
    assert "mine" in next((workspace.state / "trash").rglob("test.yaml")).read_text()
    assert workspace.cli("pull").stdout.startswith("0 new, 0 changed")


def test_push_validates_first_and_sends_only_the_files_asked_for(workspace, remote):
    path = workspace.save_flow(flow(returns("work"), inputs=[{"id": "n", "type": "INT", "default": 1}]))
    for name in ("scripts/run.py", "scripts/.netrc", "key.json"):
        workspace.write(name, name)
    assert (workspace.cli("push").returncode, remote.flows.scan()) == (1, [])

    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"default", b"defaults").replace(b"\n", b"\r\n"))
    assert workspace.cli("push", "--files", "scripts/**").returncode == 0
    assert sorted(remote.files.names("demo")) == ["demo/test.yaml", "scripts/run.py"]
    assert workspace.cli("push", path).stdout.startswith("0 new, 0 changed, 1 the same")

    workspace.save_flow(flow(returns("work", "changed")))
    assert "--yes" in workspace.cli("push").stderr
    assert workspace.cli("push", "--yes").returncode == 0
    assert "changed" in remote.flows.find("demo", "test").source.text


def test_push_sends_a_caller_again_once_its_subflow_is_there(workspace, http_server):
    workspace.save_flow(flow(calls("call", "z"), id="a"))
    workspace.save_flow(flow(returns("work"), id="z"))
    http_server.replies("/api/v1/main/flows", Canned(status=422, json={"message": "no subflow"}), Canned(), Canned())

    assert workspace.cli("push", http_server.url).returncode == 0
    assert ["a" if "Subflow" in each.text else "z" for each in http_server.asked("/api/v1/main/flows")] == [
        "a",
        "z",
        "a",
    ]


@pytest.mark.parametrize("name", ["../outside", ".env", "flowdeck.toml", ".git/hooks/pre-commit"])
def test_a_server_cannot_write_outside_or_over_private_files(workspace, http_server, name):
    http_server.reply("/api/v1/main/flows/distinct-namespaces", json=["demo"])
    http_server.reply("/api/v1/main/flows/demo", json=[])
    http_server.reply("/api/v1/main/namespaces/demo/files/directory", json=[{"fileName": name, "type": "File"}])
    http_server.reply("*", "content")

    assert "passed over" in workspace.cli("pull", http_server.url, "--yes").stderr
    assert not (workspace.root / name).exists()


@pytest.mark.parametrize(
    ("reply", "mentions"),
    [({"status": 401}, "KESTRA_API_TOKEN"), ({"body": "<html>"}, "as Kestra does"), ({"status": 404}, "--tenant")],
)
def test_a_server_that_will_not_talk_is_explained(workspace, http_server, reply, mentions):
    http_server.reply("*", **reply)
    result = workspace.cli("pull", http_server.url)

    assert result.returncode == 2 and mentions in result.stderr


@pytest.mark.skipif(
    "FLOWDECK_TEST_KESTRA_OPENAPI" not in os.environ, reason="set FLOWDECK_TEST_KESTRA_OPENAPI to Kestra's openapi.yml"
)
def test_each_request_is_one_that_kestras_openapi_file_describes(http_server):
    from ruamel.yaml import YAML

    described = YAML(typ="safe").load(Path(os.environ["FLOWDECK_TEST_KESTRA_OPENAPI"]))["paths"]
    http_server.reply("/api/v1/main/flows/ns/id", json={"source": ""})
    http_server.reply("*", json=[])
    with closing(KestraApi(http_server.url, "main", {})) as api:
        api.namespaces(), api.flow_ids("ns"), api.flow_source("ns", "id"), list(api.files("ns")), api.file("ns", "a")
        api.save_flow("ns", "id", "", exists=False), api.save_flow("ns", "id", "", exists=True)
        api.save_file("ns", "a.zip", b"")

    assert len(http_server.requests) == 8
    for asked in http_server.requests:
        template = re.sub(
            r"/(main|ns|id)\b",
            lambda found: {"main": "/{tenant}", "ns": "/{namespace}", "id": "/{id}"}[found[1]],
            asked.path,
        )
        operation = described[template][asked.method.lower()]
        parameters = {each["name"]: each for each in operation["parameters"] if each["in"] == "query"}
        needed = {name for name, each in parameters.items() if each.get("required") and "default" not in each["schema"]}
        assert needed <= asked.query.keys() <= parameters.keys()
        if asked.method != "GET":
            schema = operation["requestBody"]["content"][asked.headers["Content-Type"].partition(";")[0]]["schema"]
            assert "properties" not in schema or asked.parts.keys() == schema["properties"].keys()
