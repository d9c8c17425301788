from app.tui.execution.files import read_entries
from engine.masking import Masker
from engine.model.records import Breakpoint, Mock, RunOptions
from tests.app.tui.watching.support import HOSTILE, start, watching
from tests.support.pilot import loses, press, screen_text, sees, until, write
from widgets.value_tree import value_text

LOOP = """
    inputs:
      - {id: color, type: STRING, defaults: green}
    pluginDefaults:
      - {type: io.kestra.plugin.core.log.Log, values: {level: WARN}}
    tasks:
      - id: fetch-data
        type: io.kestra.plugin.core.output.OutputValues
        values: {rows: 1204, token: "{{ secret('TOKEN') }}"}
      - id: months
        type: io.kestra.plugin.core.flow.ForEach
        values: ["01", "02"]
        tasks:
          - {id: say, type: io.kestra.plugin.core.log.Log, message: "reading {{ inputs.color }} {{ taskrun.value }}"}
          - {id: keep, type: io.kestra.plugin.core.debug.Return, format: "{{ taskrun.value }}"}
          - id: load
            type: io.kestra.plugin.core.execution.Fail
            condition: "{{ taskrun.value == '02' }}"
            errorMessage: row 88 is bad
"""
THREE = """
    tasks:
      - {id: first, type: io.kestra.plugin.core.debug.Return, format: one}
      - {id: second, type: io.kestra.plugin.core.debug.Return, format: "{{ outputs.first.nope }}"}
      - {id: third, type: io.kestra.plugin.core.log.Log, message: "got {{ outputs.second.value ?? 'nothing' }}"}
"""


async def test_a_failure_is_selected_and_the_log_inspector_and_console_follow_the_gantt(workspace):
    workspace.store.secrets.set("TOKEN", "hunter2secret")
    workspace.save_flow(LOOP)
    execution = await workspace.run(LOOP)

    async with watching(workspace, "executions", execution.id) as app:
        await sees(app, ">  ✗ load [02]", "E row 88 is bad", "→ true")
        await press(app, "k", "k")
        await sees(app, "W reading green 02", "→ reading green 02", "WARN  (pluginDefaults)")
        assert "reading green 01" not in screen_text(app)
        await press(app, "A")
        await sees(app, "reading green 01", "all tasks")

        await write(app, "=taskrun.value ~ outputs.fe\t.v\t.ro\t\n")
        await sees(app, "= taskrun.value ~ outputs['fetch-data'].values.rows", "021204   (text)")
        await write(app, "outputs['fetch-data'].values.token | upper\noutputs.month.x\n")
        await sees(app, "******   (text)", 'no "month"')
        assert "hunter2" not in screen_text(app).lower()

        await press(app, "escape", "j", "enter", "]", "Y")
        assert app.clipboard == "{{ outputs.keep['02'].value }}"
        await press(app, "e")
        await until(app, lambda: app.current_mode == "flows" and app.flows.task_id == "keep")


async def test_the_log_searches_filters_folds_and_exports_whatever_a_script_prints(workspace):
    workspace.write("print.py", f"""
        import sys
        print({HOSTILE!r}, "x" * 1_000_000, sep="\\n", flush=True)
        sys.stdout.buffer.write(bytes(range(256)) + b"\\n")
        print(*["again"] * 50, *(f"line {{n}}" for n in range(5000)), sep="\\n")
    """)  # fmt: skip
    execution = await workspace.run(f"""
        tasks:
          - id: noisy
            type: io.kestra.plugin.scripts.shell.Commands
            taskRunner: {{type: io.kestra.plugin.core.runner.Process}}
            commands: [python3 {workspace.root}/print.py]
    """)

    async with watching(workspace, "executions", execution.id, size=(80, 24)) as app:
        await sees(app, "line 4999")
        await press(app, "tab", "g")
        await sees(app, "[/][red]x  漢字", "xxxx…")
        assert screen_text(app).replace("\n", "").isprintable()
        await press(app, "space")
        await sees(app, "×50 again")
        await write(app, "/LINE 4321\nvjy")
        assert app.clipboard == "line 4321\nline 4322"
        await write(app, "&line 432\n")
        await loses(app, "line 4319")
        await press(app, "W")
        await sees(app, "Save the log")
        await write(app, "found.log\n")
        await sees(app, "Saved found.log")

    lines = (workspace.root / "found.log").read_text().splitlines()
    assert [line.split()[-1] for line in lines] == ["432", *map(str, range(4320, 4330))]


