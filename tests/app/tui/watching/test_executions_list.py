from tests.app.tui.watching.support import start, watching
from tests.support.pilot import press, sees, until, write

GOOD = """
    id: good
    tasks:
      - {id: say, type: io.kestra.plugin.core.log.Log, message: [before, "the Needle is here", after], level: DEBUG}
"""
FLAKY = """
    id: flaky
    tasks:
      - {id: read, type: io.kestra.plugin.core.debug.Return, format: "{{ kv('READY') }}"}
"""
PAUSED = """
    id: paused
    tasks:
      - {id: wait, type: io.kestra.plugin.core.flow.Pause}
"""


def states(workspace):
    return sorted(f"{each.flow_id} {each.state}" for each in workspace.store.executions.newest(100))


async def test_the_list_is_live_and_its_filter_rules_the_dashboard_and_bulk_actions(workspace):
    async with watching(workspace, "executions") as app:
        await sees(app, "Executions are listed here")
        for flow in (FLAKY, GOOD, FLAKY):
            await workspace.run(flow)
        await sees(app, "3 executions", "33% succeeded", 'there is no key "READY"')

        await write(app, "&state:faild")
        await sees(app, 'did you mean "failed"?')
        await press(app, "backspace")
        await write(app, "ed\n")
        await sees(app, "2 executions ─ state:failed", " 0% succeeded")

        workspace.store.kv.set("demo", "READY", "yes", "STRING")
        await press(app, "*")
        await sees(app, "2 marked")
        await press(app, "U")
        await sees(app, "Restart 2 executions?")
        await press(app, "y")
        await sees(app, "No execution passes state:failed")
        await until(app, lambda: states(workspace) == ["flaky SUCCESS", "flaky SUCCESS", "good SUCCESS"])


async def test_deleting_asks_first_and_leaves_what_is_under_way(workspace):
    await workspace.run(GOOD)

    async with watching(workspace, "executions", size=(80, 24)) as app:
        await start(app, workspace.save_flow(PAUSED))
        await sees(app, "PAUSED: at wait")
        await press(app, "escape")
        await sees(app, "2 executions", "‖ PAUSED")
        await press(app, "g", "space", "space", "d")
        await sees(app, "Delete 1 execution?", "The other 1")
        await press(app, "y")
        await sees(app, "━ 1 execution ━")
        await press(app, "p")
        await sees(app, "✓ SUCCESS")

    assert states(workspace) == ["paused SUCCESS"]


async def test_a_line_found_across_executions_opens_in_its_log(workspace):
    for flow in (GOOD, FLAKY, GOOD):
        await workspace.run(flow)

    async with watching(workspace, "executions") as app:
        await sees(app, "3 executions")
        await press(app, "F")
        await sees(app, "Search the logs")
        await write(app, "needle\n")
        await sees(app, "2 lines in 2 executions")
        await press(app, "enter")
        await sees(app, "DEBUG and up")
        await press(app, "y")

        assert app.clipboard == "the Needle is here"
