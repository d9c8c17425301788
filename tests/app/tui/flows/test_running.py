"""Running and debugging from the Flows screen, against the real engine."""

from tests.support.pilot import loses, opened, press, screen_text, sees, until, write

LOG = "io.kestra.plugin.core.log.Log"
RETURN = "io.kestra.plugin.core.debug.Return"
STEPS = f"""
id: steps
namespace: demo
tasks:
  - id: first
    type: {RETURN}
    format: "{{{{ execution.id }}}}"
  - id: second
    type: {LOG}
    message: "{{{{ outputs.first.valeu }}}}"
  - id: third
    type: {LOG}
    message: the end
"""


async def ended(app, state, after=None):
    def latest():
        execution = app.flows.live and app.flows.live.execution
        return execution and execution.id != after and execution.state == state and execution

    return await until(app, latest)


async def test_a_failure_is_mended_and_rerun_from_there_without_saving(workspace):
    workspace.write("steps.yaml", STEPS)
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        failed = await ended(app, "FAILED")
        await sees(app, "✗ second", "✓ first", "ERROR")

        await press(app, "ctrl+l", "9", "enter", "end", *["left"] * 4, "backspace", "backspace", *"ue")
        await sees(app, "edited since run")
        await press(app, "f8")
        await ended(app, "SUCCESS", after=failed.id)
        await sees(app, "✓ first =", failed.id, "the end")


async def test_a_rerun_offers_to_start_at_an_earlier_task_that_changed(workspace):
    workspace.write("steps.yaml", STEPS.replace("valeu", "value"))
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        first = await ended(app, "SUCCESS")
        await press(app, "ctrl+l", "6", "enter", "end", "left", *"-changed", "ctrl+l", *"11", "enter", "f8")
        await sees(app, "> Rerun from first", "first changed too")
        await press(app, "enter")
        second = await ended(app, "SUCCESS", after=first.id)
        assert workspace.result(second.id).log("second") == [f"{second.id}-changed"]


async def test_a_flow_with_an_error_is_not_run_and_the_cursor_goes_to_it(workspace):
    workspace.write("steps.yaml", STEPS.replace("message: the", "mesage: the"))
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await sees(app, "Not run. Line")
        assert app.flows.task_id == "third"
        assert not workspace.store.executions.newest(1)


async def test_breakpoints_steps_and_mocks(workspace):
    workspace.write("steps.yaml", STEPS)
    async with opened(workspace) as app:
        await press(app, "escape", "b", "j", "m")
        await sees(app, "Mock second")
        await press(app, "ctrl+s")
        await sees(app, "first ●", "second ~", "~ 1 mock", "●  4")
        await press(app, "f5")
        await sees(app, "◆ first", "1 held")
        await press(app, "s")
        await until(app, lambda: app.flows.live.held and app.flows.live.held.task_id != "first")
        await press(app, "c")
        await ended(app, "SUCCESS")
    assert "●" not in (workspace.root / "steps.yaml").read_text()
    async with opened(workspace) as app:
        await sees(app, "✓ first ●", "second ~")


async def test_run_to_here_stops_after_the_task(workspace):
    workspace.write("steps.yaml", STEPS)
    async with opened(workspace) as app:
        await press(app, "escape", "t")
        await sees(app, "✓ first", "◆ second")
        await press(app, "x", "y")
        await ended(app, "KILLED")


FORM = f"""
id: form
namespace: demo
inputs:
  - {{id: days, type: INT, max: 30, description: "How [b]far[/] back"}}
  - {{id: city, type: SELECT, values: [Oslo, Lima], defaults: Oslo}}
  - id: zone
    type: STRING
    defaults: "{{{{ inputs.city }}}}-south"
    dependsOn: {{inputs: [city], condition: "{{{{ inputs.city == 'Lima' }}}}"}}
  - {{id: token, type: SECRET}}
  - {{id: tags, type: MULTISELECT, values: [a, b, c], required: false}}
tasks:
  - id: say
    type: {LOG}
    message: "got {{{{ inputs.days }}}} {{{{ inputs.zone }}}} {{{{ inputs.token }}}} {{{{ inputs.tags }}}}"
"""


