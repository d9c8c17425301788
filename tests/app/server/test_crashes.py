"""The server is killed at seeded moments. FLOWDECK_TEST_KILLS says how often: the full check is 100."""

import itertools
import os
import random
import signal
import subprocess
import threading
from collections import Counter
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from engine.scheduling.backfills import Backfills
from engine.scheduling.timetable import timetable_of
from tests.support.flows import calls, flow, returns, shell, task
from tests.support.serving import Server, condition, dates_of, executions_of, schedule, serving, webhook
from tests.support.workspace import wait_until

KILLS = int(os.environ.get("FLOWDECK_TEST_KILLS", "3"))
DATES_TO_BACKFILL = 12 * KILLS


def noting(workspace, task_id):
    """A task that notes each of its starts."""
    return shell(task_id, f"echo {{{{ execution.id }}}} {task_id} >> {workspace.root}/starts", "sleep 0.02")


def save_flows(workspace):
    work = noting(workspace, "one"), noting(workspace, "two")
    limit = {"limit": 2, "behavior": "QUEUE"}
    workspace.save_flow(flow(*work, id="ticks", triggers=[schedule("* * * * * *", withSeconds=True)]))
    workspace.save_flow(flow(work[0], calls("call", "child"), id="hooked", concurrency=limit, triggers=[webhook()]))
    workspace.save_flow(flow(work[1], id="child"))
    after = task("after", "trigger.Flow", conditions=[condition("ExecutionFlow", namespace="demo", flowId="ticks")])
    workspace.save_flow(flow(returns("work"), id="follower", triggers=[after]))
    past = workspace.save_flow(
        flow(*work, id="past", concurrency={"limit": 1}, triggers=[schedule("0 * * * *", disabled=True)])
    )
    timetable, backfills = timetable_of(workspace, workspace.flows.load(past)), Backfills(workspace)
    end = datetime(2020, 1, 1, tzinfo=UTC) + timedelta(hours=DATES_TO_BACKFILL - 1)
    return backfills.create(timetable, backfills.plan(timetable, "2020-01-01", end.isoformat()))


def call_until_it_dies(server, numbers, accepted, pace):
    while server.process.poll() is None:
        try:
            number = next(numbers)
            if server.stranger.post("/executions/webhook/demo/hooked/sesame", content=str(number)).is_success:
                accepted.append(str(number))
        except httpx.TransportError:
            return
        threading.Event().wait(pace.random() * 0.3)


def finished_tasks(workspace):
    executions = workspace.store.executions
    return {
        f"{execution.id} {task_run.task_id}"
        for execution in executions.unfinished()
        for task_run in executions.task_runs(execution.id)
        if task_run.ended
    }


def starts(workspace):
    path = workspace.root / "starts"
    return Counter(path.read_text().splitlines() if path.exists() else [])


def assert_consecutive(dates, step):
    instants = [datetime.fromisoformat(date) for date in dates]
    assert instants == [instants[0] + step * count for count in range(len(instants))]


@pytest.mark.timeout(120 + 15 * KILLS)
def test_nothing_is_lost_doubled_or_left_behind(workspace, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    workspace.environment["TMPDIR"] = str(scratch)
    backfill, moments, numbers, accepted = save_flows(workspace), random.Random(7), itertools.count(), []
    starts_when_finished = {}
    for kill in range(KILLS):
        server = Server(workspace)
        killer = threading.Timer(moments.random() * 1.2, server.process.kill)
        killer.start()
        call_until_it_dies(server, numbers, accepted, random.Random(kill))
        killer.join()
        server.end(signal.SIGKILL)
        assert "Traceback" not in server.log and "ERROR" not in server.log, server.log
        started = starts(workspace)
        starts_when_finished = {name: started[name] for name in finished_tasks(workspace)} | starts_when_finished

    with serving(workspace, "--drain", "60"):
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        wait_until(lambda: Backfills(workspace).find(backfill.id).status == "done", 60 + 5 * KILLS)
        wait_until(lambda: dates_of(workspace, "ticks")[-1:] > [now], 60 + 5 * KILLS)
        assert workspace.cli("triggers", "disable", "ticks").returncode == 0
        wait_until(
            lambda: (
                not workspace.store.executions.unfinished()
                and len(executions_of(workspace, "follower")) >= len(executions_of(workspace, "ticks"))
            ),
            60 + 5 * KILLS,
        )

    assert {each.state for each in workspace.store.executions.select("")} == {"SUCCESS"}
    assert_consecutive(dates_of(workspace, "ticks"), timedelta(seconds=1))
    assert_consecutive(dates_of(workspace, "past"), timedelta(hours=1))
    assert len(dates_of(workspace, "past")) == Backfills(workspace).find(backfill.id).done == DATES_TO_BACKFILL

    hooked = executions_of(workspace, "hooked")
    bodies = [each.trigger["body"] for each in hooked]
    assert accepted and set(accepted) <= set(bodies) and len(set(bodies)) == len(bodies)
    assert sorted(each.parent_id for each in executions_of(workspace, "child")) == sorted(each.id for each in hooked)
    followed = [each.trigger["executionId"] for each in executions_of(workspace, "follower")]
    assert sorted(followed) == sorted(each.id for each in executions_of(workspace, "ticks"))

    started = starts(workspace)
    assert {name: started[name] for name in starts_when_finished} == starts_when_finished
    for execution in workspace.store.executions.select(""):
        for task_run in workspace.store.executions.task_runs(execution.id):
            assert [each.state for each in task_run.attempts].count("SUCCESS") == 1
            assert started[f"{execution.id} {task_run.task_id}"] <= len(task_run.attempts)

    assert workspace.store.database.query("SELECT count(*) FROM executions WHERE has_slot") == [(0,)]
    assert not list((workspace.state / "owners").glob("[!.]*")) and not list(scratch.iterdir())
    assert str(tmp_path) not in subprocess.check_output(["ps", "-Aww", "-o", "args"], text=True)
    print(f"{KILLS} kills:", Counter(each.flow_id for each in workspace.store.executions.select("")))
    print("tasks that were in flight and ran again:", sum(count > 1 for count in started.values()))


@pytest.mark.timeout(120 + 15 * KILLS)
def test_no_container_is_left_behind(workspace, docker):
    script = "{{ kv('done', errorOnMissing=false) == true ? 'true' : 'sleep 300' }}"
    runner = {"type": "io.kestra.plugin.scripts.runner.docker.Docker", "pullPolicy": "NEVER"}
    work = task(
        "work", "io.kestra.plugin.scripts.shell.Commands", taskRunner=runner, containerImage="ubuntu", commands=[script]
    )
    workspace.save_flow(flow(work, triggers=[webhook()]))
    moments = random.Random(7)
    for kill in range(max(KILLS // 5, 1)):
        server = Server(workspace)
        if kill == 0:
            server.stranger.post("/executions/webhook/demo/test/sesame")
            wait_until(docker.containers)
        threading.Event().wait(moments.random())
        server.end(signal.SIGKILL)
    workspace.store.kv.set("demo", "done", True, "BOOLEAN")
    with serving(workspace):
        wait_until(lambda: executions_of(workspace)[0].state == "SUCCESS")
    wait_until(lambda: not docker.containers())
