"""Faults inside expressions: each on its exact span, and none where only a run can tell."""

import subprocess
import sys

import pytest

from engine.analysis.names import ROOT_NAMES
from engine.execution.variables import ROOTS
from tests.support.analysis import faults, fixed, flow, spans

AROUND = """
inputs:
  - {id: day, type: STRING}
  - {id: db.host, type: STRING}
  - {id: count, type: INT}
variables:
  plain: text
  file: "{{ inputs.day }}.csv"
  helm: "{{ .Values.name }}"
  nested: {region: eu}
tasks:
  - {id: first, type: $Return}
  - {id: fetch-data, type: $Return}
  - {id: bare, type: $Shell, commands: [date]}
  - {id: keeps, type: $Shell, commands: [date], outputFiles: ["out/*.csv"]}
  - {id: foreign, type: $Unknown}
  - {id: unused, type: $Return, disabled: true}
  - id: each
    type: $ForEach
    values: [a, b]
    tasks: [{id: inner, type: $Return}]
  - id: reader
    type: $Log
    message: MESSAGE
  - {id: last, type: $Return}
"""


def reading(template):
    return flow(AROUND).replace("MESSAGE", f'"{template}"')


@pytest.mark.parametrize(
    ("template", "code", "span", "mended"),
    [
        ("{{ inputs.dya }}", "unknown-input", "dya", "{{ inputs.day }}"),
        ("{{ inputs['db'].hots }}", "unknown-input", "hots", "{{ inputs['db'].host }}"),
        ("{{ inputs.dya ?? 'x' }}", "unknown-input", "dya", "{{ inputs.day ?? 'x' }}"),
        ("{{ vars.nested.regoin }}", "unknown-variable", "regoin", "{{ vars.nested.region }}"),
        ("{{ outputs.frist.value }}", "unknown-task", "frist", "{{ outputs.first.value }}"),
        ("{{ outputs.fetch_data.value }}", "unknown-task", "fetch_data", "{{ outputs['fetch-data'].value }}"),
        ("{{ outputs.fetch-data.value }}", "not-portable", "fetch-data", "{{ outputs['fetch-data'].value }}"),
        ("{{ outputs.first.valeu }}", "unknown-output", "valeu", "{{ outputs.first.value }}"),
        ("{{ outputs.bare.total }}", "unknown-output", "total", None),
        ("{{ outputs.last.value }}", "output-not-ready", "last", None),
        ("{{ outputs.unused.value }}", "output-not-ready", "unused", None),
        ("{{ outputs.inner.value }}", "loop-output", "value", None),
        ("{{ outputs.bare.outputFiles['a.csv'] }}", "no-output-files", "outputFiles", None),
        ("{{ outputs.keeps.outputFiles['out/a.json'] }}", "no-output-files", "out/a.json", None),
        ("{{ vars.file }}", "missing-render", "vars.file", "{{ render(vars.file) }}"),
        ("{{ trigger.date }}", "no-trigger", "trigger.date", None),
        ("{{ taskrun.value }}", "loop-value", "taskrun.value", None),
        ("{{ item.value }}", "loop-value", "item.value", None),
        ("{{ input.day }}", "unknown-name", "input", "{{ inputs.day }}"),
        ("{{ day }}", "unknown-name", "day", "{{ inputs.day }}"),
        ("{{ execution.startdate }}", "unknown-name", "startdate", "{{ execution.startDate }}"),
        ("{{ inputs.day | uper }}", "unknown-filter", "uper", "{{ inputs.day | upper }}"),
        ("{{ inputs.day | truncate(5) }}", "unknown-filter", "truncate", "{{ inputs.day | abbreviate(5) }}"),
        ("{{ secrets('A') }}", "unknown-function", "secrets", "{{ secret('A') }}"),
        ("{{ inputs.day is emty }}", "unknown-test", "emty", "{{ inputs.day is empty }}"),
        ("{{ now(timezone='UTC') }}", "invalid-argument", "timezone", "{{ now(timeZone='UTC') }}"),
        ("{{ inputs.day | split }}", "invalid-argument", "split", None),
        ("{{ 'a' | replace('a', 'b') }}", "invalid-argument", "replace('a', 'b')", "{{ 'a' | replace({'a': 'b'}) }}"),
        ("{{ inputs.count && true }}", "expression-syntax", "&", None),
        ("n=${#name}", "shell-length", "${#name}", "n={% raw %}${#name}{% endraw %}"),
        ("${#name} and #}", "shell-length", "${#name}", "{% raw %}${#name}{% endraw %} and #}"),
    ],
)
def test_a_mistake_is_a_warning_on_its_exact_span(template, code, span, mended):
    text = reading(template)

    (problem,) = faults(text)

    assert (problem.severity, *spans(text, [problem])) == ("warning", (code, span))
    assert (problem.fix and fixed(text, problem)) == (mended and reading(mended))
    assert not (mended and faults(reading(mended)))


