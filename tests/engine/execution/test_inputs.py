import pytest

from engine.execution.launch import Refusal
from tests.support.flows import calls, flow, returns


def with_inputs(*inputs, **properties):
    return flow(returns("a"), inputs=inputs, **properties)


@pytest.mark.parametrize(
    ("declared", "typed", "value"),
    [
        ({"type": "INT"}, " 42 ", 42),
        ({"type": "FLOAT"}, "1.5", 1.5),
        ({"type": "BOOL"}, "Yes", True),
        ({"type": "BOOLEAN"}, "FALSE", False),
        ({"type": "DATE"}, "2026-01-31 ", "2026-01-31"),
        ({"type": "TIME"}, "09:30", "09:30:00"),
        ({"type": "DATETIME"}, "2026-01-31T10:00:00+01:00", "2026-01-31T09:00:00Z"),
        ({"type": "DURATION"}, "pt90s", "PT1M30S"),
        ({"type": "JSON"}, '{"n": 9007199254740993}', {"n": 9007199254740993}),
        ({"type": "YAML"}, "a: [1, b]", {"a": [1, "b"]}),
        ({"type": "EMAIL"}, "a@example.test", "a@example.test"),
        ({"type": "SELECT", "values": ["Oslo"]}, "oslo ", "Oslo"),
        ({"type": "SELECT", "values": ["Oslo"], "allowCustomValue": True}, "Rome", "Rome"),
        ({"type": "MULTISELECT", "values": ["1", "2"], "itemType": "INT"}, '["2"]', [2]),
        ({"type": "ARRAY", "itemType": "INT"}, "1, 2", [1, 2]),
        ({"type": "STRING"}, "{{ 1 + 1 }}", "{{ 1 + 1 }}"),
    ],
)
async def test_a_value_as_people_type_it_becomes_its_type(workspace, declared, typed, value):
    execution = await workspace.run(with_inputs({"id": "x"} | declared), inputs={"x": typed})

    assert execution.inputs == {"x": value}


@pytest.mark.parametrize(
    ("declared", "typed", "cause"),
    [
        ({"type": "BOOL"}, "perhaps", "true or false"),
        ({"type": "INT", "max": 3}, "4", "at most 3"),
        ({"type": "FLOAT"}, "nan", "finite"),
        ({"type": "DATE"}, "01/02/2026", "2026-01-31"),
        ({"type": "DATETIME"}, "2026-01-31T10:00", "offset"),
        ({"type": "EMAIL"}, "nobody", "email"),
        ({"type": "STRING", "validator": "A\\d+"}, "A1x", "pattern"),
        ({"type": "SELECT", "values": ["green"]}, "gren", 'did you mean "green"'),
        ({"type": "FILE"}, "nowhere.csv", "no file"),
        ({"type": "FILE", "allowedFileExtensions": [".csv"]}, "a.txt", ".csv"),
        ({"type": "INT"}, "", "required"),
    ],
)
async def test_a_wrong_value_refuses_the_run_and_names_the_cause(workspace, declared, typed, cause):
    with pytest.raises(Refusal, match='input "x"') as refusal:
        await workspace.run(with_inputs({"id": "x"} | declared), inputs={"x": typed})

    assert cause in str(refusal.value)
    assert workspace.store.executions.newest(1) == []


async def test_a_misspelt_input_is_refused_not_dropped(workspace):
    with pytest.raises(Refusal, match='did you mean "colour"'):
        await workspace.run(
            with_inputs({"id": "colour", "type": "STRING", "defaults": "red"}), inputs={"color": "blue"}
        )


async def test_a_refused_secret_is_not_quoted(workspace):
    with pytest.raises(Refusal) as refusal:
        await workspace.run(
            with_inputs({"id": "pin", "type": "SECRET"}, {"id": "n", "type": "INT", "defaults": "{{ inputs.pin }}"}),
            inputs={"pin": "hunter-two"},
        )

    assert "hunter" not in str(refusal.value)


