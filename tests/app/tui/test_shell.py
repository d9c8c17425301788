"""Keys, the palette, the help, panes and preferences."""

from pathlib import Path

import pytest

from app.tui.actions import ACTIONS, GROUPS
from app.tui.app import FlowdeckApp
from app.tui.shell.help import key_reference
from app.tui.shell.preferences import Preferences
from engine.errors import FlowdeckError
from tests.support.pilot import command, loses, opened, press, screen_text, sees, until
from widgets.choices import best_matches

ROOT = Path(__file__).parents[3]
FLOW = "tasks: [{id: say, type: io.kestra.plugin.core.log.Log, message: hi}]"


def test_every_action_has_one_name_and_something_that_answers_it():
    source = "".join(path.read_text() for folder in ("app", "widgets") for path in (ROOT / folder).rglob("*.py"))

    assert len(ACTIONS) == sum(map(len, GROUPS.values()))
    assert [name for name in ACTIONS if f"do_{name}(" not in source and f"do_{name} =" not in source] == []


def test_the_manual_has_the_keys_of_the_table():
    assert (ROOT / "docs/keys.md").read_text() == key_reference() + "\n"


def test_closer_matches_come_first():
    names = ["rerun", "the run", "run", "r-u-n", "other"]

    assert best_matches("run", names, lambda name: (name, "")) == ["run", "the run", "rerun", "r-u-n"]


async def test_the_palette_lists_what_cannot_run_with_the_reason(workspace):
    workspace.save_flow(FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+p", *"rerun from")
        await sees(app, "This flow has not run yet")
        await press(app, "escape")
        await command(app, "comment")
        await sees(app, "# tasks:")


async def test_the_users_keys_reach_the_footer_the_help_and_the_action(workspace):
    workspace.save_flow(FLOW)
    async with opened(workspace, keys={"run": "F11", "zoom": "ctrl+r"}) as app:
        await sees(app, "F11 Run", "Topology")
        await press(app, "ctrl+r")
        await loses(app, "Topology")
        await press(app, "ctrl+r", "shift+f6", "?")
        await sees(app, "Ctrl+R                   Fill the screen")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('theme = "drak"', 'did you mean "dark"'),
        ("mouse = 3", "Expected `bool`"),
        ("theme = ", "app.toml"),
        ('[keys]\nrnu = "f5"', 'action "rnu"'),
        ('[keys]\nrun = "ctlr+r"', 'did you mean "ctrl+r"'),
    ],
)
def test_faults_in_the_preferences_are_explained(workspace, text, complaint):
    Preferences.path().parent.mkdir(parents=True, exist_ok=True)
    Preferences.path().write_text(text)

    with pytest.raises(FlowdeckError) as raised:
        FlowdeckApp(workspace, None, Preferences.load())
    assert complaint in str(raised.value)


async def test_a_small_terminal_folds_the_panes_into_tabs(workspace):
    workspace.save_flow(FLOW)
    async with opened(workspace, size=(80, 24)) as app:
        await sees(app, "Flows  [test.yaml]  Topology", "○ say")
        await press(app, "escape")
        await sees(app, "[Topology]")
        await press(app, "]")
        await sees(app, "[Flows]")
        await press(app, "enter", "#")
        await sees(app, "[test.yaml *]", "#tasks")


async def test_escape_leads_out_to_the_flow_list_and_a_notice_gives_way_to_the_next_action(workspace):
    workspace.save_flow(FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+t")
        await sees(app, "no earlier place")
        await press(app, "escape", "escape", "escape")

        assert app.flows.pane is app.flows.flows_pane
        assert "no earlier place" not in str(app.flows.footer.render())


async def test_ascii_leaves_no_other_character_on_screen(workspace):
    workspace.save_flow(FLOW)
    async with opened(workspace, ascii=True) as app:
        await sees(app, "o say")
        assert screen_text(app).isascii()


async def test_panes_are_resized_and_a_wide_terminal_shows_log_and_gantt_at_once(workspace):
    workspace.save_flow(FLOW)
    async with opened(workspace, size=(200, 50)) as app:
        await sees(app, "[Problems]  Log ", "[Gantt]  Outputs")
        width = app.flows.flows_pane.outer_size.width
        await press(app, "shift+f6", ">")
        await until(app, lambda: app.flows.flows_pane.outer_size.width == width + 4)
    async with opened(workspace) as app:
        height = app.flows.below.outer_size.height
        await press(app, "f6", "f6", ">")
        await until(app, lambda: app.flows.below.outer_size.height == height + 2)


@pytest.mark.parametrize("keys", [(), ("escape", "<"), ("shift+f6", ">"), ("f6", "f6", ">")])
async def test_any_pane_zooms_to_fill_the_screen_even_once_resized(workspace, keys):
    workspace.save_flow(FLOW)
    async with opened(workspace) as app:
        await press(app, *keys, "f2")
        await until(app, lambda: app.flows.pane.region == (0, 1, 120, 34))
