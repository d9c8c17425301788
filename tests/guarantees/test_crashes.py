"""SIGKILL at seeded moments, in runs, saves, writes and purges."""

import os
import signal
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from engine.model.records import State
from engine.workspace.saving import write_atomically
from tests.guarantees.killing import exit_code, output_of, start
from tests.guarantees.ordeal import KILLS_PER_SEED, SEEDS, Detached, Ordeal, assert_nothing_is_left
from tests.support.flows import flow, shell, task
from tests.support.workspace import wait_until

KILLED = -signal.SIGKILL

pytestmark = pytest.mark.usefixtures("private_temporary_folder")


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
            # A resume that finds the owner dead starts an engine, also one that was meant for the killed command.
            ordeal.see_through(Detached(workspace))
            ordeal.check()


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


def test_a_resume_goes_through_although_the_owner_dies_before_it_acts(workspace):
    workspace.save_flow(flow(task("wait", "flow.Pause")))
    executions, owner = workspace.store.executions, start(workspace, ["run", "test.yaml"])
    wait_until(lambda: any(each.state is State.PAUSED for each in executions.newest(1)))

    # Holding the store keeps the owner from being stopped in the middle of a write.
    with workspace.store.database.transaction():
        os.kill(owner.pid, signal.SIGSTOP)
    resuming = start(workspace, ["resume", "last"])
    wait_until(lambda: workspace.store.database.query("SELECT 1 FROM signals"))
    owner.kill()
    resuming.join()

    assert resuming.exitcode == 0
    assert_nothing_is_left(workspace)
    assert executions.find("last").state is State.SUCCESS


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


@pytest.mark.parametrize("text", ["old", None], ids=["a file that is there", "a new file"])
def test_a_killed_save_leaves_the_old_text_or_the_new_and_no_draft_outlasts_the_next(workspace, text):
    path = workspace.write("saved.yaml", text) if text else workspace.root / "saved.yaml"
    for moment in moments(workspace, lambda moment: [moment], work=_save):
        before, text = text, path.read_text() if path.exists() else None
        assert text in (before, str(moment) * 100_000)
    assert list(workspace.root.iterdir()) == [path]


def test_saves_of_one_file_at_the_same_time_each_leave_it_whole(workspace):
    path = workspace.root / "saved.yaml"

    def save(number):
        write_atomically(path, bytes([number]) * 100_000)
        return Counter(path.read_bytes()).most_common(1)[0][1]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(save, range(24))) == {100_000}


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
