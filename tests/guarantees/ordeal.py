"""What must hold after each kill. FLOWDECK_TEST_KILLS=1000 makes the long run."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from engine.execution.recovery import settle_orphans
from engine.model.records import PASSED, State
from engine.store.owners import lock_names
from tests.guarantees.killing import RandomFlows, exit_code, output_of, processes_of
from tests.support.workspace import wait_until

KILLS_PER_SEED = 5
SEEDS = int(os.environ.get("FLOWDECK_TEST_KILLS", "20")) // KILLS_PER_SEED


def assert_nothing_is_left(workspace):
    """The watchdog ends the processes by itself, and the next command to look settles the rest."""
    wait_until(lambda: not processes_of(workspace))
    wait_until(lambda: not settle_orphans(workspace) and not lock_names(workspace.state))
    database = workspace.store.database
    assert database.query("PRAGMA integrity_check") == [("ok",)]
    assert not list(Path(workspace.environment["TMPDIR"]).iterdir())
    assert not list(workspace.state.glob("owners/*"))
    assert not database.query("SELECT id FROM executions WHERE has_slot AND state != 'PAUSED'")
    for execution in workspace.store.executions.newest(1000):
        if execution.state is not State.PAUSED:
            assert execution.ended and execution.owner is None
            assert all(each.ended for each in workspace.store.executions.task_runs(execution.id))


class Ordeal:
    """Takes one execution of a random flow to its end, through kills, and checks the promises after each."""

    def __init__(self, workspace, random, manual_pauses=True):
        self.workspace, self.flows = workspace, RandomFlows(workspace, random, manual_pauses)
        self._earlier = {each.id for each in workspace.store.executions.newest(1000)}
        self._finished = {}

    @property
    def execution(self):
        found = self.workspace.store.executions.newest(1, "demo", "main")
        return found[0] if found and found[0].id not in self._earlier else None

    def next_command(self):
        if (execution := self.execution) is None:
            return ["run", "main.yaml"]
        return {State.FAILED: ["restart", execution.id], State.PAUSED: ["resume", execution.id]}.get(execution.state)

    def see_through(self, process):
        """Wait for a command, and answer the pauses that only a person can."""

        def is_over():
            if (execution := self.execution) and execution.state is State.PAUSED and process.is_alive():
                task_runs = self.workspace.store.executions.task_runs(execution.id)
                if any(each.state is State.PAUSED and "until#" not in str(each.memory) for each in task_runs):
                    exit_code(self.workspace, ["resume", execution.id])
            return not process.is_alive()

        wait_until(is_over, 240)
        assert "Traceback" not in output_of(self.workspace)

    def check(self):
        assert_nothing_is_left(self.workspace)
        executions, effects = self.workspace.store.executions, Counter(self.flows.effects.read_text().split())
        assert {name: effects[name] for name in self._finished} == self._finished, "a finished task ran again"
        for execution in executions.newest(1000):
            assert execution.state is not State.FAILED or "interrupted" in execution.error
            passed = (each.id for each in executions.task_runs(execution.id) if each.state in PASSED)
            self._finished |= {name: effects[name] for name in passed}
        if self.next_command() is None:
            assert self.execution.state is State.SUCCESS
            assert len(effects) == self.flows.scripts, "a script was left out, or ran under two task runs"


class Detached:
    """Whichever engine works in the background."""

    def __init__(self, workspace):
        self._workspace = workspace

    def is_alive(self):
        def is_engine(process):
            with suppress(psutil.Error):
                return "engine.execution.detached_process" in process.cmdline()

        return any(map(is_engine, processes_of(self._workspace)))
