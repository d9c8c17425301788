"""Mistakes that Kestra saves without a word, and that give a wrong result or fail only when the flow runs."""

import pytest

from tests.support.analysis import faults, fixed, flow, spans

AROUND = """
inputs:
  - {id: n, type: INT, defaults: 1}
  - {id: name, type: STRING, defaults: Ada}
  - {id: size, type: SELECT, values: [small, large], defaults: small}
pluginDefaults:
  - {type: $Log, values: {level: WARN}}
  - {type: io.kestra.plugin.jdbc, values: {url: "jdbc:postgresql://db/x", warehouse: big}}
tasks:
  - {id: get, type: io.kestra.plugin.core.http.Request, uri: "https://example.com/{{ inputs.name }}"}
  - {id: set, type: io.kestra.plugin.core.output.OutputValues, values: {total: 1}}
  - {id: query, type: io.kestra.plugin.jdbc.postgresql.Query, sql: SELECT 1, fetchType: FETCH}
  - id: each
    type: $ForEach
    values: [{a: 1}]
    tasks:
      - id: folder
        type: $WorkingDirectory
        tasks: [{id: inner, type: $Return, format: "{{ fromJson(taskrun.value).a }}"}]
  - id: say
    type: $Log
    runIf: "{{ inputs.n > 3 }}"
    message:
      - "{{ fromJson(outputs.get.body).id }} {{ outputs.get.body.length }}"
      - "{{ outputs.set.values.total }} {{ outputs.query.rows }} {{ outputs.query.uri ?? '' }}"
      - "{{ now() | dateAdd(inputs.n, 'DAYS') | date('yyyy-MM-dd HH:mm') }} {{ now() | date('YYYY-ww') }}"
      - "{{ kv(inputs.name) }} {{ render('{{ inputs.name }}') }} {{ '{{ inputs.name }}' }}"
triggers:
  - {id: leap, type: $Schedule, cron: "0 0 29 2 *", inputs: {name: "{{ trigger.date }}", n: 2}}
"""
SOUND = flow(AROUND)


def test_the_flow_that_they_are_planted_in_is_sound():
    assert faults(SOUND) == []


@pytest.mark.parametrize(
    ("sound", "typed", "code", "span"),
    [
        ('"{{ inputs.n > 3 }}"', "inputs.n > 3", "misplaced-braces", "inputs.n > 3"),
        ("{{ inputs.n > 3 }}", "{{ inputs.n }} > 3", "misplaced-braces", '"{{ inputs.n }} > 3"'),
        ("com/{{ inputs.name }}", "com/{inputs.name}", "misplaced-braces", "{inputs.name}"),
        ("fromJson(outputs.get.body).id", "outputs.get.body.id", "unparsed-json", "id"),
        ("fromJson(taskrun.value).a", "taskrun.value.a", "unparsed-json", "a"),
        ("values.total", "values.totl", "unknown-output", "totl"),
        ("yyyy-MM-dd HH", "YYYY-MM-DD HH", "date-pattern", "YYYY-MM-DD HH:mm"),
        ("yyyy-MM-dd HH:mm", "%Y-%m-%d %H:%M", "date-pattern", "%Y-%m-%d %H:%M"),
        ("defaults: small", "defaults: smal", "invalid-input", "smal"),
        ("inputs: {name:", "inputs: {nmae:", "unknown-input", "nmae"),
        ("trigger.date", "trigger.dat", "unknown-name", "dat"),
        ("{level:", "{levl:", "unused-default", "levl"),
        ("log.Log, values", "log.Logg, values", "unused-default", "io.kestra.plugin.core.log.Logg"),
    ],
)
def test_a_mistake_is_on_its_span_and_its_fix_restores_the_flow(sound, typed, code, span):
    text = SOUND.replace(sound, typed)

    assert spans(text, problems := faults(text)) == [(code, span)]
    assert fixed(text, problems[0]) == SOUND


@pytest.mark.parametrize(
    ("sound", "typed", "code", "span"),
    [
        ("kv(inputs.name)", "kv('{{ inputs.name }}')", "misplaced-braces", "'{{ inputs.name }}'"),
        ("fetchType: FETCH", "fetchType: STORE", "unknown-output", "rows"),
        ("'DAYS'", "'DAY'", "invalid-argument", "dateAdd(inputs.n, 'DAY')"),
        ("defaults: 1", "defaults: many", "invalid-input", "many"),
        ("n: 2", "n: two", "invalid-input", "two"),
        ("0 0 29 2 *", "0 0 31 2,4 *", "never-fires", '"0 0 31 2,4 *"'),
    ],
)
def test_a_mistake_with_no_one_fix_is_on_its_span(sound, typed, code, span):
    text = SOUND.replace(sound, typed)

    assert spans(text, faults(text)) == [(code, span)]


@pytest.mark.parametrize(("depends_on", "found"), [("", ["not-portable"]), (", dependsOn: {inputs: [n]}", [])])
def test_an_input_reads_only_the_inputs_that_it_depends_on(depends_on, found):
    text = SOUND.replace("defaults: Ada", 'defaults: "{{ inputs.n }}"' + depends_on)

    assert [problem.code for problem in faults(text)] == found
