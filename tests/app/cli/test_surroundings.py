"""`doctor`, shell completion and the rest of what fits flowdeck into a system."""

import subprocess

from tests.support.flows import flow, returns
from tests.support.workspace import FLOWDECK


def completions(workspace, line):
    answer = workspace.root.parent / "completions"
    asking = {
        "_ARGCOMPLETE": "1",
        "_ARGCOMPLETE_STDOUT_FILENAME": str(answer),
        "COMP_LINE": line,
        "COMP_POINT": str(len(line)),
    }
    subprocess.run(FLOWDECK, cwd=workspace.root, env=workspace.environment | asking, check=True)
    return [word.strip() for word in answer.read_text().split("\v")]


async def test_the_shell_completes_commands_flows_inputs_and_executions(workspace):
    workspace.save_flow(flow(returns("a"), inputs=[{"id": "day", "type": "DATE"}]))
    execution = await workspace.run(flow(returns("a")))

    assert completions(workspace, "flowdeck val") == ["validate"]
    assert completions(workspace, "flowdeck run dem") == ["demo.test"]
    assert completions(workspace, "flowdeck run demo.test -i ") == ["day="]
    assert completions(workspace, "flowdeck logs ") == ["last", execution.id]
    assert completions(workspace, "flowdeck replay last --from ") == ["a"]
    assert "flowdeck" in workspace.cli("completion", "fish").stdout


def test_the_shell_completes_triggers_keys_and_secrets(workspace):
    daily = {"id": "daily", "type": "io.kestra.plugin.core.trigger.Schedule", "cron": "0 9 * * *"}
    workspace.save_flow(flow(returns("a"), triggers=[daily]))
    workspace.store.kv.set("ops", "cursor", "7", "STRING")
    workspace.store.secrets.set("TOKEN", "tide-pool")

    assert completions(workspace, "flowdeck backfill demo.test --trigger ") == ["daily"]
    assert completions(workspace, "flowdeck backfill nothing --trigger ") == [""]
    assert sorted(completions(workspace, "flowdeck kv get ")) == ["demo", "ops"]
    assert completions(workspace, "flowdeck kv get ops ") == ["cursor"]
    assert completions(workspace, f"flowdeck -w {workspace.root} secret delete ") == ["TOKEN"]


def test_doctor_passes_a_sound_workspace_and_notices_a_lost_key(workspace):
    workspace.store.secrets.set("TOKEN", "tide-pool")
    sound = workspace.cli("doctor")

    workspace.vault.key_path.unlink()
    lost = workspace.cli("doctor")

    assert (sound.returncode, lost.returncode) == (0, 1)
    assert "no Docker daemon" in sound.stdout
    assert "the key is missing" in lost.stdout


def test_a_wrong_setting_is_named_with_its_source(workspace):
    workspace.save_flow(flow(returns("a")))
    workspace.write("flowdeck.toml", 'runer = "process"')

    done = workspace.cli("run", "test.yaml")

    assert done.returncode == 2
    assert "flowdeck.toml" in done.stderr
    assert 'did you mean "runner"' in done.stderr


def test_the_version_is_printed(workspace):
    assert workspace.cli("--version").stdout.startswith("flowdeck 0.")
