"""A full disk, a read-only workspace, a clock that jumps and a lost key: the right result, or a clear message."""

import asyncio
import os
import resource
import shutil
import subprocess
import time

import pytest

from engine import limits
from engine.execution.clock import Clock
from engine.execution.engine import Engine
from engine.execution.recovery import settle_orphans
from engine.execution.reruns import replay
from engine.model.records import State
from engine.store.purge import Selection, purge_in_batches
from tests.support.flows import flow, returns, shell, sleeps, task
from tests.support.workspace import FLOWDECK, eventually


def finished(process):
    out, errors = process.communicate()
    assert "Traceback" not in errors, errors
    return process.returncode, out + errors


@pytest.mark.parametrize("room", [0, 20_000, 150_000, 400_000])
def test_a_full_disk_stops_the_run_with_a_message_and_loses_nothing(workspace, room):
    effects = workspace.root.parent / "effects"
    steps = [shell(f"step{number}", f"echo {number} >> {effects}", "seq 30000") for number in range(4)]
    workspace.save_flow(flow(*steps))

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    workspace.environment["PYTHONDONTWRITEBYTECODE"] = "1"
    status, said = finished(workspace.spawn("run", "test.yaml", "--json", preexec_fn=fill))

    assert status != 0 and ("cannot use the store" in said or "cannot keep state" in said)
    settle_orphans(workspace)
    assert workspace.store.database.query("PRAGMA integrity_check") == [("ok",)]
    again = ("restart", "last") if workspace.store.executions.newest(1) else ("run", "test.yaml")
    assert workspace.cli(*again, "--json").returncode == 0
    # Only the task whose end could not be recorded runs twice.
    done = effects.read_text().split()
    assert sorted(set(done)) == ["0", "1", "2", "3"] and len(done) <= 5


async def test_a_purge_needs_far_less_room_than_it_frees(workspace):
    await workspace.run(flow(shell("flood", "head -c 30000000 /dev/urandom | base64")))
    workspace.close()
    store = workspace.state / "store.db"
    assert store.stat().st_size > 30 * limits.MIB

    await purge_in_batches(workspace.store, Selection(before=time.time()))

    assert store.with_name("store.db-wal").stat().st_size < 10 * limits.MIB
    workspace.close()
    assert store.stat().st_size < limits.MIB


@pytest.mark.parametrize("was_used", [False, True])
async def test_a_read_only_workspace_can_be_checked_and_says_why_it_cannot_run(workspace, was_used):
    # Root writes anywhere unless it gives up that right.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and not (shutil.which("setpriv") and subprocess.run([*as_user, "true"], check=False).returncode == 0):
        pytest.skip("root can write to a read-only folder")
    workspace.save_flow(text := flow(returns("a", "{{ kv('key') }}")))
    if was_used:
        await workspace.run(text)
        workspace.close()
    modes = {path: path.stat().st_mode for path in (workspace.root, *workspace.root.rglob("*"))}

    def ask(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return finished(subprocess.Popen([*as_user, *FLOWDECK, *arguments], env=workspace.environment, **pipes))

    try:
        for path, mode in modes.items():
            path.chmod(mode & ~0o222)
        checked, listed, ran = ask("validate", workspace.root), ask("executions"), ask("run", "test")
    finally:
        for path, mode in modes.items():
            path.chmod(mode)

    assert checked[0] == listed[0] == 0 and ("demo.test" in listed[1]) is was_used
    assert ran[0] == 2 and "make the workspace writable" in ran[1]


class JumpingClock(Clock):
    offset = 0

    def now(self):
        return super().now() + self.offset


@pytest.mark.parametrize(("duration", "jump"), [("PT1H", 7200), ("PT0.2S", -7200)], ids=["a laptop slept", "set back"])
async def test_a_wait_ends_although_the_clock_jumps(workspace, monkeypatch, duration, jump):
    monkeypatch.setattr("engine.execution.clock._LONGEST_NAP", 0.01)
    async with Engine(workspace, clock := JumpingClock()) as engine:
        run = await engine.start(workspace.document(flow(sleeps(duration=duration), returns("after"))))
        await eventually(lambda: "nap" in run.task_runs and run.task_runs["nap"].memory)
        clock.offset = jump
        execution = await asyncio.wait_for(run.wait(), 60)

    assert execution.state is State.SUCCESS
    assert execution.duration(0) >= 0


async def test_a_replay_runs_what_follows_although_the_clock_was_set_back(workspace):
    class Backwards(JumpingClock):
        def now(self):
            self.offset -= 60
            return super().now()

    first = await workspace.run(flow(returns("a"), returns("b"), returns("c")), Backwards())
    async with Engine(workspace) as engine:
        run = replay(engine, first.id, start="b")

    assert [each.source for each in workspace.result(run.execution.id).task_runs] == ["reuse", None, None]


@pytest.mark.parametrize("other_key", [None, "another key, long enough"])
def test_a_lost_key_is_named_and_all_else_still_works(workspace, other_key):
    workspace.store.secrets.set("TOKEN", "canary")
    cached = returns("cached", "plain", taskCache={"enabled": True})
    workspace.save_flow(flow(cached, task("set", "kv.Set", key="held", value="{{ secret('TOKEN') }}")))
    assert workspace.cli("run", "test.yaml").returncode == 0
    key = workspace.vault.key_path.rename(workspace.root.parent / "kept")
    workspace.environment |= {"FLOWDECK_KEY": other_key} if other_key else {}

    assert workspace.cli("show", "last").returncode == 0
    replayed, ran = workspace.cli("replay", "last"), workspace.cli("run", "test.yaml")

    assert (replayed.returncode, ran.returncode) == (2, 1)
    assert "restore" in replayed.stderr and "restore" in ran.stdout + ran.stderr
    assert workspace.result(workspace.store.executions.find("last").id).states() == {
        "cached": "SUCCESS",
        "set": "FAILED",
    }
    key.replace(workspace.vault.key_path)
    workspace.environment.pop("FLOWDECK_KEY", None)
    assert workspace.cli("restart", "last").returncode == 0
