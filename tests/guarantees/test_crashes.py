"""SIGKILL at seeded moments. FLOWDECK_TEST_KILLS=1000 makes the long run."""

import os
import signal
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from engine.execution.recovery import settle_orphans
from engine.model.records import PASSED, State
from engine.store.owners import lock_names
from engine.workspace.saving import write_atomically
from tests.guarantees.killing import RandomFlows, exit_code, output_of, processes_of, start
from tests.support.flows import flow, shell, task
from tests.support.workspace import wait_until

KILLS_PER_SEED = 5
SEEDS = int(os.environ.get("FLOWDECK_TEST_KILLS", "20")) // KILLS_PER_SEED
KILLED = -signal.SIGKILL


@pytest.fixture(autouse=True)
def _private_temporary_folder(workspace, tmp_path):
    (tmp_path / "tmp").mkdir()
    workspace.environment["TMPDIR"] = str(tmp_path / "tmp")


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


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_killed_run_goes_on_with_nothing_lost_repeated_or_left(workspace, seed):
    random, kills = Random(seed), 0
    while kills < KILLS_PER_SEED:
        ordeal = Ordeal(workspace, random)
        while command := ordeal.next_command():
            is_doomed = kills < KILLS_PER_SEED and command[0] != "resume"
            process = start(workspace, command, random.randint(1, random.choice([40, 150, 300])) if is_doomed else None)
            ordeal.see_through(process)
            kills += process.exitcode == KILLED
            if command[0] == "resume":
                ordeal.see_through(Detached(workspace))
            ordeal.check()


class Detached:
    """Whichever engine works in the background."""

    def __init__(self, workspace):
        self._workspace = workspace

    def is_alive(self):
        return any(self._workspace.store.executions.owners())


@pytest.mark.parametrize("seed", range(max(SEEDS // 10, 2)))
def test_a_killed_detached_engine_loses_repeats_and_leaves_nothing(workspace, seed):
    random, executions = Random(f"detached {seed}"), workspace.store.executions
    ordeal = Ordeal(workspace, random, manual_pauses=False)
    assert exit_code(workspace, ["run", "main.yaml", "--detach"]) == 0
    moment = random.randint(2, 8)
    wait_until(lambda: executions.last_change() >= moment or not executions.owners())
    for owner in executions.owners():
        with suppress(ProcessLookupError):
            os.kill(int(owner.partition("-")[0]), signal.SIGKILL)
    ordeal.check()
    while command := ordeal.next_command():
        exit_code(workspace, command)
        ordeal.see_through(Detached(workspace))
        ordeal.check()


def moments(workspace, arguments, **options):
    """Run a command again and again, each time killed one step later, until it gets to its end."""
    moment = 0
    while (code := exit_code(workspace, arguments(moment := moment + 1), moment, **options)) == KILLED:
        yield moment
    assert code == 0 and moment > 3


def test_a_killed_write_to_the_kv_store_leaves_the_old_value_or_the_new(workspace):
    value = None
    for moment in moments(workspace, lambda moment: ["kv", "set", "demo", "count", moment]):
        entry = workspace.store.kv.get("demo", "count")
        assert (entry and entry.value) in (value, moment)
        value = entry and entry.value
    assert workspace.store.kv.get("demo", "count").value == moment + 1
    assert_nothing_is_left(workspace)


def test_a_store_whose_creation_is_killed_is_finished_by_the_next_command(workspace):
    for moment in range(1, 32, 1 if SEEDS > 10 else 3):
        exit_code(workspace, ["kv", "set", "demo", "first", "1"], moment)
        workspace.store.kv.set("demo", "second", 2, "NUMBER")
        assert (workspace.state / ".gitignore").read_text() == "*\n"
        workspace.close()
        workspace.state.rename(workspace.root.parent / f"state-{moment}")


def _save():
    write_atomically(Path("saved.yaml"), sys.argv[1].encode() * 100_000)


def test_a_killed_save_leaves_the_old_text_or_the_new(workspace):
    path = workspace.write("saved.yaml", text := "old")
    for moment in moments(workspace, lambda moment: [moment], work=_save):
        assert path.read_text() in (text, str(moment) * 100_000)
        text = path.read_text()


async def test_a_killed_purge_is_finished_by_the_next(workspace):
    text = flow(task("write", "storage.Write", content="data"), task("log", "log.Log", message="said"))
    await workspace.run(text)
    for _ in moments(workspace, lambda _: ["purge", "--older-than", "PT0S", "--yes"]):
        assert exit_code(workspace, ["purge", "--older-than", "PT0S", "--yes"]) == 0
        assert not [path for path in (workspace.state / "storage").rglob("*") if path.is_file()]
        for table in ("executions", "task_runs", "logs"):
            assert not workspace.store.database.query(f"SELECT * FROM {table}")
        await workspace.run(text)
    assert_nothing_is_left(workspace)


def test_twenty_processes_share_a_new_workspace_and_keep_to_a_concurrency_limit(workspace):
    busy = workspace.root.parent / "busy"
    alone = shell("alone", f"mkdir {busy}", f"rmdir {busy}")
    note = task("note", "kv.Put", key="seen", value={"{{ execution.id }}": "{{ secret('TOKEN') }}"})
    workspace.environment["SECRET_TOKEN"] = "Y2FuYXJ5"  # so that they also race to make the key
    workspace.save_flow(flow(alone, note, concurrency={"limit": 1}))

    processes = [start(workspace, ["run", "test.yaml"]) for _ in range(20)]
    wait_until(lambda: not any(process.is_alive() for process in processes), 240)

    assert [process.exitcode for process in processes] == [0] * 20, output_of(workspace)
    assert len(workspace.store.kv.get("demo", "seen").value) == 20
    assert_nothing_is_left(workspace)
