"""YAML faults in plain words, and the repair of pasted flows."""

import re

import pytest

from engine.analysis import diagnose
from engine.analysis.fixing import fix_all
from engine.model.yaml import load_yaml
from tests.support.analysis import faults, fixed, flow, load, spans
from tests.support.workspace import SHARED, needs_shared

SOUND = flow("""
    inputs:
      - id: day
        type: SELECT
        values: ["a", "b"]
    variables:
      file: "{{ inputs.day ~ '.csv' }}"
    tasks:
      # Greets.
      - id: greet
        type: $Log
        message: "{{ render(vars.file) }}"
        level: INFO
      - id: work
        type: $Shell
        taskRunner:
          type: io.kestra.plugin.core.runner.Process
        commands:
          - echo {{ now() | date('yyyy') }}
        timeout: PT1M
    triggers:
      - id: often
        type: $Schedule
        cron: "*/5 * * * *"
        inputs:
          day: a
""")


def mend(text):
    return fix_all(text, lambda text: diagnose(load(text)))[0]


@pytest.mark.parametrize(
    ("sound", "typed", "words"),
    [
        ('message: "{{ render(vars.file) }}"', "message: {{ render(vars.file) }}", "needs quotes"),
        ('cron: "*/5 * * * *"', "cron: */5 * * * *", "meaning of its own"),
        ("level: INFO", "level:INFO", "space must follow the colon"),
        ("level: INFO", "level:\xa0INFO", "no-break"),
        ("id: test\n", "```yaml\nid: test\n", "Markdown"),
        ("level: INFO", "level INFO", "no colon"),
        ("- id: work", "- id work", "no colon"),
        ("taskRunner:", "taskRunner", "no colon"),
        ("- id: work", "-id: work", "space must follow the dash"),
        ("- id: work", "id: work", 'starts with "- "'),
        ("    level: INFO", "     level: INFO", "not lined up"),
        ("    level: INFO", "   level: INFO", "not lined up"),
        ("    timeout: PT1M", "\t\ttimeout: PT1M", "tab"),
        ("    timeout: PT1M", "\ttimeout: PT1M", "tab"),
        ("    timeout: PT1M", "\xa0\xa0\xa0\xa0timeout: PT1M", "no-break"),
        ("'.csv' }}\"", "'.csv' }}", "quote is never closed"),
        ('["a", "b"]', '["a", "b"', "bracket is never closed"),
        ('["a", "b"]', "[“a”, “b”]", "curly"),
        ('"*/5 * * * *"', "“*/5 * * * *”", "curly"),
        ("date('yyyy')", "date(‘yyyy’)", "curly"),
    ],
)
def test_a_slip_is_named_on_its_line_and_its_fix_restores_the_flow(sound, typed, words):
    text = SOUND.replace(sound, typed)

    (problem,) = faults(text)

    assert words in problem.message
    assert text.count("\n", 0, problem.start) == SOUND.count("\n", 0, SOUND.index(sound))
    assert fixed(text, problem) == SOUND


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Total: 3", "Total: 3"),
        ('"{{ "a" }}"', '{{ "a" }}'),
        ("'it's'", "it's"),
        ('"C:\\data\\d+"', "C:\\data\\d+"),
        ("{{ flow.id }} is done # note", "{{ flow.id }} is done"),
    ],
)
def test_a_value_that_yaml_misreads_is_quoted_by_its_fix(typed, meant):
    text = SOUND.replace('"{{ render(vars.file) }}"', typed)

    (problem,) = faults(text)

    assert problem.severity == "error"
    assert load_yaml(fixed(text, problem))["tasks"][0]["message"] == meant


def test_curly_quotes_in_prose_and_in_strings_are_left_alone():
    text = flow("""
        description: “Quoted”
        tasks:
          - id: a
            type: $Log
            message: It’s “fine”, {{ 'isn’t it' }}
          - id: b
            type: $Shell
            commands:
              - date  # l’heure d’été
    """)

    assert diagnose(load(text)) == []


def test_where_every_quote_was_curled_those_in_commands_are_straightened_too():
    sound = SOUND.replace("- echo {{", '- echo "a  b"\n      - echo {{')

    assert mend(re.sub(r"'(.*?)'", r"‘\1’", re.sub(r'"(.*?)"', r"“\1”", sound))) == sound


def test_a_lone_quoted_phrase_is_reported_but_not_changed_unasked():
    text = flow("tasks:\n  - id: a\n    type: $Log\n    message: “Hello”\n")

    assert [problem.code for problem in faults(text)] == ["curly-quotes"]
    assert mend(text) == text


def test_fixing_never_breaks_a_flow_that_ran():
    text = flow("tasks:\n  - {id: a, type: &old io.kestra.core.tasks.debugs.Return}\n  - {id: b, type: *old}\n")

    assert faults(mend(text)) == []


def test_lost_indentation_is_restored_from_the_types():
    text = "".join(line.lstrip(" ") for line in SOUND.splitlines(keepends=True))

    assert [problem.code for problem in faults(text)] == ["lost-indentation"]
    assert load_yaml(fixed(text, faults(text)[0])) == load_yaml(SOUND)


def test_indentation_that_could_nest_in_two_ways_is_not_restored_unasked():
    text = flow("tasks:\n- id: a\ntype: $Parallel\ntasks:\n- id: b\ntype: $Return\n- id: c\ntype: $Return\n")

    assert faults(text)[0].fix
    assert mend(text) == text


def test_one_task_pasted_flat_is_indented():
    text = SOUND.replace(
        '    type: io.kestra.plugin.core.log.Log\n    message: "', 'type: io.kestra.plugin.core.log.Log\nmessage: "'
    )
    text = text.replace("    level", "level")

    (problem,) = faults(text)

    assert (problem.code, fixed(text, problem)) == ("lost-indentation", SOUND)


def test_a_tab_inside_a_script_survives_the_repair_of_another():
    sound = flow("tasks:\n  - id: a\n    type: $Return\n    format: |\n      all:\n      \tmake\n    disabled: false\n")

    assert mend(sound.replace("    disabled", "\tdisabled")) == sound


@needs_shared
def test_the_pasted_tutorials_become_the_clean_ones():
    tutorials = SHARED / "cases/tutorials"
    curly, flat = ((tutorials / f"pasted/{name}.yaml").read_text() for name in ("curly-quotes", "lost-indentation"))

    assert mend(curly) == next(tutorials.glob("gcp-etl/03*")).read_text()
    assert load_yaml(mend(flat)) == load_yaml(next(tutorials.glob("gcp-etl/02*")).read_text())


def test_the_problems_behind_yaml_faults_are_reported_with_them(workspace):
    slips = {'"{{ render(vars.file) }}"': "{{ render(vars.fiel) }}", "level: ": "level ", "    timeout": "\ttimeuot"}
    text = SOUND
    for sound, typed in slips.items():
        text = text.replace(sound, typed)

    problems = diagnose(load(text), workspace)

    assert spans(text, problems) == [
        ("unquoted-expression", "{{ render(vars.fiel) }}"),
        ("unknown-variable", "fiel"),
        ("yaml-syntax", "level"),
        ("tab", "\t"),
        ("unknown-property", "timeuot"),
    ]
    assert fixed(text, problems[-1]) == text.replace("timeuot", "timeout")


def test_a_half_typed_line_draws_one_problem(workspace):
    text = SOUND.replace("    level: INFO", "    lev")

    assert spans(text, diagnose(load(text), workspace)) == [("yaml-syntax", "lev")]
