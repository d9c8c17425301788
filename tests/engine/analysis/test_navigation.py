"""Going to a definition, and renaming."""

import pytest

from engine.analysis.assist.navigation import definition, named_at, rename
from engine.analysis.fixing import apply_edits
from engine.errors import FlowdeckError
from tests.support.analysis import faults, flow, load, marked

TEXT = flow("""
    inputs:
      - id: day  # the day
        type: STRING
      - {id: why, type: STRING, defaults: x, dependsOn: {inputs: [day], condition: "{{ inputs.day != '' }}"}}
    variables:
      file: "{{ outputs.fetch.value }}"
    tasks:
      - id: graph
        type: $Dag
        tasks:
          - task: {id: fetch, type: $Return, format: "day {{ inputs['day'] }}"}
          - dependsOn: [fetch]
            task:
              id: fetch2
              type: $Return
              format: 'fetch {{ outputs.fetch.value }} {{ tasks.fetch.state }} {{ render(vars.file) }}'
    triggers:
      - {id: daily, type: $Schedule, cron: "@daily", inputs: {day: today}}
""")


def renamed(near, new_name, text=TEXT):
    document = load(text)
    return apply_edits(text, rename(document, named_at(document, text.index(near) + len(near)), new_name))


async def test_a_renamed_task_keeps_all_its_uses_even_with_a_hyphen(workspace):
    text = renamed("{{ tasks.fet", "get-it")

    assert faults(text) == []
    assert text.count("get-it") == 5
    assert "id: fetch2" in text
    assert (await workspace.run(text, inputs={"day": "1"})).outputs_of("fetch2") == {
        "value": "fetch day 1 SUCCESS day 1"
    }


def test_an_input_is_renamed_in_triggers_and_dependencies_but_not_in_prose():
    text = renamed("- id: da", "date")

    assert text.count("date") == 5
    assert text.replace("date", "day") == TEXT


def test_a_variable_is_renamed():
    assert renamed("vars.fi", "path") == TEXT.replace("file", "path")


@pytest.mark.parametrize(("name", "words"), [("fetch2", "already"), ("a b", "not a valid name")])
def test_a_taken_or_invalid_name_is_refused(name, words):
    with pytest.raises(FlowdeckError, match=words):
        renamed("id: fet", name)


def test_a_use_that_cannot_be_read_stops_the_rename():
    with pytest.raises(FlowdeckError, match="line 8"):
        renamed("id: fet", "get", TEXT.replace('fetch.value }}"', 'fetch.value"'))


@pytest.mark.parametrize(
    ("near", "place"), [("inputs['d", "day  #"), ("outputs.fetch.val", "fetch, type"), ("[fe", "fetch, type")]
)
def test_a_use_leads_to_its_declaration(near, place):
    assert definition(load(TEXT), TEXT.index(near) + len(near)).start == TEXT.index(place)


def test_a_subflow_and_a_namespace_file_lead_to_their_files(workspace):
    child, script = workspace.save_flow("id: child\ntasks: []"), workspace.write("sql/load.sql", "SELECT 1")
    for task, path in (
        ("$Subflow, namespace: demo, flowId: chi¦ld", child),
        ("$Log, message: \"{{ read('sql/lo¦ad.sql') }}\"", script),
    ):
        text, offset = marked(f"tasks: [{{id: a, type: {task}}}]")

        assert definition(load(text), offset, workspace).path == path
