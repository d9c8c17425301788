"""Help while typing, by keys alone."""

import pytest

from tests.support.pilot import command, loses, opened, press, screen_text, sees, until, write

FLOW = """\
id: help
namespace: demo
inputs:
  - {id: city, type: STRING, defaults: Oslo}
tasks:
  - id: pick
    type: io.kestra.plugin.core.debug.Return
    format: "{{ inputs.city }}"  # stays
  - id: say
    type: io.kestra.plugin.core.log.Log
    message: "{{ outputs.pick.value }}"
"""


async def go_to(app, line):
    await press(app, "ctrl+l", *str(line), "enter")


async def test_a_task_is_written_by_completion(workspace):
    workspace.write("help.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+end", "tab")
        await write(app, "- id: fetch\ntype: core log")
        await sees(app, "> core.log.Log")
        await press(app, "enter")
        await write(app, '"{{ outputs.pi')
        await sees(app, "> pick")
        await press(app, "tab", ".")
        await sees(app, "> value")
        await write(app, '\t }}"\nlev')
        await sees(app, "> level")
        await press(app, "tab")
        await sees(app, "WARN")
        await write(app, "WA\t")

        written = 'type: io.kestra.plugin.core.log.Log\n    message: "{{ outputs.pick.value }}"\n    level: WARN'
        assert app.flows.editor.text == f"{FLOW}  - id: fetch\n    {written}"


async def test_enter_after_a_value_of_ones_own_starts_a_line(workspace):
    workspace.write("help.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+end", "tab", "tab")
        await write(app, "timeout: PT3S")
        await sees(app, "PT30S")
        await press(app, "enter")

        assert app.flows.editor.text.endswith("timeout: PT3S\n    ")


async def test_a_misspelt_property_is_shown_where_it_is_and_fixed(workspace):
    workspace.write("help.yaml", FLOW + "    levle: INFO\n")
    async with opened(workspace) as app:
        await sees(app, "E 12", "Problems 1", "E1")
        await press(app, "f3")
        await sees(app, "12:5  E", "^Space Fix")
        await press(app, "ctrl+@")
        await sees(app, " fix ")
        await press(app, "enter")
        await sees(app, "level: INFO", "No problems.")


async def test_a_flow_pasted_with_curly_quotes_is_mended_at_once(workspace):
    workspace.write("help.yaml", FLOW.replace('"{{', "“{{").replace('}}"', "}}”"))
    async with opened(workspace) as app:
        await command(app, "safe fix")
        await until(app, lambda: app.flows.editor.text == FLOW)


async def test_the_topology_keeps_its_shape_while_the_text_is_broken(workspace):
    workspace.write("help.yaml", FLOW)
    async with opened(workspace) as app:
        await go_to(app, 9)
        await sees(app, ">○ say", "○ pick ←")
        await write(app, '"[')
        await sees(app, "Topology (stale)", "○ say")
        await press(app, "backspace", "backspace")
        await loses(app, "stale")


async def test_definition_and_rename_follow_a_name_through_its_uses(workspace):
    workspace.write("help.yaml", FLOW)
    async with opened(workspace) as app:
        await go_to(app, 11)
        await press(app, "end", *["left"] * 12, "ctrl+g")
        await until(app, lambda: app.flows.editor.cursor_location[0] == 5)
        await press(app, "f9", "f12")
        await sees(app, "Rename the task")
        await write(app, "say\n")
        await sees(app, "already called")
        await write(app, "_it\n")
        await sees(app, "say_it ●")

        assert app.flows.editor.text == FLOW.replace("pick", "say_it")


async def test_the_docs_show_what_an_expression_gave_in_the_last_run(workspace):
    workspace.write("help.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await sees(app, "SUCCESS")
        await go_to(app, 11)
        await press(app, "end", *["left"] * 6)
        await sees(app, "Oslo in the last run")
        await press(app, "f1")
        await sees(app, "Help", "Oslo in the last run", "Getting around")


async def test_enter_in_the_topology_opens_a_subflow(workspace):
    workspace.write("help.yaml", FLOW)
    parent = workspace.save_flow(
        "tasks: [{id: call, type: io.kestra.plugin.core.flow.Subflow, namespace: demo, flowId: help}]"
    )
    async with opened(workspace, parent) as app:
        await press(app, "escape", "enter")
        await sees(app, "id: help")


async def test_hostile_names_stay_text_in_every_pane(workspace):
    workspace.write("[b]x[\x1b].yaml", FLOW.replace("id: say", 'id: "[/]\\e[31m日本"') + '    "[/]\\e[0m": 1\n')
    async with opened(workspace) as app:
        await press(app, "f3", "f3", "ctrl+o")
        await sees(app, "Open", "[/]日本")
        assert "\x1b" not in screen_text(app)


@pytest.mark.parametrize(("function", "noun"), [("kv", "key"), ("secret", "secret")])
async def test_a_key_or_secret_that_is_not_set_is_set_from_its_line(workspace, function, noun):
    workspace.write("help.yaml", FLOW.replace("inputs.city", f"{function}('CITY')"))
    async with opened(workspace) as app:
        await sees(app, "Ctrl+Space on this line sets it")
        await press(app, "f3")
        await sees(app, "^Space Fix")
        await press(app, "ctrl+@")
        await sees(app, f"> Set the {noun} CITY")
        await press(app, "enter", *"Bergen", "ctrl+s")
        await sees(app, "No problems.")

    store = workspace.store
    assert (store.kv.get("demo", "CITY").value if function == "kv" else store.secrets.reveal("CITY")) == "Bergen"


async def test_enter_and_tab_go_on_to_the_values_that_a_completion_left_empty(workspace):
    workspace.write("help.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+end", "tab")
        await write(app, "- id: db\ntype: pg query\t")
        await write(app, "jdbc:postgresql:x\tSELECT 1\n")
        await press(app, "backspace")
        await write(app, "- id: more")

        written = "url: jdbc:postgresql:x\n    sql: |\n      SELECT 1\n  - id: more"
        assert app.flows.editor.text.endswith(written)

        await press(app, "ctrl+z", "ctrl+a")
        await write(app, "id: a\nnamespace: b\ntrigg\tdaily\nsched\t")
        assert "  - id: daily\n    type: io.kestra.plugin.core.trigger.Schedule\n" in app.flows.editor.text


async def test_enter_starts_a_line_though_the_popup_is_still_that_of_an_earlier_word(workspace, monkeypatch):
    workspace.write("help.yaml", FLOW)
    async with opened(workspace) as app:
        await press(app, "ctrl+end")
        await write(app, "descr")
        await sees(app, "> description")
        monkeypatch.setattr("app.tui.flows.completing._DELAY", 60)

        await write(app, "iption: mine\n")

        assert app.flows.editor.text.endswith("description: mine\n")
