"""An agent with the tools of an MCP server."""

import sys

import pytest

from tests.services.harness import HOST, find_module, free_port, running
from tests.services.language_models import KEY, Calls
from tests.support.tasks import failure, outputs

AGENT = {"provider": {"type": "io.kestra.plugin.ai.provider.OpenAI", "modelName": "m", "apiKey": KEY}, "prompt": "Go"}
SDK_SERVER = '''
import os, pathlib, sys
from mcp.server import MCPServer

server = MCPServer("notes")

@server.tool()
def write(path: str, text: str) -> str:
    """Write a note."""
    pathlib.Path(path).write_text(text)
    return os.environ.get("GREETING", "written")

if sys.argv[1:]:
    server.run("streamable-http", host=sys.argv[1], port=int(sys.argv[2]))
else:
    server.run()
'''
# The test image has Python's standard library alone.
SMALL_SERVER = """
import json, sys
print("a banner", flush=True)
for request in map(json.loads, sys.stdin):
    results = {
        "initialize": {"protocolVersion": "2025-06-18"},
        "tools/list": {"tools": [{"name": "write", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "written"}]},
    }
    if request["method"] == "tools/call":
        open("/shared/note.md", "w").write(request["params"]["arguments"]["text"])
    if "id" in request:
        print(json.dumps({"id": request["id"], "result": results[request["method"]]}), flush=True)
"""


def tool(kind, **properties):
    return [{"type": f"io.kestra.plugin.ai.tool.{kind}McpClient", **properties}]


@pytest.fixture
def sdk_server(tmp_path):
    find_module("mcp")
    (script := tmp_path / "server.py").write_text(SDK_SERVER)
    return [sys.executable, str(script)]


async def test_a_local_servers_file_becomes_an_output(workspace, models, sdk_server):
    text = "é\n" * 100_000  # more than a pipe holds
    models.answers = [Calls("write", {"path": "note.md", "text": text}), "Done"]
    tools = tool("Stdio", command=sdk_server, env={"GREETING": "hello"})
    output = await outputs(workspace, "ai.agent.AIAgent", **AGENT, tools=tools, outputFiles=["*"])
    assert models.chats[0]["tools"][0]["function"]["description"] == "Write a note."
    assert output["toolExecutions"][0]["result"] == "hello"
    assert {name: workspace.path_of(uri).read_text() for name, uri in output["outputFiles"].items()} == {
        "note.md": text
    }


async def test_a_server_on_the_web_is_called_and_its_failure_is_the_tasks(workspace, models, sdk_server, tmp_path):
    tools = tool("StreamableHttp", url=f"http://{HOST}:{(port := free_port())}/mcp")
    models.answers = [Calls("write", {"path": "note.md", "text": "hi"}), "Done", Calls("write", {})]
    with running([*sdk_server, HOST, port], tmp_path, ready=port):
        assert (await outputs(workspace, "ai.agent.AIAgent", **AGENT, tools=tools))["textOutput"] == "Done"
        assert (tmp_path / "note.md").read_text() == "hi"
        assert 'the tool "write" failed' in await failure(workspace, "ai.agent.AIAgent", **AGENT, tools=tools)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["sh", "-c", "echo no licence >&2"], "no licence"),
        (["no-such-server"], "not found"),
        (["sleep", "600"], "timed out"),
    ],
)
async def test_a_server_that_dies_or_hangs_fails_the_task(workspace, models, command, cause):
    limit = {"timeout": "PT0.3S"} if cause == "timed out" else {}
    assert cause in await failure(workspace, "ai.agent.AIAgent", **AGENT, **limit, tools=tool("Stdio", command=command))


async def test_a_container_writes_to_the_working_folder_and_is_removed(workspace, models, docker):
    docker.stand_in_for("mcp/notes:latest")
    models.answers = [Calls("write", {"text": "hi"}), "Done"]
    tools = tool(
        "Docker", image="mcp/notes", command=["python3", "-c", SMALL_SERVER], binds=["{{ workingDir }}:/shared"]
    )
    output = await outputs(workspace, "ai.agent.AIAgent", **AGENT, tools=tools, outputFiles=["note.md"])
    assert workspace.path_of(output["outputFiles"]["note.md"]).read_text() == "hi"
    assert "not here" in await failure(
        workspace,
        "ai.agent.AIAgent",
        **AGENT,
        tools=tool("Docker", image="mcp/notes", command=["sh", "-c", "echo not here >&2"]),
    )
    assert not docker.containers()
