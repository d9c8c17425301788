"""The app under a SIGKILL, a flood of log and a canary."""

import signal
from random import Random

import psutil
import pytest

from engine.masking import MASK
from engine.model.records import State
from tests.app.tui.watching.support import watching
from tests.guarantees.canaries import CANARIES, assert_hidden, assert_not_stored, journey
from tests.guarantees.ordeal import SEEDS, Detached, Ordeal
from tests.support.flows import flow, shell
from tests.support.pilot import opened, press, screen_text, sees, until, write
from tests.support.terminal import FLOWDECK, Terminal, needs_tmux
from tests.support.workspace import wait_until


@needs_tmux
@pytest.mark.parametrize("seed", range(max(SEEDS // 10, 1)))
@pytest.mark.usefixtures("private_temporary_folder")
def test_an_execution_goes_on_to_its_end_when_the_app_is_killed(workspace, seed):
    random, executions = Random(f"app {seed}"), workspace.store.executions
    ordeal, moment = Ordeal(workspace, random, manual_pauses=False), random.randint(1, 8)

    with Terminal(FLOWDECK, "main.yaml", cwd=workspace.root, env=workspace.environment) as terminal:
        terminal.sees("main.yaml", "No problems.")
        terminal.press("C-r")
        wait_until(lambda: ordeal.execution and (executions.last_change() >= moment or ordeal.execution.ended))
        (app,) = psutil.Process(int(terminal.tmux("display", "-p", "#{pane_pid}"))).children()
        app.send_signal(signal.SIGKILL)

    ordeal.see_through(Detached(workspace))
    ordeal.check()
    assert ordeal.execution.state is State.SUCCESS


async def test_the_app_answers_keys_during_a_flood_of_log(workspace):
    path = workspace.save_flow(flow(shell("flood", "yes $(echo POURING-IN | tr A-Z a-z)", timeout="PT2M")))

    async with opened(workspace, path) as app:
        await press(app, "ctrl+r")
        await until(app, lambda: screen_text(app).count("pouring-in") > 3)
        await write(app, "# still typing")
        await sees(app, "# still typing")
        workspace.kill_leftovers()
        await sees(app, "KILLED")


async def test_no_view_or_export_of_the_app_shows_a_secret(workspace):
    workspace.store.secrets.set("CANARY", canary := CANARIES["WIDE"])
    workspace.save_flow(text := journey(workspace))
    result = await workspace.run(text)

    async with watching(workspace, "executions", result.id) as app:
        await sees(app, "arrive")
        await press(app, "g")
        shown = []
        for _ in result.task_runs:
            await press(app, "shift+tab")
            for _tab in range(6):
                await press(app, "]")
                shown.append(screen_text(app))
            await press(app, "tab", "j")
        await press(app, "tab", "A", "W")
        await sees(app, "Save the log")
        await write(app, "saved.log\n")
        await sees(app, "Saved saved.log")
        await press(app, "3")
        await sees(app, "held", MASK)
        shown.append(screen_text(app))

    saved = (workspace.root / "saved.log").read_text()
    assert MASK in saved and sum(MASK in screen for screen in shown) > len(result.task_runs)
    assert_hidden(canary, "\n".join([*shown, saved]))
    assert_not_stored(workspace, canary)