@pytest.mark.parametrize(
    "template",
    [
        "{{ inputs.count-1 }} {{ inputs.day.length }} {{ inputs[vars.plain] }}",
        "{{ outputs.foreign.anything.at.all }} {{ outputs.bare.vars.total }}",
        "{{ outputs.inner['a'].value }} {{ outputs.inner.b.value }} {{ outputs.inner | jq('.[].value') }}",
        "{{ outputs.keeps.outputFiles['out/a.csv'] }}",
        "{{ outputs.last.value ?? '' }} {{ outputs.last.value | default('') }}",
        "{% if outputs.last is defined %}{{ outputs.last.value }}{% endif %}",
        "{{ trigger.date ?? execution.startDate }} {{ trigger.executionId }}",
        "{% for row in [1] %}{{ row }}{{ loop.index }}{% endfor %}{% set n = 1 %}{{ n }}",
        "{% macro hi(name) %}{{ name }}{% endmacro %}{{ hi('x') }}",
        "{{ render(vars.file) }} {{ vars.plain }} {{ envs.anything }} {{ labels.team }}",
        "{% raw %}${#name} {{ ansible_user }}{% endraw %}",
    ],
)
def test_a_sound_expression_draws_nothing(template):
    text = reading(template)

    assert faults(text) == []


def test_a_variable_is_checked_only_where_render_reaches_it():
    assert faults(reading("{{ vars.helm }}")) == []
    assert [problem.code for problem in faults(reading("{{ render(vars.helm) }}"))] == ["expression-syntax"]


@pytest.mark.parametrize(
    "message",
    [
        '"é😀 \\"a\\"\\n\\u00e9 {{ inputs.dya }}"',
        "'it''s {{ inputs.dya }}'",
        "one\n      two {{ inputs.dya }}",
        "|  # dya\n      dya\n\n        {{ inputs.dya }}",
        ">-\n      one\n      {{\n      inputs.dya }}",
        '&anchor "{{ inputs.dya }}"',
        '"one \\\n      {{ inputs.dya }}"',
    ],
)
def test_the_span_is_exact_in_every_style_of_scalar(message):
    text = flow(AROUND).replace("MESSAGE", message)

    (problem,) = faults(text)

    assert (problem.start, problem.end) == (text.rindex("dya"), text.rindex("dya") + 3)


def test_outputs_are_checked_against_the_order_of_running():
    text = flow("""
        tasks:
          - id: together
            type: $Parallel
            tasks:
              - {id: left, type: $Return}
              - {id: right, type: $Return, format: "{{ outputs.left.value }}"}
          - id: graph
            type: $Dag
            tasks:
              - {task: {id: c, type: $Return, format: "{{ outputs.a.value }}{{ outputs.d.value }}"}, dependsOn: [b]}
              - {task: {id: b, type: $Return, format: "{{ outputs.right.value }}"}, dependsOn: [a]}
              - {task: {id: a, type: $Return}}
              - {task: {id: d, type: $Return, format: "{{ outputs.cleanup.value }}"}}
          - id: choose
            type: $If
            condition: "true"
            then: [{id: one, type: $Return}]
            else: [{id: other, type: $Return, format: "{{ outputs.one.value }}"}]
          - id: poll
            type: $LoopUntil
            condition: "{{ outputs.probe.value == 'up' }}"
            tasks: [{id: probe, type: $Return, format: "{{ outputs.poll.iterationCount }}"}]
          - id: items
            type: $Loop
            values: [1]
            tasks: [{id: hidden, type: $Return, format: "{{ item.value }}"}]
            outputs: [{id: out, type: STRING, value: "{{ outputs.hidden.value }}"}]
          - {id: after, type: $Return, format: "{{ outputs.hidden.value }} {{ outputs.after.value }}"}
        finally:
          - {id: cleanup, type: $Return, format: "{{ outputs.after.value }}"}
    """)

    assert spans(text, faults(text)) == [
        ("parallel-output", "left"),
        ("parallel-output", "d"),
        ("output-not-ready", "cleanup"),
        ("output-not-ready", "one"),
        ("loop-output", "hidden"),
        ("output-not-ready", "after"),
    ]


