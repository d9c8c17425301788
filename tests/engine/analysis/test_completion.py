"""Completion, mostly in documents that do not parse."""

import random
from pathlib import Path

import pytest

from engine.analysis import diagnose
from engine.analysis.assist.completion import complete
from engine.analysis.assist.hover import hover
from engine.analysis.assist.in_expressions import complete_in_console
from engine.analysis.assist.navigation import definition, named_at
from engine.analysis.graph import as_mermaid
from engine.analysis.topology import topology
from engine.model.problems import Source
from tests.support.analysis import CURSOR, flow, load, marked

BEFORE = """\
inputs:
  - {id: day, type: DATE}
  - {id: my-region, type: STRING}
variables:
  db: {host: x}
tasks:
  - {id: first, type: $Return}
  - id: each
    type: $ForEach
    values: [1]
    tasks: [{id: inner, type: $Return}]
  - id: here
"""
AFTER = "\n  - {id: last, type: $Return}\n"
LOG = "    type: $Log\n    "


def offers(typed, workspace=None):
    text, offset = marked(BEFORE + typed + AFTER)
    return complete(Source(text), offset, workspace)


def accepted(typed, workspace=None):
    """What the typed lines become with the first offer, with the cursor marked."""
    text, offset = marked(BEFORE + typed + AFTER)
    best = complete(Source(text), offset, workspace)[0]
    text = text[: best.start] + best.text[: best.cursor] + CURSOR + best.text[best.cursor :] + text[best.end :]
    return text.removeprefix(flow(BEFORE)).removesuffix(flow(BEFORE + AFTER).removeprefix(flow(BEFORE)))


@pytest.mark.parametrize(
    ("typed", "becomes"),
    [
        ("lev¦", "level: ¦"),
        ("lev¦: INFO", "level¦: INFO"),
        ("level: w¦", "level: WARN¦"),
        ("allowFailure: t¦", "allowFailure: true¦"),
        ("retr¦", "retry:\n      type: ¦"),
        ("retry:\n      type: con¦", "retry:\n      type: constant\n      interval: ¦"),
        ("retry: {type: constant, maxAt¦}", "retry: {type: constant, maxAttempts: ¦}"),
        ('message: "{{ inp¦', 'message: "{{ inputs¦'),
        ('message: "{{ inputs.d¦ }}"', 'message: "{{ inputs.day¦ }}"'),
        ("message: {{ inputs.my¦ }}", "message: {{ inputs['my-region']¦ }}"),
        ("message: '{{ inputs.my¦ }}'", "message: '{{ inputs[\"my-region\"]¦ }}'"),
        ("message: \"{{ inputs['m¦'] }}\"", "message: \"{{ inputs['my-region']¦ }}\""),
        ("message: a {{ vars.db.¦", "message: a {{ vars.db.host¦"),
        (
            "message: |\n      a: b\n      {{ 1 +\n      outputs.first.¦",
            "message: |\n      a: b\n      {{ 1 +\n      outputs.first.value¦",
        ),
        ("message:\n      - \"{{ outputs.inner['1'].¦", "message:\n      - \"{{ outputs.inner['1'].value¦"),
        ('message: "{{ now() | datea¦ }}"', 'message: "{{ now() | dateAdd(¦) }}"'),
        ("message: \"{{ now() | dateAdd(1, 'D¦", "message: \"{{ now() | dateAdd(1, 'DAYS¦"),
        ("message: \"{{ now() | date('y', timez¦", "message: \"{{ now() | date('y', timeZone=¦"),
        ('message: "{{ fromJ¦', 'message: "{{ fromJson(¦)'),
        ('message: "{{ a is def¦', 'message: "{{ a is defined¦'),
        ('message: "{% for row in [] %}{{ ro¦', 'message: "{% for row in [] %}{{ row¦'),
        ('message: "{% endf¦', 'message: "{% endfor¦'),
    ],
)
def test_the_first_offer_is_the_likely_one(typed, becomes):
    assert accepted(LOG + typed).partition("\n    ")[2] == becomes


def test_a_type_is_found_by_loose_words_and_brings_its_required_properties():
    assert (
        accepted("    type: pg query¦")
        == "    type: io.kestra.plugin.jdbc.postgresql.Query\n    url: ¦\n    sql: |\n      "
    )
    assert accepted("    type: io.kestra.plugin.core.flow.Sle¦\n    duration: PT1S").endswith(
        "flow.Sleep¦\n    duration: PT1S"
    )
    assert offers("    type: httpreq¦")[0].label == "core.http.Request"
    assert offers("    type: log¦")[0].label == "core.log.Log"
    assert offers("    type: python¦")[0].label == "scripts.python.Script"
    assert offers("    type: bash¦")[0].label == "scripts.shell.Script"


