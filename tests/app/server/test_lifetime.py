import os
import signal
import socket

from app.server import control
from tests.support.flows import flow, returns, shell, task
from tests.support.serving import Server, SetClock, dates_of, executions_of, schedule, serving, webhook
from tests.support.shared_flows import shared_flow
from tests.support.workspace import wait_until

HOOK = "/executions/webhook/demo/test/sesame"


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def gated(workspace):
    """A flow that notes each start of its two tasks, of which the second waits for a file."""
    notes, gate = workspace.root / "notes", workspace.root / "gate"
    wait = shell("wait", f"echo wait >> {notes}", f"until [ -e {gate} ]; do sleep 0.02; done")
    workspace.save_flow(flow(shell("first", f"echo first >> {notes}"), wait, triggers=[webhook()]))
    return lambda: notes.read_text().split() if notes.exists() else [], gate


def test_sigterm_lets_executions_end_and_takes_no_more(workspace):
    notes, gate = gated(workspace)
    with serving(workspace, "--drain", "600") as server:
        server.stranger.post(HOOK)
        wait_until(lambda: "wait" in notes())
        server.process.terminate()
        wait_until(lambda: server.stranger.get(f"{server.url}/health").status_code == 503)
        assert server.stranger.post(HOOK).status_code == 503
        gate.touch()
        assert server.process.wait(60) == 0

    assert [each.state for each in executions_of(workspace)] == ["SUCCESS"]


def test_what_outlasts_the_drain_goes_on_under_the_next_server(workspace):
    notes, gate = gated(workspace)
    with serving(workspace) as server:
        server.stranger.post(HOOK)
        wait_until(lambda: "wait" in notes())
    gate.touch()
    with serving(workspace):
        wait_until(lambda: executions_of(workspace)[0].state == "SUCCESS")

    assert notes() == ["first", "wait", "wait"]


def test_a_paused_execution_does_not_hold_up_the_drain(workspace):
    workspace.save_flow(flow(task("hold", "flow.Pause"), triggers=[webhook(wait=True)]))
    with serving(workspace, "--drain", "600") as server:
        server.stranger.post(HOOK)

    assert [each.state for each in executions_of(workspace)] == ["PAUSED"]


def test_two_servers_fire_each_date_once_and_one_outlives_the_other(workspace):
    workspace.save_flow(flow(returns("work"), triggers=[schedule("* * * * * *", withSeconds=True)]))
    with serving(workspace) as first, serving(workspace) as second:
        assert "stands by" in wait_until(lambda: second.log)
        fired = len(dates_of(workspace))
        wait_until(lambda: len(dates_of(workspace)) > fired)
        first.end(signal.SIGKILL)
        fired = len(dates_of(workspace))
        wait_until(lambda: len(dates_of(workspace)) > fired)

    seconds = [int(date[17:19]) for date in dates_of(workspace)]
    assert seconds == [(seconds[0] + step) % 60 for step in range(len(seconds))]


def test_a_detached_server_is_found_and_stopped(workspace):
    try:
        assert "serving at" in workspace.cli("serve", "--detach", "--port", "0").stdout
        assert control.status(workspace).url in workspace.cli("serve", "--status").stdout
    finally:
        workspace.cli("serve", "--stop")
    assert workspace.cli("serve", "--status").returncode == 1


def test_a_port_in_use_is_named(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = workspace.cli("serve", "--detach", "--port", taken.getsockname()[1])

    assert (result.returncode, "the port is in use" in result.stderr, "--port" in result.stderr) == (2, True, True)


async def test_retention_purges_only_when_it_is_clearly_set(workspace):
    await workspace.run(flow(returns("work")), SetClock("2020-01-01T00:00Z"))
    await workspace.run(flow(returns("work"), id="recent"))
    with serving(workspace) as server:
        assert server.api.get("/executions/search").json()["total"] == 2
    workspace.write("flowdeck.toml", "retention = 30")
    assert "P30D" in workspace.cli("purge", "--yes").stderr
    workspace.write("flowdeck.toml", 'retention = "P30D"')
    with serving(workspace):
        wait_until(lambda: not executions_of(workspace))
    assert executions_of(workspace, "recent")


def test_the_reported_queue_goes_on_after_kills_and_a_crash(workspace):
    pids = workspace.root / "pids"
    workspace.write(
        "flow.yaml", shared_flow("reports/kill-frees-slot", {"- sleep 300": f"- echo $$ >> {pids}; exec sleep 300"})
    )

    def states():
        found = [each.state for each in executions_of(workspace, "kill-frees-slot")]
        assert found.count("RUNNING") <= 1
        return " ".join(found)

    def sleepers(count):
        """The process of each start so far, once there have been so many."""
        return wait_until(
            lambda: pids.exists() and len(found := pids.read_text().split()) == count and [*map(int, found)]
        )

    server = Server(workspace)
    try:
        a, b, c, _ = (server.api.post("/executions/reports/kill-frees-slot").json()["id"] for _ in range(4))
        wait_until(lambda: states() == "RUNNING QUEUED QUEUED QUEUED" and sleepers(1))
        server.api.delete(f"/executions/{b}/kill")
        wait_until(lambda: states() == "RUNNING KILLED QUEUED QUEUED")
        assert not workspace.result(b).task_runs
        server.api.delete(f"/executions/{a}/kill")
        wait_until(lambda: states() == "KILLED KILLED RUNNING QUEUED" and not is_alive(sleepers(2)[0]))
    finally:
        server.end(signal.SIGKILL)
    with serving(workspace) as server:
        wait_until(lambda: states() == "KILLED KILLED RUNNING QUEUED" and is_alive(sleepers(3)[2]))
        server.api.delete(f"/executions/{c}/kill")
        wait_until(lambda: states() == "KILLED KILLED KILLED RUNNING" and sleepers(4))
    wait_until(lambda: not any(map(is_alive, sleepers(4))))
