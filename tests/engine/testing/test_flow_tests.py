import json
from xml.etree import ElementTree

import pytest

from engine.testing.recording import save_as_test
from engine.testing.runner import run_file
from tests.support.flows import calls, fails, flow, returns, shell, sleeps, task


def outcome_of(workspace, text, **case):
    workspace.save_flow(text)
    suite = {"id": "suite", "namespace": "demo", "flowId": "test", "testCases": [{"id": "case"} | case]}
    path = workspace.write("a.test.yaml", "".join(f"{key}: {json.dumps(value)}\n" for key, value in suite.items()))
    (outcome,) = run_file(workspace, path, seconds=30)
    return outcome


def test_fixtures_stand_in_for_inputs_tasks_files_and_the_trigger(workspace):
    text = flow(
        task("fetch", "io.kestra.plugin.acme.Fetch"),
        returns("use", "{{ inputs.n }} {{ read(outputs.fetch.uri) }} {{ trigger.date }} {{ kv('k') }}"),
        inputs=[{"id": "n", "type": "INT"}],
    )
    fixtures = {
        "inputs": {"n": 1},
        "files": {"a.txt": "content"},
        "tasks": [{"id": "fetch", "outputs": {"uri": "{{ files['a.txt'] }}"}}],
        "trigger": {"id": "daily", "type": "any", "variables": {"date": "2026-01-01"}},
        "kv": {"k": "v"},
    }
    assertions = [{"value": "{{ outputs.use.value }}", "equalTo": "1 content 2026-01-01 v"}]

    assert outcome_of(workspace, text, fixtures=fixtures, assertions=assertions).failures == []


@pytest.mark.parametrize(
    ("value", "holds", "breaks"),
    [
        ("{{ 1.50 }}", {"equalTo": "1.5", "greaterThan": 1, "lessThanOrEqualTo": 1.5}, {"lessThan": 1.5}),
        ("01", {"equalTo": "01", "in": ["01", "02"], "notIn": ["1"]}, {"equalTo": 1}),
        ("{{ {'a': [1]} }}", {"equalTo": {"a": [1]}, "contains": '"a"', "isNotNull": True}, {"isNull": True}),
        ("{{ 200 }}", {"in": "{{ [200, 201] }}", "isNull": "{{ 1 > 2 }}"}, {"notIn": [200]}),
        ([1, "a"], {"equalTo": [1, "a"]}, {"notEqualTo": [1, "a"]}),
        ("word", {"startsWith": "w", "endsWith": "d", "notEqualTo": "x"}, {"greaterThanOrEqualTo": 0}),
    ],
)
def test_an_assertion_says_what_was_expected_and_what_was_seen(workspace, value, holds, breaks):
    (failure,) = outcome_of(
        workspace, flow(returns("a")), assertions=[{"value": value} | holds, {"value": value} | breaks]
    ).failures

    assert failure.startswith("a.test.yaml:4:")
    assert f"expected: {next(iter(breaks))} " in failure
    assert "seen: " in failure


def test_a_mock_can_be_for_one_value_of_a_loop(workspace):
    each = task("each", "flow.ForEach", values=["x", "y"], tasks=[returns("a", "real")])
    fixtures = {"tasks": [{"id": "a", "value": "y", "outputs": {"value": "mock"}}]}
    assertions = [{"value": "{{ outputs.a.x.value }} {{ outputs.a.y.value }}", "equalTo": "real mock"}]

    assert outcome_of(workspace, flow(each), fixtures=fixtures, assertions=assertions).failures == []


def test_days_of_waiting_pass_at_once_and_in_order(workspace):
    late = task("late", "flow.Sequential", tasks=[sleeps("long", "P2D"), returns("seen", "{{ tasks.early.state }}")])
    text = flow(
        task("both", "flow.Parallel", tasks=[late, sleeps("early", "P1D")]),
        sleeps("slow", "P1D", timeout="PT1H", allowFailure=True),
        fails(retry={"type": "constant", "interval": "PT1H", "maxAttempts": 5}),
    )
    assertions = [{"value": "{{ outputs.seen.value }} {{ tasks.slow.state }}", "equalTo": "SUCCESS WARNING"}]

    assert outcome_of(workspace, text, expectedState="FAILED", assertions=assertions).failures == []


def test_a_pause_that_nobody_can_resume_fails_the_case(workspace):
    assert "waits at a Pause" in outcome_of(workspace, flow(task("wait", "flow.Pause"))).failures[0]


