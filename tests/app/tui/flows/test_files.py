"""Working with files in the Flows screen, by keys alone."""

import pytest
from textual.events import Key, Paste

from app.tui.flows.open_files import OpenFiles
from engine.workspace.state import make_private
from tests.support.pilot import command, loses, opened, press, screen_text, sees, until, write
from tests.support.workspace import eventually

FLOW = """
id: greet
namespace: demo
tasks:
  - id: say
    type: io.kestra.plugin.core.log.Log
    message: hello hello
"""


async def test_an_empty_folder_offers_the_examples(workspace):
    async with opened(workspace) as app:
        await sees(app, "No flows yet", "> Try an example")
        assert list(workspace.root.iterdir()) == []
        await press(app, "enter")
        await sees(app, "flows/hello.yaml", "sales_etl", "○ countdown")
        assert app.flows.editor.has_focus


async def test_a_flow_is_made_duplicated_renamed_deleted_and_brought_back(workspace):
    folder = workspace.root / "flows"
    async with opened(workspace) as app:
        await press(app, "ctrl+n", "enter", *"no way", "enter")
        await sees(app, "write it as namespace.id")
        await press(app, *["backspace"] * 6, *"first", "enter")
        await sees(app, "flows/first.yaml", "namespace: company.team")

        await press(app, "shift+f6", "D", "enter")
        await sees(app, "id: first_copy")
        await press(app, "shift+f6", "M", *"ops.second", "enter")
        await sees(app, "flows/second.yaml")
        assert sorted(path.name for path in folder.iterdir()) == ["first.yaml", "second.yaml"]
        assert (folder / "second.yaml").read_text().startswith("id: second\nnamespace: ops\n")

        await press(app, "d")
        await sees(app, "flows/first.yaml")
        assert not (folder / "second.yaml").exists()
        await press(app, "u")
        await sees(app, "flows/second.yaml")
        assert (folder / "second.yaml").exists()


