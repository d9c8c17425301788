"""A flow's shape, as rows, text and Mermaid."""

from textwrap import dedent

from engine.analysis.graph import as_mermaid, as_text
from engine.analysis.topology import topology
from tests.support.analysis import flow, load

TEXT = flow("""
    finally:
      - {id: tidy, type: $Return}
    variables:
      result: "{{ outputs.a.value }}"
    tasks:
      - id: graph
        type: $Dag
        tasks:
          - task: {id: a, type: $Return, format: "{{ inputs.day }} {{ kv('cursor') }}"}
          - task: {id: b, type: $Return, format: "{{ render(vars.result) }}"}
            dependsOn: [a]
      - id: pick
        type: $Switch
        value: x
        cases:
          'a"]<b>': [{id: call, type: $Subflow, namespace: demo, flowId: child}]
        defaults:
          - {id: foreign, type: $Unknown, tasks: [{id: inner, type: $Return, disabled: true}]}
    errors:
      - {id: alert, type: $Return}
    outputs:
      - {id: out, type: STRING, value: "{{ outputs.b.value }}"}
    triggers:
      - {id: daily, type: $Schedule, cron: "@daily"}
""")


def test_the_text_has_every_part_in_the_order_of_running():
    assert as_text("demo.test", topology(load(TEXT))) == dedent("""\
        demo.test
        ├─ triggers:
        │  └─ daily  Schedule  (@daily)
        ├─ graph  Dag
        │  ├─ a  Return
        │  └─ b  Return  (after a)
        ├─ pick  Switch
        │  ├─ case a"]<b>:
        │  │  └─ call  Subflow  (calls demo.child)
        │  └─ defaults:
        │     └─ foreign  Unknown  (unsupported)
        │        └─ inner  Return  (disabled)
        ├─ errors:
        │  └─ alert  Return
        └─ finally:
           └─ tidy  Return""")


def test_data_is_followed_into_and_out_of_a_task_also_through_variables():
    rows = {row.label: row for row in topology(load(TEXT))}

    assert sorted(rows["a"].reads) == ["inputs.day", "kv(cursor)"]
    assert (rows["a"].gives, rows["a"].read_by) == (["value"], ["b"])
    assert (rows["b"].sources, rows["b"].read_by) == (["a"], ["outputs"])
    assert TEXT[rows["b"].start : rows["b"].end].startswith("{id: b,")


def test_mermaid_has_the_edges_and_keeps_a_label_as_text():
    rows = topology(load(TEXT))
    name = {row.label: f"n{number}" for number, row in enumerate(rows)}

    lines = [line.strip() for line in as_mermaid(rows, data=True).splitlines()]

    for edge in (
        "{daily} --> flow",
        "{a} --> {b}",
        "{b} --> {pick}",
        "{a} -.->|data| {b}",
        '{alert} -->|"finally"| {tidy}',
    ):
        assert edge.format_map(name) in lines
    assert '{pick} -->|"case a#34;#93;#60;b#62;"| {call}'.format_map(name) in lines


def test_text_that_is_not_yaml_has_no_shape():
    assert topology(load("tasks: [")) is None
