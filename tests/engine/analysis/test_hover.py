"""The documentation under the cursor."""

import socket

import pytest

from engine.analysis.assist.hover import hover
from tests.support.analysis import CURSOR, flow, load, marked


def hover_on(text, workspace=None):
    text, offset = marked(text)
    return hover(load(text), offset, workspace)


def test_a_type_has_its_properties_outputs_and_an_example():
    found = hover_on("tasks: [{id: a, type: io.kestra.plugin.core.k¦v.Get}]")

    assert "Required: key" in found.body
    assert "Outputs: value" in found.body
    assert found.example == "- id: get\n  type: io.kestra.plugin.core.kv.Get\n  key: my_key"


def test_a_property_is_explained_even_while_another_line_is_broken():
    found = hover_on("tasks:\n  - id: a\n    type: $Log\n    message: {{ x\n    le¦vel: INFO\n")

    assert found.title.startswith("level: ")
    assert "Default: INFO" in found.body


def test_a_filter_and_an_input_are_explained():
    text = """
        inputs: [{id: day, type: DATE, description: When.}]
        tasks: [{id: a, type: $Log, message: "{{ inputs.day | split(',') }}"}]
    """

    assert hover_on(text.replace("split", "sp¦lit")).title == "split(delimiter, limit=0)"
    assert hover_on(text.replace("inputs.day", "inputs.d¦ay")).body == "DATE input: When."


def test_a_cron_line_has_its_next_times_under_its_zone_and_conditions(workspace):
    found = hover_on(
        """
        tasks: [{id: a, type: $Return}]
        triggers:
          - id: daily
            type: $Schedule
            cron: "30 9 ¦* * *"
            timezone: Asia/Tokyo
            conditions: [{type: io.kestra.plugin.core.condition.DayWeek, dayOfWeek: MONDAY}]
        """,
        workspace,
    )

    assert [f"{time:%a %H:%M %z}" for time in found.next_times] == ["Mon 09:30 +0900"] * 5
    assert "09:30" in found.body
    assert not workspace.has_store


async def test_an_expression_has_its_masked_value_in_the_last_execution(workspace):
    workspace.store.secrets.set("TOKEN", "s3cr3t-value")
    text = """
        tasks:
          - {id: a, type: $Return, format: "is {{ secret('TOKEN') }}"}
          - id: each
            type: $ForEach
            values: [x, y]
            tasks: [{id: b, type: $Return, format: "{{ outputs.a.value }} {{ taskrun.value | upper }}"}]
    """
    assert hover_on(text.replace("a.value", "a.val¦ue"), workspace).last_value is None
    await workspace.run(flow(text))

    assert hover_on(text.replace("a.value", "a.val¦ue"), workspace).last_value == "is ******"
    assert hover_on(text.replace("upper", "up¦per"), workspace).last_value == "Y"
    assert hover_on(text.replace("secret(", "sec¦ret("), workspace).last_value is None


async def test_looking_makes_no_request_even_through_render(workspace):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        call = f"http('http://127.0.0.1:{server.getsockname()[1]}/')"
        text = f'variables: {{get: "{{{{ {call} }}}}"}}\ntasks: [{{id: a, type: $Return, format: "TEXT"}}]'
        await workspace.run(flow(text))

        for expression in (CURSOR + call, "¦render(vars.get)"):
            assert hover_on(text.replace("TEXT", f"{{{{ {expression} }}}}"), workspace).last_value is None
        with pytest.raises(BlockingIOError):
            server.accept()
