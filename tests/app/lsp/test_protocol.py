"""The language server's process, spoken to directly."""

import json
import subprocess

from tests.support.analysis import flow
from tests.support.workspace import FLOWDECK


def test_broken_settings_are_one_diagnostic_and_nothing_ends_in_a_traceback(workspace):
    workspace.write("flowdeck.toml", "compat = [")
    file = {"uri": (workspace.root / "flow.yaml").as_uri()}
    opened = file | {"languageId": "yaml", "version": 1, "text": flow("tasks: []")}
    place = {"textDocument": file, "position": {"line": 2, "character": 2}}
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"method": "textDocument/didOpen", "params": {"textDocument": opened}},
        {"id": 2, "method": "textDocument/completion", "params": place},
        {"id": 3, "method": "textDocument/hover", "params": place},
        {"id": 4, "method": "textDocument/rename", "params": place | {"newName": "other"}},
        {"id": 5, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = (json.dumps({"jsonrpc": "2.0"} | message) for message in messages)
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)

    done = subprocess.run(
        [*FLOWDECK, "lsp"], input=sent, env=workspace.environment, capture_output=True, text=True, check=False
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("flowdeck.toml") == 2  # the diagnostic, and the answer to the rename
