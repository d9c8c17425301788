"""The language server's process, spoken to directly."""

import json
import subprocess

from tests.support.workspace import FLOWDECK


def test_it_ends_quietly_when_the_editor_says_so(workspace):
    messages = [
        {"id": 1, "method": "initialize", "params": {"capabilities": {}}},
        {"id": 2, "method": "shutdown"},
        {"method": "exit"},
    ]
    bodies = (json.dumps({"jsonrpc": "2.0"} | message) for message in messages)
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)

    done = subprocess.run(
        [*FLOWDECK, "lsp"], input=sent, env=workspace.environment, capture_output=True, text=True, check=False
    )

    assert (done.returncode, done.stderr) == (0, "")
    assert "hoverProvider" in done.stdout