async def test_enter_opens_a_subflow_and_a_stored_file(workspace):
    uri = workspace.put("city;rows\nOslo;12\n[/]Lima;7\n", "cities.csv")
    workspace.save_flow(f"""
        id: child
        tasks:
          - {{id: name, type: io.kestra.plugin.core.output.OutputValues, values: {{file: "{uri}"}}}}
    """)
    execution = await workspace.run("""
        tasks:
          - {id: call, type: io.kestra.plugin.core.flow.Subflow, namespace: demo, flowId: child}
    """)

    async with watching(workspace, "executions", execution.id) as app:
        await sees(app, "✓ call")
        await press(app, "enter")
        await sees(app, "demo/child >", "✓ name")
        await press(app, "enter", "]", "]")
        await sees(app, "cities.csv")
        await press(app, "enter")
        await sees(app, "[/]Lima  7", "2 rows, 2 columns")
        await press(app, "escape")
        workspace.path_of(uri).unlink()
        await press(app, "enter")
        await sees(app, "this file is gone")


async def test_the_debugger_steps_and_takes_outputs_by_hand(workspace):
    path = workspace.save_flow(THREE)

    async with watching(workspace, "executions") as app:
        execution_id = await start(app, path, breakpoints={"first": Breakpoint()}, stop_on_failure=True)
        await sees(app, "BREAKPOINT: before first", "first ●")
        await press(app, "s")
        await sees(app, "BREAKPOINT: before second")
        await press(app, "c")
        await sees(app, "BREAKPOINT: second failed")
        await press(app, "m")
        await sees(app, "Mock second", '"value"')
        await press(app, "ctrl+a")
        await write(app, "value: by hand")
        await press(app, "ctrl+s")
        await sees(app, "✓ SUCCESS", "second ~")

    assert workspace.result(execution_id).log("third") == ["got by hand"]


async def test_a_held_task_can_be_skipped_and_a_held_execution_killed(workspace):
    path = workspace.save_flow(THREE)

    async with watching(workspace, "executions") as app:
        await start(app, path, breakpoints={"second": Breakpoint(), "third": Breakpoint()})
        await sees(app, "BREAKPOINT: before second")
        await press(app, "K")
        await sees(app, "» second", "BREAKPOINT: before third")
        await press(app, "x")
        await sees(app, "Kill it?")
        await press(app, "y")
        await sees(app, "⊘ KILLED")


async def test_one_task_runs_alone_on_earlier_outputs_and_the_two_executions_compare(workspace):
    earlier = await workspace.run(THREE)
    workspace.save_flow(THREE.replace("first.nope", "first.value"))

    async with watching(workspace, "executions", earlier.id) as app:
        await sees(app, ">✗ second")
        await press(app, "O")
        await sees(app, "✓ SUCCESS", "first =", "reused")
        alone = workspace.result(app.screen.live.execution.id)
        await press(app, "C")
        await sees(app, "Comparing", '+ value: "one"', "-  - {id: second", "+  - {id: second")

    assert alone.states() == {"first": "SUCCESS", "second": "SUCCESS"}
    assert alone.outputs_of("second") == {"value": "one"}


