from app.tui.kv.rows import key_rows
from engine.workspace.key_uses import uses_in_workspace

FLOW = """
    namespace: demo.etl
    tasks:
      - id: say
        type: io.kestra.plugin.core.log.Log
        message: |
          kv('PROSE') {{ kv(inputs.name) }} {{ kv('MAYBE', errorOnMissing=false) }}
          {{ kv('INHERITED') }} {{ kv(key='ELSEWHERE', namespace='ops') }} {{ secret('token') }}
      - {id: keep, type: io.kestra.plugin.core.kv.Set, key: CURSOR, value: "{{ kv('CURSOR') }}"}
"""


def test_only_a_key_that_is_needed_and_that_nobody_sets_is_missing(workspace):
    workspace.save_flow(FLOW)
    workspace.store.kv.set("demo", "INHERITED", 1, "NUMBER")
    uses = uses_in_workspace(workspace)
    rows = key_rows(workspace.store.kv.entries(), uses, None, now=0)

    assert [(use.name, use.line) for use in uses if use.kind == "secret"] == [("TOKEN", 7)]
    assert [(row.namespace, row.key, row.is_missing, len(row.uses)) for row in rows] == [
        ("ops", "ELSEWHERE", True, 1),
        ("demo", "INHERITED", False, 1),
        ("demo.etl", "CURSOR", False, 2),
        ("demo.etl", "MAYBE", False, 1),
    ]
