from tests.support.terminal import FLOWDECK, Terminal, needs_tmux

FOUR_TASKS = """
    id: sales
    namespace: demo
    pluginDefaults:
      - type: io.kestra.plugin.scripts.shell
        values: {taskRunner: {type: io.kestra.plugin.core.runner.Process}}
    tasks:
      - id: fetch
        type: io.kestra.plugin.scripts.shell.Script
        script: |
          echo fetched >> TALLY
          echo '::{"outputs": {"total": 84}}::'
      - id: count
        type: io.kestra.plugin.core.output.OutputValues
        values: {shops: 4, closed: 0}
      - id: average
        type: io.kestra.plugin.scripts.shell.Script
        env: {REGION: "north-{{ flow.id }}"}
        script: |
          echo kept > clue.txt
          echo $(( {{ outputs.fetch.vars.total }} / {{ outputs.count.values.closed }} ))
      - id: report
        type: io.kestra.plugin.core.debug.Return
        format: "total {{ outputs.fetch.vars.total }}"
"""


@needs_tmux
def test_a_failure_is_held_understood_mended_rerun_and_kept_as_a_test(workspace, tmp_path):
    tally = tmp_path / "tally"
    path = workspace.write("sales.yaml", FOUR_TASKS.replace("TALLY", str(tally)))

    with Terminal(FLOWDECK, path, cwd=workspace.root, env=workspace.environment) as terminal:
        terminal.sees("id: sales", "Debug")
        terminal.press("F5")
        terminal.sees("1 held")
        terminal.press("F6", "E")
        terminal.sees("BREAKPOINT: average failed", "echo $(( 84 / 0 ))")

        terminal.type("=outputs.count.values.shops * 10\r")
        terminal.sees("40   (integer)")
        terminal.press("F6")
        terminal.type("$")
        terminal.sees("The working folder of average")
        terminal.type('echo "$(cat clue.txt) in $REGION"; cat "$SCRIPT"\r')
        terminal.sees("kept in north-sales", "echo $(( 84 / 0 ))")
        terminal.type("exit\r")
        terminal.sees("BREAKPOINT: average failed")

        terminal.press("e")
        terminal.sees("[1 Flows]", "15:5")
        terminal.press(*["Down"] * 5, "End", *["Left"] * 6, *["BSpace"] * 6)
        terminal.type("shops")
        terminal.sees("values.shops }}")
        terminal.press("C-s", "F8")
        terminal.sees("✓ SUCCESS")
        terminal.press("F6", "E")
        terminal.sees("fetch =", "count =", "✓ average", "✓ report")
        assert tally.read_text() == "fetched\n"

        terminal.press("T")
        terminal.sees("Saved sales.test.yaml")
        assert "1 passed, 0 failed" in workspace.cli("test").stdout

        path.write_text(path.read_text().replace("total {{", "sum {{"))
        broken = workspace.cli("test")
        assert (broken.returncode, "sum 84" in broken.stdout) == (1, True)
        terminal.press("V")
        terminal.sees("0 passed, 1 failed", "total 84", "sum 84")