async def test_the_fixes_for_loops_give_a_flow_that_runs(workspace):
    text = flow("""
        tasks:
          - id: each
            type: $ForEach
            values: [a]
            tasks:
              - {id: first, type: $Return, format: "{{ taskrun.value }}"}
              - {id: second, type: $Return, format: "{{ outputs.first.value }}"}
              - id: outer
                type: $If
                condition: "true"
                then:
                  - id: inner
                    type: $If
                    condition: "{{ taskrun.value == 'a' }}"
                    then:
                      - {id: deep, type: $Return, format: "{{ taskrun.value }}{{ outputs.second.value }}"}
    """)
    problems = faults(text)
    assert len(problems) == 4

    for problem in reversed(problems):
        text = fixed(text, problem)

    assert faults(text) == []
    assert (await workspace.run(text)).outputs_of("deep") == {"value": "aa"}


def test_tasks_under_an_unsupported_type_are_found_and_checked():
    text = flow("""
        tasks:
          - id: foreign
            type: $Unknown
            query: "{{ column }} {{ inputs.nope }}"
            assets: {outputs: [{id: "{{ flow.id }}", type: io.kestra.core.models.assets.External}]}
            tasks:
              - {id: inner, type: $Log, mesage: hi}
          - {id: after, type: $Log, message: "{{ outputs.inner[0].x }}"}
    """)

    assert spans(text, faults(text)) == [("unknown-input", "nope"), ("unknown-property", "mesage")]


def test_a_type_may_add_names_or_leave_them_open():
    text = flow("""
        tasks:
          - id: folder
            type: $WorkingDirectory
            tasks: [{id: inside, type: $Return}]
            inputFiles: {a: "{{ workingDir }} {{ ansible_user }}"}
          - id: rows
            type: io.kestra.plugin.core.storage.FilterItems
            from: kestra:///rows.ion
            filterCondition: "{{ price > 3 }}"
    """)

    assert spans(text, faults(text)) == [("unknown-name", "ansible_user")]


def test_a_task_with_a_property_that_flowdeck_lacks_may_have_any_name_and_output():
    text = flow("""
        tasks:
          - id: pod
            type: io.kestra.plugin.kubernetes.core.PodCreate
            namespace: jobs
            spec: {containers: [{command: ["touch {{ workingDir }}/a"]}]}
            outputFiles: [a]
          - {id: say, type: $Log, message: "{{ outputs.pod.outputFiles.a }}"}
    """)

    assert faults(text) == []


def test_plugin_defaults_are_reported_once_and_descriptions_never():
    text = flow("""
        description: "{{ inputs.nope }}"
        tasks:
          - {id: a, type: $Log, description: "{{ broken"}
          - {id: b, type: $Log}
        pluginDefaults:
          - {type: $Log, values: {message: "{{ vars.absent }}"}}
    """)

    assert spans(text, faults(text)) == [("unknown-variable", "absent")]


def test_trigger_keys_follow_the_flows_triggers_and_set_variables_count():
    text = flow("""
        tasks:
          - {id: set, type: io.kestra.plugin.core.execution.SetVariables, variables: {late: 1}}
          - {id: a, type: $Log, message: "{{ trigger.date }} {{ trigger.body }} {{ vars.late }}"}
        triggers:
          - {id: daily, type: $Schedule, cron: "@daily"}
    """)

    assert spans(text, faults(text)) == [("unknown-name", "body")]


def test_the_analysis_knows_the_same_roots_as_the_engine():
    assert set(ROOT_NAMES) == set(ROOTS)


def test_plain_paths_are_checked_without_loading_the_filters():
    script = (
        "import sys; from tests.support.analysis import faults; assert not faults(sys.argv[1]);"
        "print([name for name in sys.modules if 'jinja2' in name or 'expressions.builtins' in name])"
    )
    text = flow('tasks: [{id: a, type: $Return}, {id: b, type: $Log, message: "{{ outputs.a.value }}"}]')

    assert subprocess.check_output([sys.executable, "-c", script, text], text=True) == "[]\n"


def test_an_expression_left_open_in_a_script_is_reported_on_its_own_line():
    text = flow("tasks:\n  - id: a\n    type: $Return\n    format: |\n      a {{ flow.\n      print(1) {{ flow.id }}\n")

    assert spans(text, faults(text)) == [("expression-syntax", "{{ flow.")]
