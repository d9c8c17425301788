"""A flow against its workspace."""

from engine.analysis import diagnose
from engine.model.problems import Source
from tests.support.analysis import fixed, flow, spans

CHILD = """
    id: child
    inputs:
      - {id: day, type: DATE}
      - {id: region, type: STRING}
      - {id: limit, type: INT, defaults: 5}
    tasks: [{id: a, type: io.kestra.plugin.core.debug.Return}]
"""


def check(workspace, text):
    return [problem for problem in diagnose(workspace.load(Source(text)), workspace) if not problem.is_gap]


def test_a_subflow_must_exist_and_take_the_inputs_that_it_is_given(workspace):
    workspace.save_flow(CHILD)
    text = flow("""
        tasks:
          - {id: a, type: $Subflow, namespace: demo, flowId: chlid}
          - {id: b, type: $Subflow, namespace: "{{ flow.namespace }}", flowId: child, inputs: {dya: 2026-01-31}}
          - {id: c, type: $Subflow, namespace: demo, flowId: "{{ flow.id }}-x"}
    """)

    absent, lacking, misspelt = check(workspace, text)

    assert (absent.severity, absent.code, absent.hint) == ("hint", "missing-subflow", 'did you mean "child"?')
    assert (lacking.severity, lacking.message) == ("warning", '"demo.child" needs the input "region"')
    assert "{day: 2026" in fixed(text, misspelt)


def test_a_subflow_must_give_the_outputs_that_are_read_and_an_upstream_flow_must_exist(workspace):
    workspace.save_flow(CHILD + "    outputs: [{id: total, type: INT, value: 1}]\n")
    text = flow("""
        tasks:
          - {id: a, type: $Subflow, namespace: demo, flowId: child, inputs: {day: today, region: eu}}
          - {id: b, type: $Log, message: "{{ outputs.a.outputs.total }} {{ outputs.a.outputs.totl }}"}
        triggers:
          - id: after
            type: io.kestra.plugin.core.trigger.Flow
            dependsOn: [{namespace: demo, flowId: child}, {namespace: demo, flowId: chlid}]
    """)

    assert spans(text, check(workspace, text)) == [
        ("invalid-input", "today"),
        ("unknown-output", "totl"),
        ("missing-flow", "chlid"),
    ]


def test_keys_and_secrets_that_are_not_set_are_hints(workspace):
    text = flow("""
        tasks:
          - {id: set, type: io.kestra.plugin.core.kv.Set, key: own, value: x}
          - id: a
            type: $Log
            message: "{{ kv('own') }} {{ kv('cursor') }} {{ kv('x', errorOnMissing=false) }} {{ secret('api_key') }}"
    """)

    problems = check(workspace, text)

    assert spans(text, problems) == [("missing-kv", "cursor"), ("missing-secret", "api_key")]
    assert {problem.severity for problem in problems} == {"hint"}
    assert not workspace.has_store

    workspace.cli("kv", "set", "demo", "cursor", "1")
    workspace.store.secrets.set("API_KEY", "a value")
    assert check(workspace, text) == []


def test_a_password_in_plain_text_is_a_hint_that_does_not_repeat_it(workspace):
    text = flow("""
        tasks:
          - id: a
            type: $Unknown
            password: hunter2
            url: amqp://guest:swordfish@localhost/
            maxToken: 2048
            apiKey: "{{ envs.key }}"
    """)

    problems = check(workspace, text)

    assert spans(text, problems) == [("plain-password", "hunter2"), ("plain-password", "swordfish")]
    assert "hunter2" not in f"{problems[0].message} {problems[0].hint}"
    assert "password: \"{{ secret('PASSWORD') }}\"\n" in fixed(text, problems[0])


def test_two_files_with_one_flow_name_are_reported(workspace):
    text = flow("tasks: [{id: a, type: $Return}]")
    path = workspace.write("one.yaml", text)
    assert diagnose(workspace.flows.load(path), workspace) == []

    workspace.write("copy/two.yaml", text)
    (problem,) = diagnose(workspace.flows.load(path), workspace, flows=workspace.flows.scan())

    assert (problem.code, problem.message) == ("duplicate-flow", 'copy/two.yaml also defines the flow "demo.test"')
