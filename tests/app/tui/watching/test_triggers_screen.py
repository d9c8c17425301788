import shlex
from contextlib import suppress

import httpx
import pytest

from app.server import control as server
from engine.errors import FlowdeckError
from engine.execution import control
from engine.scheduling.backfills import Backfills
from tests.app.tui.watching.support import watching
from tests.support.pilot import press, sees, until, write
from tests.support.workspace import wait_until

FLOW = """
    id: nightly
    inputs:
      - {id: color, type: STRING, defaults: green}
    tasks:
      - {id: say, type: io.kestra.plugin.core.log.Log, message: "{{ inputs.color }} {{ trigger.date ?? trigger.body }}"}
    triggers:
      - {id: monthly, type: io.kestra.plugin.core.trigger.Schedule, cron: "0 9 1 * *", timezone: UTC}
      - {id: hook, type: io.kestra.plugin.core.trigger.Webhook, key: a-long-enough-webhook-key}
"""


@pytest.fixture
def served(workspace):
    """A server that a test starts takes any free port. It ends with the test, and so does a backfill."""
    workspace.environment["FLOWDECK_PORT"] = "0"
    workspace.save_flow(FLOW)
    yield workspace
    for backfill in (each for each in Backfills(workspace).all() if not each.is_over):
        Backfills(workspace).set_status(backfill.id, "cancelled")
    for execution in workspace.store.executions.unfinished():
        with suppress(FlowdeckError):
            control.kill(workspace, execution.id)
    server.stop(workspace)
    wait_until(lambda: server.status(workspace) is None)


def logged(workspace):
    executions = workspace.store.executions.newest(100)
    return sorted(line for each in executions for line in workspace.result(each.id).log("say"))


async def test_a_schedule_is_fired_by_hand_and_backfilled_without_the_date_that_succeeded(served):
    async with watching(served, "triggers", size=(80, 24)) as app:
        await sees(app, "nightly.monthly", "nothing fires until")
        await press(app, "f")
        await sees(app, "Fire nightly.monthly")
        await write(app, "2025-02-01 09:00\tcolor=red\n")
        await sees(app, "✓ SUCCESS", "red 2025-02-01T09:00")

        await press(app, "escape", "B")
        await sees(app, "Backfill nightly.monthly")
        await write(app, "2025-01-01\t2024-03-31")
        await sees(app, "swap its start and end")
        await press(app, *["backspace"] * 7)
        await write(app, "5-03-31")
        await sees(app, "2 executions", "1 of the range already succeeded", "Sat 2025-03-01 09:00 UTC")
        await press(app, "enter")
        await until(app, lambda: [each.status for each in Backfills(served).all()] == ["done"])
        await press(app, "enter")
        await sees(app, "Backfill, done", "2/2")
        await write(app, "/lists them\n\n")
        await sees(app, "3 executions ─ flow:demo.nightly trigger:monthly")
        await press(app, "escape")
        await sees(app, "━ 3 executions ━")

    assert [line[:16].strip("T") for line in logged(served)] == [
        "green 2025-01-01",
        "green 2025-03-01",
        "red 2025-02-01T0",
    ]


async def test_a_backfill_shows_its_progress_and_is_paused_and_cancelled(served):
    served.save_flow(FLOW.replace("tasks:", "tasks:\n      - {id: wait, type: io.kestra.plugin.core.flow.Pause}"))

    async with watching(served, "triggers") as app:
        await sees(app, "nightly.monthly")
        await press(app, "B")
        await sees(app, "From")
        await write(app, "2020-01-01\t2024-12-31\n")
        await sees(app, "0/60", "‖ PAUSED")
        await press(app, "p")
        await sees(app, "Backfill, paused")
        await press(app, "x")
        await sees(app, "Cancel the backfill?")
        await press(app, "y")
        await sees(app, "Backfill, cancelled")

    assert [each.status for each in Backfills(served).all()] == ["cancelled"]


async def test_the_server_is_started_and_its_webhook_called_disabled_and_stopped(served):
    async with watching(served, "triggers") as app, httpx.AsyncClient(trust_env=False) as client:
        await sees(app, "nightly.hook", "serve: off")
        await press(app, "S")
        await sees(app, "serve: on", "serving at http://127.0.0.1:")
        await press(app, "j", "Y")
        url = shlex.split(app.clipboard)[-1]
        assert url.startswith(server.status(served).url)

        assert (await client.post(url, content="ping")).is_success
        await sees(app, "Last", "✓ SUCCESS")
        assert logged(served) == ["green ping"]

        await press(app, "space")
        await sees(app, "[ ]  nightly.hook", "switched off by hand")
        await press(app, "S")
        await sees(app, "serve: off")
