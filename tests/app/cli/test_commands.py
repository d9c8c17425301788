"""The command line's contract, through the real command."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import psutil

from tests.support.flows import fails, flow, returns, shell, sleeps, task
from tests.support.workspace import wait_until


def latest(workspace, state, address=None):
    def found():
        newest = workspace.store.executions.newest(1)
        result = newest and workspace.result(newest[0].id)
        return result if result and (result.states().get(address) if address else result.state) == state else None

    return wait_until(found)


def sleeper(workspace):
    """A saved flow whose script notes its child's process id, and a function that waits for that."""
    note = workspace.root / "pid"
    path = workspace.save_flow(
        flow(returns("first"), shell("long", f"test -e {note} || {{ sleep 600 & echo $! > {note}; wait; }}"))
    )
    return path, lambda: psutil.Process(int(wait_until(lambda: note.exists() and note.read_text().strip())))


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_run_prints_json_alone_and_the_other_commands_agree(workspace):
    say = task("say", "log.Log", message="hello {{ inputs.name }}")
    workspace.save_flow(flow(say, inputs=[{"id": "name", "type": "STRING"}]))

    done = workspace.cli("run", "demo.test", "-i", "name=a=b", "--label", "team=data", "--json")

    execution = json.loads(done.stdout)
    assert (done.returncode, execution["state"]["current"], execution["inputs"]) == (0, "SUCCESS", {"name": "a=b"})
    assert {"key": "team", "value": "data"} in execution["labels"]
    assert json.loads(workspace.cli("show", execution["id"][:6], "--json").stdout) == execution
    assert [each["id"] for each in json.loads(workspace.cli("executions", "--json").stdout)] == [execution["id"]]
    line = json.loads(workspace.cli("logs", "last", "--json").stdout)
    assert (line["level"], line["taskId"], line["message"]) == ("INFO", "say", "hello a=b")
    assert workspace.cli("eval", "inputs.name | upper", "--execution", "last").stdout == "A=B\n"


def test_a_piped_run_prints_plain_harmless_lines_and_exits_1_on_failure(workspace):
    path = workspace.save_flow(flow(shell("paint", r"printf '\033[2Jred\007\n'"), fails()))

    done = workspace.cli("run", path)

    assert done.returncode == 1
    assert "INFO  paint  red\n" in done.stdout
    assert "\x1b" not in done.stdout
    assert "FAILED  demo.test" in done.stdout.splitlines()[-1]


def test_a_refused_run_exits_2_with_the_place_and_makes_no_execution(workspace):
    path = workspace.save_flow(flow(returns("a"), inputs=[{"id": "n", "type": "INT"}]))

    done = workspace.cli("run", path.name, "-i", "n=many", "--json")

    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith('test.yaml:1:17: error: input "n": expected a whole number, not "many"')
    assert workspace.cli("executions", "--json").stdout == "[]\n"


def test_ctrl_c_kills_the_execution_and_its_processes(workspace):
    path, child_of = sleeper(workspace)
    running = workspace.spawn("run", path)
    child = child_of()

    running.send_signal(signal.SIGINT)

    assert "KILLED" in running.communicate()[0]
    assert running.returncode == 1
    wait_until(lambda: is_gone(child))


def test_a_run_that_was_killed_outright_leaves_nothing_and_can_be_restarted(workspace):
    path, child_of = sleeper(workspace)
    running = workspace.spawn("run", path)
    child = child_of()
    folder = child.cwd()

    running.kill()
    running.communicate()

    wait_until(lambda: "interrupted" in workspace.cli("executions").stdout)
    assert is_gone(child)
    assert not Path(folder).exists()
    assert workspace.cli("restart", "last").returncode == 0
    assert [len(each.attempts) for each in latest(workspace, "SUCCESS").task_runs] == [1, 2]


def test_a_detached_run_goes_on_and_can_be_killed_from_elsewhere(workspace):
    execution_id = workspace.cli("run", workspace.save_flow(flow(sleeps())), "--detach").stdout.strip()
    latest(workspace, "RUNNING", "nap")
    following = workspace.spawn("logs", execution_id, "-f")

    assert "KILLED" in workspace.cli("kill", execution_id).stdout
    assert "Waiting for PT1H" in following.communicate()[0]