async def test_a_burst_of_keys_takes_effect_in_order(workspace):
    path = workspace.write("greet.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "end", "x", "left", "y", "right", "z", "backspace", "1", "ctrl+s", "2")
        await until(app, lambda: path.read_text().startswith("id: greetyx1\n"))


async def test_a_clean_buffer_follows_the_disk_and_a_dirty_one_asks(workspace):
    path = workspace.write("greet.yaml", FLOW)
    async with opened(workspace) as app:
        path.write_text(path.read_text().replace("hello hello", "from vim"))
        await sees(app, "from vim")
        assert "greet.yaml *" not in screen_text(app)

        await write(app, "# mine\n")
        path.write_text(path.read_text().replace("from vim", "again"))
        await sees(app, "Changed on disk", "# mine")
        await press(app, "ctrl+s")
        await sees(app, "-    message: again", "+# mine")
        await press(app, "t")
        await loses(app, "# mine")
        await press(app, "ctrl+z", "ctrl+s")
        await until(app, lambda: path.read_text().startswith("# mine"))


async def test_unsaved_text_and_the_cursor_are_there_after_quitting(workspace):
    workspace.write("another.yaml", FLOW.replace("greet", "another"))
    path = workspace.write("greet.yaml", FLOW)
    async with opened(workspace, path) as app:
        await write(app, "# not saved\n")
    async with opened(workspace) as app:
        await sees(app, "greet.yaml *", "# not saved", "2:1")
    assert "not saved" not in path.read_text()


async def test_a_save_can_be_gone_back_on_through_its_revisions(workspace):
    workspace.write("greet.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, *"# new", "enter", "ctrl+s")
        await sees(app, "Saved")
        await press(app, "escape", "H")
        await sees(app, "> Revision 1", "-# new")
        await press(app, "enter")
        await until(app, lambda: app.flows.editor.text == FLOW.lstrip())


async def test_find_and_replace(workspace):
    workspace.write("greet.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+f")
        await sees(app, "Replace")
        await write(app, "hello")
        await sees(app, "1 of 2")
        await press(app, "tab", *"[b]", "ctrl+a")
        await sees(app, "message: [b] [b]")
        await press(app, "ctrl+z")
        await sees(app, "message: hello hello")


async def test_open_anything_finds_files_and_tasks_and_goes_back(workspace):
    workspace.write("greet.yaml", FLOW)
    workspace.write("sql/merge.sql", "SELECT 42")
    async with opened(workspace) as app:
        await sees(app, "sql/merge.sql")
        await press(app, "ctrl+o", *"say", "enter")
        await sees(app, "4:5")
        await press(app, "ctrl+o", *"merge", "enter")
        await sees(app, "SELECT 42")
        await press(app, "ctrl+t")
        await sees(app, "id: greet", "4:5")


async def test_a_new_file_cannot_leave_the_workspace_or_replace_another(workspace):
    workspace.write("greet.yaml", FLOW)
    async with opened(workspace) as app:
        await command(app, "namespace file")
        await sees(app, "New file")
        await press(app, *"../x", "enter")
        await sees(app, "leads outside")
        await press(app, "ctrl+u", *"gr", "tab", "enter")
        await sees(app, "greet.yaml already exists")


async def test_a_file_that_is_not_there_begins_as_a_blank_flow(workspace):
    path = workspace.root / "my new.yaml"
    async with opened(workspace, path) as app:
        await sees(app, "my new.yaml *", "id: my_new", "No problems.")
        assert not path.exists()


@pytest.mark.parametrize(
    ("name", "complaint"), [(".flowdeck/store.db", "database;"), ("flowdeck.toml", "flowdeck.toml")]
)
async def test_a_broken_store_or_settings_file_is_explained_and_editing_goes_on(workspace, name, complaint):
    path = workspace.write("greet.yaml", FLOW)
    make_private(workspace.state)
    workspace.write(name, "this is neither SQLite nor TOML " * 100)
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await sees(app, complaint)
        await press(app, "#", "ctrl+s")
        await until(app, lambda: path.read_text().startswith("#"))
        await press(app, "ctrl+o")


async def test_closing_asks_before_it_drops_unsaved_text(workspace):
    workspace.write("greet.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, *"# mine", "enter", "escape", "X")
        await sees(app, "Drop the unsaved changes")
        await press(app, "n", "X", "y")
        await loses(app, "# mine")
        await sees(app, "id: greet")
    assert not list(workspace.state.glob("drafts/*"))


async def test_another_folder_is_opened_from_the_welcome(workspace):
    other = workspace.root.parent / "elsewhere"
    other.mkdir()
    async with opened(workspace) as app:
        await press(app, "j", "j", "enter", *"../else", "tab")
        await sees(app, "elsewhere/")
        app.keyboard.accept(Key("enter", None))
        await eventually(lambda: app.return_value)
    assert app.return_value == other


CALLER = """\
id: caller
namespace: demo
tasks:
  - id: call
    type: io.kestra.plugin.core.flow.Subflow
    namespace: "{{ flow.namespace }}"
    flowId: 'greet'  # greet stays here
  - {id: greet, type: io.kestra.plugin.core.flow.Subflow, namespace: other, flowId: greet}
"""


async def test_renaming_a_flow_offers_to_change_its_callers_and_tests(workspace):
    path, caller = workspace.write("greet.yaml", FLOW), workspace.write("caller.yaml", CALLER)
    test = workspace.write("greet.test.yaml", "id: t\nnamespace: demo\nflowId: greet\ntestCases: []\n")
    async with opened(workspace, path) as app:
        await press(app, "escape", "escape", "M", *"ops.hail", "enter")
        await sees(app, "demo.greet is named in caller.yaml, greet.test.yaml")
        await press(app, "y")
        await sees(app, "Changed caller.yaml", "id: hail")

    assert caller.read_text() == CALLER.replace("{{ flow.namespace }}", "ops").replace("'greet'", "'hail'")
    assert test.read_text() == "id: t\nnamespace: ops\nflowId: hail\ntestCases: []\n"


async def test_the_list_counts_the_problems_of_flows_that_are_not_open(workspace):
    path = workspace.write("greet.yaml", FLOW)
    other = workspace.write("other.yaml", FLOW.replace("greet", "other") + "    levle: INFO\n")
    async with opened(workspace, path) as app:
        await sees(app, "E1")
        other.write_text(other.read_text().replace("levle", "level"))
        await loses(app, "E1")


async def test_a_flow_that_is_pasted_outside_text_opens_unsaved_under_a_free_name(workspace):
    path = workspace.write("greet.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "escape")
        app.keyboard.accept(Paste("just words"))
        await sees(app, "not a flow")
        app.keyboard.accept(Paste(FLOW.replace("hello hello", "pasted").replace("\n", "\r")))
        await sees(app, "greet_2.yaml *", "message: pasted")

    assert list(workspace.root.glob("*.yaml")) == [path]


@pytest.mark.parametrize("is_quit", [False, True])
def test_an_app_behind_a_dead_connection_leaves_its_draft_to_the_one_that_took_over(workspace, is_quit):
    path = workspace.write("greet.yaml", FLOW)
    first = OpenFiles(workspace)
    first.open(path).restore("# begun", path.read_text())
    first.write_drafts()
    second = OpenFiles(workspace)
    second.get(path).restore("# begun and finished", path.read_text())
    second.get(path).save()
    second.write_drafts()

    first.write_drafts(reclaim=is_quit)

    assert [document.text for document in OpenFiles(workspace).all] == ["# begun"] * is_quit


async def test_saving_a_flow_with_a_trigger_says_what_would_fire_it(workspace):
    trigger = 'triggers: [{id: daily, type: io.kestra.plugin.core.trigger.Schedule, cron: "0 9 * * *"}]\n'
    workspace.write("greet.yaml", FLOW + trigger)
    async with opened(workspace) as app:
        await press(app, "ctrl+s")
        await sees(app, "S on screen 4")
