"""The Flows screen as pictures. Nothing has run in them, so no time or id can change them."""

import pytest

from app.tui.app import FlowdeckApp
from app.tui.shell.preferences import Preferences
from tests.support.pilot import press, sees, until

SIZES = pytest.mark.parametrize("size", [(120, 36), (80, 24)], ids=["120x36", "80x24"])
TAXI = """
    id: taxi
    namespace: demo.etl
    inputs:
      - {id: color, type: SELECT, values: [green, yellow]}
      - {id: days, type: INT, defaults: 7, description: How far back.}
    tasks:
      - id: months  # one load each
        type: io.kestra.plugin.core.flow.ForEach
        values: ["01", "02"]
        tasks:
          - id: load
            type: io.kestra.plugin.scripts.shell.Commands
            commands:
              - echo "$HOME" {{ inputs.color | upper }}
    errors:
      - id: report
        type: io.kestra.plugin.core.log.Log
        message: Nothing was loaded.
    triggers:
      - id: monthly
        type: io.kestra.plugin.core.trigger.Schedule
        cron: "0 9 1 * *"
        inputs: {color: green}
"""


@pytest.fixture
def looks_right(snap_compare, workspace, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)

    def compare(size, *steps, theme="dark"):
        """Each step is keys to press and then, last, a text to wait for."""
        app = FlowdeckApp(workspace, None, Preferences(theme=theme, ascii=False))

        async def play(_):
            await until(app, app.keyboard.all_answerable.is_set)
            await app.flows.assistant.caught_up()
            for *keys, text in steps:
                await press(app, *keys)
                await sees(app, text)
            await until(app, lambda: not any(worker.group in ("docs", "completion") for worker in app.workers))

        return snap_compare(app, terminal_size=size, run_before=play)

    return compare


@pytest.fixture
def misspelt(workspace):
    workspace.write("taxi.yaml", TAXI.replace("message:", "levle: WARN\n        message:"))
    workspace.write("sql/merge.sql", "SELECT 1")


TO_THE_PROBLEM = ("ctrl+l", *"11", "enter", "f9", "f3", "levle")


@SIZES
def test_first_run(looks_right, size):
    assert looks_right(size, ["Try an example"])


@SIZES
def test_a_problem_and_a_breakpoint(looks_right, misspelt, size):
    assert looks_right(size, TO_THE_PROBLEM)


def test_the_light_theme(looks_right, misspelt):
    assert looks_right((120, 36), TO_THE_PROBLEM, theme="light")


def test_without_colour(looks_right, misspelt, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    assert looks_right((120, 36), TO_THE_PROBLEM)


@SIZES
def test_completion(looks_right, workspace, size):
    workspace.write("taxi.yaml", TAXI)
    assert looks_right(size, ("ctrl+l", *"14", "enter", "end", *["left"] * 16, "ctrl+@", "> color"))


@SIZES
def test_the_inputs_form(looks_right, workspace, size):
    workspace.write("taxi.yaml", TAXI)
    assert looks_right(size, ("ctrl+r", "INT         7"), ("enter", "it is required"))
