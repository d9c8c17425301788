"""The installed command in a real terminal: what Pilot cannot show."""

import shutil
from pathlib import Path

import pytest

from tests.support.terminal import FLOWDECK, Terminal, needs_tmux
from tests.support.workspace import wait_until

pytestmark = needs_tmux

EXAMPLES = Path(__file__).parents[3] / "flows"


@pytest.fixture
def start(workspace):
    return lambda **env: Terminal(FLOWDECK, cwd=workspace.root, env=workspace.environment | env)


def test_an_example_is_broken_mended_run_and_its_key_found(start):
    with start() as terminal:
        terminal.sees("Try an example")
        terminal.press("Enter")
        terminal.sees("flows/hello.yaml", "No problems.")

        terminal.press("C-l", "2", "7", "Enter", "DC")
        terminal.sees("E 27", '"essage"', "hello.yaml *")
        terminal.type("m")
        terminal.sees("No problems.")

        terminal.press("C-r")
        terminal.sees("3...", "Hello, World!", "✓ remember", "SUCCESS")
        terminal.press("F6", "F6", "]")
        terminal.sees("[Gantt]", "███")
        terminal.press("3")
        terminal.sees("last_greeted", "world")

        terminal.press("C-q")
        assert terminal.exit_status() == 0
        assert terminal.tmux("display", "-p", "#{alternate_on}#{mouse_any_flag}#{cursor_flag}").strip() == "001"


def test_a_run_and_unsaved_text_outlive_the_terminal(start, workspace):
    gate = workspace.root / "gate"
    workspace.save_flow(f"""
        tasks:
          - id: wait
            type: io.kestra.plugin.scripts.shell.Commands
            taskRunner: {{type: io.kestra.plugin.core.runner.Process}}
            timeout: PT2M
            commands:
              - echo WAITING | tr A-Z a-z
              - until [ -e {gate} ]; do sleep 0.05; done
              - echo RELEASED | tr A-Z a-z
    """)
    with start() as terminal:
        terminal.sees("test.yaml")
        terminal.press("C-r")
        terminal.sees("waiting", "▸ wait")
        terminal.type("# typed mid-run")
        terminal.press("Enter")
        terminal.sees("# typed mid-run", "2:1")
    wait_until(lambda: any(b"mid-run\n" in draft.read_bytes() for draft in workspace.state.glob("drafts/*.draft")))

    with start() as terminal:
        terminal.sees("# typed mid-run", "test.yaml *", "1 running", "waiting")
        gate.touch()
        terminal.sees("released", "SUCCESS")


def test_paste_copy_an_outside_editor_and_resizing(start, workspace):
    path = Path(shutil.copy(EXAMPLES / "hello.yaml", workspace.root))
    editor = workspace.write("editor.sh", '#!/bin/sh\nsed s/world/moon/ "$1" >"$1.new" && mv "$1.new" "$1"')
    editor.chmod(0o755)
    with start(VISUAL=str(editor), NO_COLOR="1", COLUMNS="70") as terminal:
        terminal.sees("No problems.")
        assert "38;" not in terminal.screen(colours=True)

        terminal.paste("labels:\n  team: 日本 [/]\n")
        terminal.sees("2   team: 日本 [/]", "3 id: hello")
        terminal.press("S-End", "C-c")
        terminal.sees("Copied")
        assert terminal.tmux("show-buffer") == "id: hello"

        terminal.press("F4")
        terminal.sees("defaults: moon")
        terminal.resize(80, 24)
        terminal.sees("Flows  [hello.yaml *]  Topology")
        terminal.press("C-z", "C-l", "1", "Enter", "C-_", "C-s")
        terminal.sees("Saved")
    assert path.read_text().startswith("# labels:\n  team: 日本 [/]\nid: hello")
    assert "world" in path.read_text()