def test_a_failed_script_shows_the_end_of_its_log_and_not_every_assertion_after_it(workspace):
    text = flow(shell("load", "seq 50; echo row 88 is bad; exit 3"), returns("after"))
    assertions = [{"value": "{{ outputs.after.value }}", "isNotNull": True}] * 3

    state, rest = outcome_of(workspace, text, assertions=assertions).failures

    assert state.endswith("log:      50\n  log:      row 88 is bad")
    assert rest.startswith("3 of the assertions")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (flow(task("fetch", "io.kestra.plugin.acme.Fetch")), "under fixtures.tasks"),
        (flow(returns("a"), inputs=[{"id": "n", "type": "INT"}]), 'fixtures.inputs: input "n"'),
    ],
    ids=["type", "input"],
)
def test_a_flow_that_cannot_start_says_which_fixture_it_needs(workspace, text, advice):
    assert advice in outcome_of(workspace, text).failures[0]


def test_a_report_that_cannot_be_written_is_an_error_after_the_results(workspace):
    outcome_of(workspace, flow(returns("a")))

    result = workspace.cli("test", "--junit", "a.test.yaml/report.xml")

    assert "1 passed" in result.stdout
    assert result.stderr.startswith("error: cannot write")


def test_a_test_leaves_the_workspaces_store_alone(workspace):
    assert outcome_of(workspace, flow(task("set", "kv.Set", key="k", value="v"))).failures == []
    assert not workspace.has_store


def test_a_misspelt_test_names_its_place(workspace):
    (failure,) = outcome_of(
        workspace, flow(returns("a")), assertions=[{"value": "x", "equalsTo": "x", "contains": "x"}]
    ).failures

    assert failure.startswith("a.test.yaml:4:")
    assert 'did you mean "equalTo"' in failure


async def test_a_recorded_test_mocks_the_outside_holds_no_secret_and_notices_a_break(workspace, http_server):
    def text(factor):
        return flow(
            task("get", "http.Download", uri=url, headers={"key": "{{ secret('TOKEN') }}"}),
            task("each", "flow.ForEach", values=["x", "y"], tasks=[calls("call", "child")]),
            shell(
                "double",
                f'echo "::{{\\"outputs\\":{{\\"n\\":$(( $(cat n.txt) * {factor} ))}}}}::"',
                inputFiles={"n.txt": "{{ outputs.get.uri }}"},
            ),
            returns("stamp", "{{ uuid() }}"),
            returns("leak", "{{ secret('TOKEN') }} {{ inputs.note }}"),
            inputs=[{"id": "note", "type": "STRING"}],
        )

    url = http_server.reply("/n", "21")
    workspace.store.secrets.set("TOKEN", "tide-pool")
    workspace.save_flow(flow(returns("a"), id="child"))
    workspace.save_flow(text(2))
    path = save_as_test(workspace, (await workspace.run(text(2), inputs={"note": "{{ braces }}"})).id)
    assert "tide-pool" not in path.read_text()

    passed = workspace.cli("test")
    workspace.save_flow(text(3))
    failed = workspace.cli("test", "--junit", "report.xml")

    assert (passed.returncode, failed.returncode, len(http_server.requests)) == (0, 1, 1), passed.stdout
    assert "expected: equalTo 42\n      seen:     63" in failed.stdout
    assert ElementTree.parse(workspace.root / "report.xml").getroot().get("failures") == "1"


@pytest.mark.parametrize("runs", [1, 2])
async def test_a_recorded_flow_that_moves_a_cursor_on_passes(workspace, runs):
    text = flow(
        returns("next", "{{ (kv('cursor', errorOnMissing=false) ?? 0) + 1 }}"),
        task("keep", "kv.Set", key="cursor", kvType="NUMBER", value="{{ outputs.next.value }}"),
        returns("say", "page {{ outputs.next.value }}"),
    )
    workspace.save_flow(text)
    executions = [await workspace.run(text) for _ in range(runs)]

    path = save_as_test(workspace, executions[-1].id)

    assert f"page {runs}" in path.read_text()
    assert "1 passed" in workspace.cli("test").stdout


async def test_recorded_text_of_several_lines_stays_readable_and_exact(workspace):
    texts = ["a,b\n1,2\n", "a\nb", "a\r\nb\r\n", " a\nb\n\n", "a \n\t\n#b\x1b\n", "a\n\n  b\n \nc\n"]
    tasks = (returns(f"t{n}", f"{{{{ inputs.texts[{n}] }}}}") for n in range(len(texts)))
    text = flow(*tasks, inputs=[{"id": "texts", "type": "JSON"}])
    workspace.save_flow(text)

    path = save_as_test(workspace, (await workspace.run(text, inputs={"texts": json.dumps(texts)})).id)

    assert "|\n          a,b\n" in path.read_text()
    assert "1 passed" in workspace.cli("test").stdout


async def test_an_execution_that_was_retried_as_a_new_one_is_recorded_as_it_ended(workspace):
    retry = {"type": "constant", "interval": "PT0.01S", "maxAttempts": 2, "behavior": "CREATE_NEW_EXECUTION"}
    workspace.save_flow(text := flow(fails(retry=retry)))
    await workspace.run(text)
    first = workspace.store.executions.newest(10)[-1]

    assert "expectedState: FAILED" in save_as_test(workspace, first.id).read_text()