async def test_the_form_opens_for_a_missing_input_checks_it_and_remembers_all_but_secrets(workspace):
    workspace.write("form.yaml", FORM)
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await sees(app, "Run demo.form", "How [b]far[/] back", "(•) Oslo")
        await write(app, "45")
        await sees(app, "at most 30")
        await press(app, "backspace", "tab", "right")
        await sees(app, "Lima-south")
        await press(app, "enter")
        await sees(app, "it is required")
        await press(app, *"hunter2", "tab", "space", "right", "right", "space")
        assert "hunter2" not in screen_text(app)
        await press(app, "ctrl+r")
        first = await ended(app, "SUCCESS")
        await sees(app, 'got 4 Lima-south ****** ["a","c"]')
        await press(app, "ctrl+r")
        await ended(app, "SUCCESS", after=first.id)

    assert app.runner.setup("demo.form").inputs == {"days": "4", "city": "Lima", "tags": '["a", "c"]'}
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await sees(app, "(•) Lima", "[x] a  [ ] b  [x] c")
        await until(app, lambda: getattr(app.focused, "password", False))


async def test_a_pause_is_resumed_with_its_inputs(workspace):
    workspace.save_flow(f"""
        tasks:
          - id: wait
            type: io.kestra.plugin.core.flow.Pause
            onResume: [{{id: word, type: STRING}}]
          - {{id: say, type: {LOG}, message: "heard {{{{ outputs.wait.onResume.word }}}}"}}
    """)
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await sees(app, "1 paused", "F5 Resume")
        await press(app, "f5")
        await sees(app, "Resume wait")
        await write(app, "go\n")
        await sees(app, "heard go")
        await loses(app, "1 paused")


async def test_a_scheduled_flow_starts_as_its_trigger_with_the_inputs_that_the_form_shows(workspace):
    workspace.save_flow(f"""
        inputs:
          - {{id: taxi, type: SELECT, values: [yellow, green], defaults: yellow}}
          - {{id: day, type: DATE}}
        tasks:
          - {{id: say, type: {LOG}, message: "{{{{ inputs.taxi }}}} for {{{{ trigger.date | date('yyyy/MM/dd') }}}}"}}
        triggers:
          - id: daily
            type: io.kestra.plugin.core.trigger.Schedule
            cron: "0 7 * * *"
            inputs: {{taxi: green, day: "{{{{ now() | date('yyyy-MM-dd') }}}}"}}
    """)
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await sees(app, "(•) daily", "(•) green", "on the date")
        await press(app, "shift+tab", *"2024-02-29", "enter")
        await sees(app, "green for 2024/02/29")

        await press(app, "escape", "i")
        await sees(app, "(•) green")
        await press(app, "left", "enter")
        await sees(app, "yellow for 2024/02/29")


async def test_a_flow_test_is_checked_as_it_is_typed_and_run_by_the_run_key(workspace):
    workspace.write("steps.yaml", STEPS.replace("valeu", "value"))
    async with opened(workspace) as app:
        await press(app, "ctrl+r")
        await ended(app, "SUCCESS")
        await press(app, "escape", "T")
        (test,) = await until(app, lambda: workspace.flows.scan(tests=True))
        app.flows.navigator.jump(test.path)
        await press(app, "ctrl+home", *"oops: 1", "enter")
        await sees(app, "Problems 1", '"oops"')
        await press(app, "ctrl+r")
        await sees(app, "passed")


async def test_a_flow_that_is_run_as_soon_as_its_name_has_changed_shows_its_log(workspace):
    workspace.save_flow(f'tasks: [{{id: say, type: {LOG}, message: "I am {{{{ flow.id }}}}"}}]')
    async with opened(workspace) as app:
        app.flows.editor.rewrite(app.flows.editor.text.replace("id: test", "id: renamed"))
        app.flows.assistant.cost = 60  # as for a long text, whose study waits for a long pause
        await press(app, "ctrl+r")
        await sees(app, "I am renamed", "SUCCESS")


async def test_the_run_key_waits_for_a_first_flow_that_is_slow_to_find(workspace, monkeypatch):
    monkeypatch.setattr("app.tui.flows.library._GLANCE_WAIT", 0)
    workspace.write("form.yaml", FORM)
    async with opened(workspace) as app:
        await press(app, "ctrl+r")

        await sees(app, "Run demo.form")
