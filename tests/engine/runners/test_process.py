import asyncio
import signal

import psutil
import pytest

from engine.execution.journal import Journal
from engine.model.records import RunOptions
from tests.support.data import flow_of
from tests.support.tasks import failure, outputs, run_task
from tests.support.workspace import wait_until

SHELL = "scripts.shell.Commands"
PROCESS = {"type": "io.kestra.plugin.core.runner.Process"}
ESCAPES = ["sleep 600 &", "(setsid sleep 600 >/dev/null 2>&1 &", "set -m; env -i sleep 600 >/dev/null 2>&1 &"]


def starting(child, note):
    return f"{child} echo $! > {note}.new; mv {note}.new {note}" + (")" if child.startswith("(") else "")


def has_ended(note):
    try:
        return psutil.Process(int(note.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def test_streams_have_their_levels_and_either_carries_data(workspace):
    execution = await run_task(
        workspace,
        SHELL,
        taskRunner=PROCESS,
        commands=[
            "echo out; echo err >&2",
            """echo '::{"outputs":{"a":1,"b":1}}::'; echo '::{"outputs":{"c":2}}::' >&2""",
            """echo '::{"logs":[{"level":"WARN","message":"careful"}]}::' >&2""",
            """echo '::{"metrics":[{"name":"rows","type":"counter","value":3,"tags":{"k":"v"}}]}::'""",
            "printf unended",
        ],
    )

    assert execution.outputs_of("task")["vars"] == {"a": 1, "b": 1, "c": 2}
    assert [execution.log(level=name) for name in ("INFO", "WARN", "ERROR")] == [
        ["out", "unended"],
        ["careful"],
        ["err"],
    ]
    assert [(each.name, each.value, each.tags) for each in execution.task_run("task").metrics] == [
        ("rows", 3, {"k": "v"})
    ]


async def test_a_flood_is_kept_whole_and_in_order(workspace):
    execution = await run_task(workspace, SHELL, taskRunner=PROCESS, commands=["seq 300000"])

    assert execution.log("task") == [str(number) for number in range(1, 300_001)]


@pytest.mark.parametrize("child", ESCAPES)
async def test_a_background_child_neither_hangs_nor_outlives_the_task(workspace, tmp_path, child):
    await outputs(workspace, SHELL, interpreter=["bash", "-c"], commands=[starting(child, tmp_path / "pid")])

    wait_until(lambda: has_ended(tmp_path / "pid"))


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_run_that_is_interrupted_or_killed(workspace, tmp_path, how):
    notes = [tmp_path / f"pid{place}" for place in range(len(ESCAPES))]
    commands = [*map(starting, ESCAPES, notes), "sleep 600"]
    flow = workspace.save_flow(flow_of({"type": SHELL, "interpreter": ["bash", "-c"], "commands": commands}))

    with workspace.spawn("run", flow) as engine:
        wait_until(notes[-1].exists)
        engine.send_signal(how)

    wait_until(lambda: all(map(has_ended, notes)))


async def test_a_secret_is_in_no_command_line_and_is_masked_across_writes(workspace):
    workspace.store.secrets.set("WORD", "open-sesame")
    commands = [
        "word={{ secret('WORD') }}",
        "printf %.5s $word; sleep 0.05; echo sesame",
        "ps -ww -o args= -p $$ > arguments.txt",
    ]
    execution = await run_task(workspace, SHELL, taskRunner=PROCESS, commands=commands, outputFiles=["**"])

    (uri,) = execution.outputs_of("task")["outputFiles"].values()
    assert execution.log("task") == ["******"]
    assert "/bin/sh" in workspace.path_of(uri).read_text()
    assert "sesame" not in workspace.path_of(uri).read_text()


async def test_what_a_failed_script_made_is_kept(workspace):
    commands = ["echo half > part.txt", """echo '::{"outputs":{"at":"start"}}::'""", "false", "echo unreached"]
    execution = await run_task(workspace, SHELL, taskRunner=PROCESS, commands=commands, outputFiles=["*.txt"])

    made = execution.task_run("task").outputs
    assert (made["exitCode"], made["vars"], list(made["outputFiles"])) == (1, {"at": "start"}, ["part.txt"])
    assert "unreached" not in execution.log()


async def test_files_left_behind_and_globs_that_match_nothing_are_named(workspace):
    left = await run_task(workspace, SHELL, inputFiles={"given.txt": "x"}, commands=["touch made.csv .hidden"])
    missed = await run_task(workspace, SHELL, outputFiles=["*.cvs"], commands=["touch made.csv"])

    assert left.log()[-1] == "hint: the script left made.csv; to keep a file, list it under outputFiles"
    assert missed.log(level="WARN") == ['no file matches "*.cvs" of outputFiles; the working folder has made.csv']


async def test_a_script_gets_a_copy_of_a_stored_file(workspace):
    uri = workspace.put("kept", "my data.csv")
    execution = await run_task(workspace, SHELL, taskRunner=PROCESS, commands=[f"cat {uri}", f"echo changed > {uri}"])

    assert (execution.log("task"), workspace.path_of(uri).read_text()) == (["kept"], "kept")


@pytest.mark.parametrize("name", ["../escape", "/tmp/escape"])
async def test_input_files_stay_in_the_working_folder(workspace, name):
    assert "leads outside" in await failure(workspace, SHELL, inputFiles={name: "x"}, commands=["true"])


async def test_the_run_and_the_workspace_override_a_tasks_runner(workspace):
    flow = flow_of({"type": SHELL, "containerImage": "alpine", "commands": ["echo here"]})

    assert (await workspace.run(flow)).state == "FAILED"
    assert (await workspace.run(flow, options=RunOptions(runner="process"))).log("task") == ["here"]
    workspace.write("flowdeck.toml", 'runner = "process"')
    workspace.reload_settings()
    assert (await workspace.run(flow)).log("task") == ["here"]


async def test_a_missing_program_is_named(workspace):
    assert '"fish0"' in await failure(workspace, SHELL, interpreter=["fish0", "-c"], commands=["true"])
    assert "not installed on this machine" in await failure(workspace, SHELL, commands=["fish0"])


async def test_each_of_many_output_files_keeps_its_content(workspace):
    made = await outputs(workspace, SHELL, commands=["for n in $(seq 30); do printf $n > $n; done"], outputFiles=["*"])

    texts = {name: workspace.path_of(uri).read_text() for name, uri in made["outputFiles"].items()}
    assert texts == {str(number): str(number) for number in range(1, 31)}


@pytest.mark.parametrize("interpreter", [["/bin/sh", "-c"], ["bash", "-c"], ["bash", "-e", "-c"]])
async def test_a_script_does_nothing_before_its_start_is_on_the_disk(workspace, monkeypatch, interpreter):
    effect, sync, seen = workspace.root / "effect", Journal.sync, []

    async def slow_sync(journal):
        await asyncio.sleep(0.1)
        seen.append(effect.exists())
        await sync(journal)

    monkeypatch.setattr(Journal, "sync", slow_sync)
    commands = [f"touch {effect}", "test -c /dev/stdin"]

    await outputs(workspace, SHELL, taskRunner=PROCESS, interpreter=interpreter, commands=commands)

    assert seen[0] is False
    assert effect.exists()