async def test_an_input_that_is_off_is_absent_and_not_required(workspace):
    text = with_inputs(
        {"id": "size", "type": "INT", "dependsOn": {"inputs": ["big"], "condition": "{{ inputs.big }}"}},
        {"id": "note", "type": "STRING", "defaults": "{{ inputs.size }} rows", "dependsOn": {"inputs": ["size"]}},
        {"id": "big", "type": "BOOL", "defaults": False},
    )

    assert (await workspace.run(text)).inputs == {"big": False}
    assert (await workspace.run(text, inputs={"big": "true", "size": "9"})).inputs == {
        "big": True,
        "size": 9,
        "note": "9 rows",
    }


async def test_choices_can_come_from_the_kv_store(workspace):
    workspace.store.kv.set("demo", "cities", ["Oslo", "Rome"], "JSON")
    declared = {"id": "city", "type": "SELECT", "expression": "{{ kv('cities') }}", "autoSelectFirst": True}

    assert (await workspace.run(with_inputs(declared))).inputs == {"city": "Oslo"}


async def test_a_form_nests_its_children(workspace):
    form = {"id": "db", "type": "FORM", "inputs": [{"id": "port", "type": "INT"}]}

    assert (await workspace.run(with_inputs(form), inputs={"db.port": "5432"})).inputs == {"db": {"port": 5432}}


async def test_a_file_is_stored_under_the_execution(workspace):
    path = workspace.write("rows.csv", "a,b\n")
    execution = await workspace.run(with_inputs({"id": "rows", "type": "FILE"}), inputs={"rows": str(path)})

    assert f"/executions/{execution.id}/inputs/rows/" in execution.inputs["rows"]
    assert workspace.path_of(execution.inputs["rows"]).read_text() == "a,b\n"


@pytest.mark.parametrize("prefix", ["", "file://"])
async def test_a_request_cannot_name_a_file_outside_the_workspace(workspace, tmp_path, prefix):
    (outside := tmp_path / "private.txt").write_text("private")

    with pytest.raises(Refusal):
        await workspace.run(with_inputs({"id": "f", "type": "FILE"}), inputs={"f": f"{prefix}{outside}"}, origin="api")


async def test_a_default_can_call_a_subflow(workspace):
    workspace.save_flow(flow(returns("a"), id="lookup", outputs=[{"id": "n", "type": "INT", "value": 7}]))
    declared = {"id": "n", "type": "INT", "defaults": "{{ subflow('demo', 'lookup').outputs.n }}"}

    assert (await workspace.run(with_inputs(declared))).inputs == {"n": 7}


async def test_a_subflow_drops_an_undeclared_input_with_a_warning(workspace):
    workspace.save_flow(flow(returns("a"), id="child"))
    parent = await workspace.run(flow(calls("call", "child", inputs={"extra": "1"})))

    assert 'no input "extra"' in workspace.result(parent.outputs_of("call")["executionId"]).log(level="WARN")[0]


class TestChecks:
    def checked(self, *behaviors):
        checks = [
            {"condition": "{{ inputs.n > 1 }}", "message": f"too small: {each}", "behavior": each} for each in behaviors
        ]
        return with_inputs({"id": "n", "type": "INT", "defaults": 0}, checks=checks)

    async def test_the_strictest_behaviour_applies(self, workspace):
        with pytest.raises(Refusal, match="too small: BLOCK"):
            await workspace.run(self.checked("CREATE_EXECUTION", "BLOCK_EXECUTION", "FAIL_EXECUTION"))

    async def test_a_failing_check_records_a_failure_and_runs_no_task(self, workspace):
        execution = await workspace.run(self.checked("FAIL_EXECUTION"))

        assert (execution.state, execution.error, execution.task_runs) == ("FAILED", "too small: FAIL_EXECUTION", [])

    async def test_a_lenient_check_only_warns(self, workspace):
        execution = await workspace.run(self.checked("CREATE_EXECUTION"))

        assert (execution.state, execution.log(level="WARN")) == ("SUCCESS", ["too small: CREATE_EXECUTION"])

    async def test_checks_that_hold_let_it_run(self, workspace):
        assert (await workspace.run(self.checked("BLOCK_EXECUTION"), inputs={"n": 2})).state == "SUCCESS"


async def test_a_date_takes_the_day_of_an_instant(workspace):
    declared = {"id": "day", "type": "DATE", "defaults": "{{ '2026-01-31T09:00:00Z' | date(timeZone='UTC') }}"}

    assert (await workspace.run(flow(returns("a"), inputs=[declared]))).inputs == {"day": "2026-01-31"}