def test_a_pause_outlives_its_process(workspace):
    pause = task("ask", "flow.Pause", onResume=[{"id": "ok", "type": "BOOL"}])
    running = workspace.spawn("run", workspace.save_flow(flow(pause, returns("use", "{{ outputs.ask.onResume.ok }}"))))
    latest(workspace, "PAUSED")
    running.kill()
    running.communicate()

    assert workspace.cli("resume", "last", "-i", "ok=yes").returncode == 0

    assert latest(workspace, "SUCCESS").outputs_of("use") == {"value": "true"}


def test_a_concurrency_slot_is_held_across_processes_and_freed_by_a_crash(workspace):
    nap = sleeps(duration="{{ inputs.wait }}")
    path = workspace.save_flow(flow(nap, concurrency={"limit": 1}, inputs=[{"id": "wait", "type": "DURATION"}]))
    first = workspace.spawn("run", path, "-i", "wait=PT1H")
    latest(workspace, "RUNNING", "nap")
    second = workspace.spawn("run", path, "-i", "wait=PT0S")
    latest(workspace, "QUEUED")

    first.kill()
    first.communicate()

    second.communicate()
    assert second.returncode == 0


def test_replay_can_take_the_saved_file(workspace):
    workspace.cli("run", workspace.save_flow(flow(returns("a"), fails("b"))))
    workspace.save_flow(flow(returns("a"), returns("b")))

    assert workspace.cli("replay", "last").returncode == 1
    assert workspace.cli("replay", "last", "--from", "b", "--latest").returncode == 0


def test_watch_runs_again_at_each_save(workspace):
    watching = workspace.spawn("run", workspace.save_flow(flow(fails())), "--watch")
    latest(workspace, "FAILED")

    workspace.save_flow(flow(returns("a")))

    latest(workspace, "SUCCESS")
    watching.kill()
    watching.communicate()


def test_kv_values_keep_their_look(workspace):
    for key, value in (("n", "12"), ("zip", "01234"), ("map", '{"a":null}')):
        workspace.cli("kv", "set", "demo", key, value)

    listed = json.loads(workspace.cli("kv", "list", "--json").stdout)

    assert [(each["key"], each["value"]) for each in listed] == [("map", {"a": None}), ("n", 12), ("zip", "01234")]
    assert workspace.cli("kv", "get", "demo.child", "zip").stdout == "01234\n"
    assert [workspace.cli("kv", "delete", "demo", "n").returncode for _ in range(2)] == [0, 1]


def test_a_secret_is_read_from_stdin_and_never_shown(workspace):
    workspace.cli("secret", "set", "TOKEN", stdin="tide-pool\n")

    assert workspace.store.secrets.reveal("TOKEN") == "tide-pool"
    assert workspace.cli("eval", "secret('TOKEN') | upper").stdout == "******\n"
    assert "tide" not in workspace.cli("secret", "set", "OTHER", "tide-pool").stderr
    assert json.loads(workspace.cli("secret", "list", "--json").stdout) == [{"name": "TOKEN", "source": "store"}]


def test_a_closed_pipe_ends_a_command_quietly(workspace):
    workspace.cli("run", workspace.save_flow(flow(shell("count", "seq 100000"))), "--json")
    printing = workspace.spawn("logs", "last")

    printing.stdout.readline()
    printing.stdout.close()

    assert (printing.stderr.read(), printing.wait()) == ("", 141)


def test_a_mistyped_command_gets_a_suggestion(workspace):
    assert 'did you mean "validate"' in workspace.cli("valdate", "x.yaml").stderr


def test_no_command_imports_textual():
    script = (
        "import sys; from app.cli import COMMANDS, command_parser\n"
        "for name in COMMANDS: command_parser(name)\n"
        "sys.exit('textual' in sys.modules)"
    )

    assert subprocess.run([sys.executable, "-P", "-c", script], check=False).returncode == 0
