import os
import signal

import pytest

from tests.support.workspace import wait_until

DOCKER = "io.kestra.plugin.scripts.runner.docker.Docker"


def flow(commands, runner="", more=""):
    return f"""
        tasks:
          - id: script
            type: io.kestra.plugin.scripts.shell.Commands
            taskRunner: {{type: {DOCKER}, {runner}}}
            commands: {commands}
            {more}
    """


async def test_files_go_in_and_come_back_and_the_streams_stay_apart(workspace, docker):
    uri = workspace.put("stored")
    execution = await workspace.run(f"""
        tasks:
          - id: script
            type: io.kestra.plugin.scripts.shell.Script
            inputFiles: {{in/a.txt: given}}
            outputFiles: ["out/*"]
            env: {{WORD: hello}}
            script: |
              mkdir out; cat in/a.txt {uri} > out/both.txt
              echo '::{{"outputs": {{"home": "'$HOME'"}}}}::'
              echo oops >&2; printf $WORD
    """)

    outputs = execution.outputs_of("script")
    assert workspace.path_of(outputs["outputFiles"]["out/both.txt"]).read_text() == "givenstored"
    assert outputs["vars"] == {"home": "/root"}
    assert execution.log(level="INFO") == ["running in Docker, in ubuntu", "hello"]
    assert execution.log(level="ERROR") == ["oops"]
    assert docker.containers() == []


@pytest.mark.parametrize("strategy", ["VOLUME", "MOUNT"])
async def test_what_another_user_writes_comes_back_as_ours(workspace, docker, strategy):
    execution = await workspace.run(
        flow("['id -u > id.txt']", f"user: '4321', fileHandlingStrategy: {strategy}", "outputFiles: [id.txt]")
    )

    stored = workspace.path_of(execution.outputs_of("script")["outputFiles"]["id.txt"])
    assert (stored.read_text(), stored.stat().st_uid) == ("4321\n", os.getuid())


async def test_options_reach_the_daemon(workspace, docker):
    workspace.write("data/note", "mounted")
    options = (
        "delete: false, networkMode: host, cpu: {cpus: 0.5}, memory: {memory: 64MB}, shmSize: 1m,"
        " volumes: ['./data:/data:ro'], extraHosts: ['db:127.0.0.9']"
    )
    execution = await workspace.run(flow("[cat /data/note]", options))

    config = docker.api.inspect_container(execution.outputs_of("script")["taskRunner"]["containerId"])["HostConfig"]
    assert execution.log("script") == ["mounted"]
    assert [config[key] for key in ("NetworkMode", "NanoCpus", "Memory", "ShmSize", "ExtraHosts")] == [
        "host", 500_000_000, 64 << 20, 1 << 20, ["db:127.0.0.9"],
    ]  # fmt: skip


async def test_a_link_cannot_fetch_a_file_from_outside(workspace, docker):
    private = workspace.write("private.txt", "mine")
    execution = await workspace.run(flow(f"[ln -s {private} out.txt]", more="outputFiles: [out.txt]"))

    assert "leads outside" in execution.task_run("script").error


async def test_a_timeout_removes_the_container(workspace, docker):
    execution = await workspace.run(flow("[sleep 600]", more="timeout: PT1S"))

    assert "timed out" in execution.task_run("script").error
    assert docker.containers() == []


def test_a_container_does_not_outlive_a_killed_engine(workspace, docker):
    with workspace.spawn("run", workspace.save_flow(flow("[sleep 600]"))) as engine:
        wait_until(docker.api.containers)
        engine.send_signal(signal.SIGKILL)

    wait_until(lambda: not docker.containers())


async def test_without_a_daemon_the_socket_and_the_way_out_are_named(workspace):
    error = (await workspace.run(flow("[echo]"))).task_run("script").error

    assert workspace.environment["DOCKER_HOST"] in error
    assert "--runner process" in error


async def test_the_old_spelling_runs_in_docker_and_keeps_its_output_folder(workspace, docker):
    execution = await workspace.run("""
        tasks:
          - id: script
            type: io.kestra.plugin.scripts.python.Script
            runner: DOCKER
            docker: {image: "python:slim"}
            warningOnStdErr: false
            script: |
              from kestra import Kestra
              import sys
              open("{{ outputDir }}/made.txt", "w").close()
              Kestra.outputs({"prefix": sys.prefix})
    """)

    outputs = execution.outputs_of("script")
    assert (outputs["vars"], list(outputs["outputFiles"])) == ({"prefix": "/usr"}, ["made.txt"])


async def test_a_missing_image_is_not_pulled_when_the_policy_forbids(workspace, docker):
    execution = await workspace.run(flow("[echo]", "image: absent, pullPolicy: NEVER"))

    assert execution.task_run("script").error == "the image absent is not here, and pullPolicy is NEVER"


def test_a_killed_container_has_its_grace_period(workspace, docker):
    (workspace.root / "notes").mkdir()
    commands = """['trap "touch /notes/tidied; exit" TERM', 'touch /notes/started', 'sleep 600 & wait']"""
    path = workspace.save_flow(flow(commands, "killGracePeriod: PT30S, volumes: ['./notes:/notes']"))

    with workspace.spawn("run", path) as engine:
        wait_until((workspace.root / "notes/started").exists)
        engine.send_signal(signal.SIGINT)
        engine.communicate()

    assert (workspace.root / "notes/tidied").exists()
    assert docker.containers() == []
