import importlib.util

import pytest

from tests.support.programs import offer_packages
from tests.support.tasks import failure, outputs, run_task

SCRIPT = "scripts.python.Script"
REPORT = "import greeter; from kestra import Kestra; Kestra.outputs({'version': greeter.VERSION})"


@pytest.fixture(autouse=True)
def wheels(workspace):
    return offer_packages(workspace, ("greeter", "1.0"), ("greeter", "2.0"), ("other", "1.0"))


async def test_the_kestra_library_and_json_words_need_nothing_declared(workspace):
    script = """from kestra import Kestra
Kestra.outputs({"given": {{ {"a": [true, null]} | toJson }}})
Kestra.timer("work", 2)
Kestra.logger().error("on stderr")
1 / 0
"""
    execution = await run_task(workspace, SCRIPT, script=script)

    assert execution.task_run("task").outputs["vars"] == {"given": {"a": [True, None]}}
    assert [(each.type, each.value) for each in execution.task_run("task").metrics] == [("timer", 2)]
    assert any(line.endswith("on stderr") for line in execution.log(level="ERROR"))
    assert any("line 5" in line for line in execution.log(level="ERROR"))


@pytest.mark.parametrize(
    "declared",
    [
        {"dependencies": ["greeter==1.0"]},
        {"beforeCommands": ["pip install --upgrade pip", "pip install -q 'greeter<2' > /dev/null"]},
        {"beforeCommands": ["pip install -r needs.txt"], "inputFiles": {"needs.txt": "greeter==1.0  # old\r\n"}},
    ],
)
async def test_a_second_run_installs_nothing(workspace, wheels, declared):
    await outputs(workspace, SCRIPT, script=REPORT, **declared)
    for wheel in wheels.iterdir():
        wheel.unlink()

    again = await run_task(workspace, SCRIPT, script=REPORT, **declared)

    assert again.outputs_of("task")["vars"] == {"version": "1.0"}
    assert not any("install" in line for line in again.log())


@pytest.mark.parametrize("install", ["pip install", "uv pip install --system"])
async def test_any_other_install_changes_only_that_run(workspace, install):
    declared = {"dependencies": ["greeter==1.0"], "script": REPORT}

    changed = await outputs(workspace, SCRIPT, beforeCommands=[f"true && {install} greeter==2.0"], **declared)

    assert changed["vars"] == {"version": "2.0"}
    assert (await outputs(workspace, SCRIPT, **declared))["vars"] == {"version": "1.0"}
    assert importlib.util.find_spec("greeter") is None


async def test_pip_in_a_shell_task_has_an_environment_too(workspace):
    execution = await run_task(
        workspace, "scripts.shell.Commands", beforeCommands=["pip install other"], commands=["other"]
    )

    assert execution.log("task")[-1] == "other 1.0"


async def test_pips_own_index_settings_hold(workspace):
    del workspace.environment["UV_FIND_LINKS"]

    made = await outputs(workspace, SCRIPT, dependencies=["greeter"], dependencyCacheEnabled=False, script=REPORT)

    assert made["vars"] == {"version": "2.0"}


async def test_a_package_that_does_not_exist_is_named(workspace):
    assert "greter" in await failure(workspace, SCRIPT, dependencies=["greter"], script="pass")


async def test_dependencies_reach_a_container(workspace, docker):
    made = await outputs(workspace, SCRIPT, containerImage="python:slim", dependencies=["greeter"], script=REPORT)

    assert (made["vars"], list(made["taskRunner"])) == ({"version": "2.0"}, ["containerId"])


async def test_an_undeclared_import_gets_a_hint(workspace):
    assert '"greeter" under dependencies' in await failure(workspace, SCRIPT, script="import greeter")