def test_only_types_that_can_stand_there_are_offered():
    labels = [offer.label for offer in offers("    type: $Shell\n    taskRunner:\n      type: ¦")]

    assert "core.runner.Process" in labels
    assert "core.log.Log" not in labels
    assert "core.trigger.Schedule" not in [offer.label for offer in offers("    type: ¦")]


def test_properties_that_are_there_already_are_not_offered():
    labels = [offer.label for offer in offers(LOG + "level: INFO\n    ¦")]

    assert labels[0] == "message"
    assert not {"id", "type", "level"} & set(labels)


@pytest.mark.parametrize(
    "script",
    [
        "Kestra.outputs({'price': f'{a}', 'day': now()})",
        """echo '::{"outputs":{"price":{{ inputs.day }},"day":"12:30"}}::'""",
    ],
)
def test_the_outputs_that_a_script_prints_are_offered(script):
    typed = f"    type: $Shell\n    commands:\n      - >\n        {script}\n  - id: next\n{LOG}"

    assert [offer.label for offer in offers(typed + "message: {{ outputs.here.vars.¦")] == ["price", "day"]


def test_only_upstream_tasks_are_offered():
    assert [offer.label for offer in offers(LOG + 'message: "{{ outputs.¦')] == ["first", "each", "inner"]


def test_another_broken_line_does_not_get_in_the_way():
    assert [offer.label for offer in offers(LOG + 'runIf: {{ x }}\n    description: "open\n    level: ER¦')] == [
        "ERROR"
    ]


def test_nothing_is_offered_in_a_comment_or_in_a_script():
    assert offers(LOG + "# lev¦") == offers(LOG + "message: |\n      lev¦") == []


def test_the_workspace_gives_keys_secrets_subflows_and_their_inputs(workspace):
    workspace.cli("kv", "set", "demo", "cursor", "1")
    workspace.store.secrets.set("API_KEY", "a value")
    workspace.save_flow("id: child\ninputs: [{id: month, type: INT}]\ntasks: []")
    calls = "    type: $Subflow\n    namespace: demo\n    "

    assert accepted(LOG + "message: \"{{ kv('¦", workspace).endswith("kv('cursor'¦")
    assert accepted(LOG + 'message: "{{ secret(¦) }}"', workspace).endswith("secret('API_KEY'¦) }}\"")
    assert accepted(calls + "flowId: ¦", workspace).endswith("flowId: child¦")
    assert accepted(calls + "flowId: child\n    inputs:\n      ¦", workspace).endswith("month: ¦")


def test_an_empty_file_and_plugin_defaults_have_properties_too():
    text, offset = marked("pluginDefaults:\n  - type: io.kestra.plugin.core.log\n    values:\n      lev¦")

    assert [offer.label for offer in complete(Source(""), 0)][:3] == ["id", "namespace", "tasks"]
    assert complete(Source(text), offset)[0].label == "level"


def test_a_console_offers_the_keys_of_real_values():
    document, values = load(flow(BEFORE + LOG + "message: hi")), {"outputs": {"here": {"rows": []}}}

    assert [offer.label for offer in complete_in_console(document, "outputs.here.", 13, values=values)] == ["rows"]


def test_no_help_fails_on_any_damage_at_any_place():
    chance = random.Random(5)
    texts = [path.read_text() for path in sorted((Path(__file__).parents[3] / "flows").glob("*.yaml"))]
    for _ in range(200):
        text = chance.choice(texts)
        offset = chance.randrange(len(text))
        typed = chance.choice(["", "{{ ", '"', ": ", "\n", "\t", "- ", "[", "”", ".", "|"])
        text = text[:offset] + typed + text[offset + chance.choice([0, 1, 9, len(text)]) :]
        offset, document = offset + len(typed), load(text)

        assert all(0 <= each.start <= offset <= each.end <= len(text) for each in complete(document.source, offset))
        assert all(0 <= each.start <= len(text) for each in diagnose(document, portable="2.0"))
        hover(document, offset), definition(document, offset), named_at(document, offset)
        as_mermaid(topology(document) or [], data=True)