async def test_a_password_in_the_flows_text_is_masked_among_the_properties(workspace):
    flow = """
        tasks:
          - id: query
            type: io.kestra.plugin.jdbc.postgresql.Query
            url: jdbc:postgresql://127.0.0.1/shop
            password: plain-as-day
            sql: select 1
    """
    execution = await workspace.run(flow, options=RunOptions(mocks={"query": Mock()}))

    async with watching(workspace, "executions", execution.id) as app:
        await sees(app, "This task was mocked", "password     ******", "select 1")

        assert "plain-as-day" not in screen_text(app)


async def test_the_gantt_folds_and_a_flowables_log_has_the_lines_of_the_tasks_inside_it(workspace):
    workspace.store.secrets.set("TOKEN", "hunter2secret")
    execution = await workspace.run(LOOP)

    async with watching(workspace, "executions", execution.id) as app:
        await sees(app, ">  ✗ load [02]")
        await press(app, "space", "P")
        await sees(app, ">✗ months 6/6 …", "say [01]  reading green 01", "8 on the critical path")
        await press(app, "!")
        await sees(app, ">  ✗ load [02]")


async def test_a_preview_masks_the_secrets_that_a_task_wrote_into_its_files(workspace):
    workspace.store.secrets.set("TOKEN", "hunter2secret")
    execution = await workspace.run("""
        tasks:
          - id: write
            type: io.kestra.plugin.scripts.shell.Script
            taskRunner: {type: io.kestra.plugin.core.runner.Process}
            outputFiles: [a.csv, b.bin, c.csv]
            script: |
              printf 'key,n\\n{{ secret('TOKEN') }},1\\n' > a.csv
              printf 'ten bytes\\000{{ secret('TOKEN') }}' > b.bin
              printf '\\377\\376k\\000=\\0001\\000' > c.csv
    """)

    async with watching(workspace, "executions", execution.id) as app:
        await sees(app, "✓ write")
        await press(app, "enter", "]", "]", "enter")
        await sees(app, "******  1")
        await press(app, "]")
        await sees(app, "******,1")
        await press(app, "escape", "j", "enter")
        await sees(app, "ten bytes.******")
        await press(app, "escape", "j", "enter")
        await sees(app, "k=1", "not a table")


async def test_a_held_task_shows_how_it_would_render_and_the_gantt_turns_the_tabs(workspace):
    workspace.store.secrets.set("TOKEN", "hunter2secret")
    path = workspace.save_flow(LOOP)

    async with watching(workspace, "executions", size=(80, 24)) as app:
        await start(app, path, breakpoints={"fetch-data": Breakpoint(), "say": Breakpoint("02")})
        await sees(app, "BREAKPOINT: before fetch-data")
        await press(app, "]")
        await sees(app, "Not run yet", "→ ******")
        await press(app, "c")
        await sees(app, "BREAKPOINT: before say [02]", "→ reading green 02")
        assert app.screen.pane is app.screen.gantt

        await write(app, "=outputs['fetch-data'].values.")
        await sees(app, "rows   1204", "token  ******")
        await press(app, "f5")
        await sees(app, "✗ FAILED")


async def test_a_long_error_is_read_whole_and_the_run_key_starts_the_flow_afresh(workspace):
    text = THREE.replace("first.nope", "first.valeu")
    workspace.save_flow(text)
    execution = await workspace.run(text)

    async with watching(workspace, "executions", execution.id, size=(60, 24)) as app:
        await sees(app, '"value"?')
        await press(app, "ctrl+r")
        await until(app, lambda: app.flows.live and app.flows.live.execution.id != execution.id)
        await until(app, lambda: app.flows.live.execution.owner is None)


def test_typed_rows_are_previewed_as_they_read(tmp_path):
    (path := tmp_path / "a.ion").write_text('{fare: 1.10, day: 2026-01-03T09:00:00Z, note: "1.10"}\n')

    (row,) = read_entries(path, Masker())

    assert [value_text(cell) for cell in row.values()] == ["1.10", "2026-01-03T09:00:00Z", "1.10"]
