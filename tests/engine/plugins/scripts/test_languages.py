import re

import pytest

from tests.support.programs import offer_packages, provide
from tests.support.tasks import outputs, run_task

LINE = '::{"outputs":{"said":"hello"}}::'
LANGUAGES = {
    "node": ("node", f"console.log('{LINE}')"),
    "deno": ("deno", f"const line: string = '{LINE}'; console.log(line)"),
    "bun": ("bun", f"const line: string = '{LINE}'; console.log(line)"),
    "perl": ("perl", f"print '{LINE}'"),
    "ruby": ("ruby", f"puts '{LINE}'"),
    "lua": ("lua", f"print('{LINE}')"),
    "php": ("php", f"<?php echo '{LINE}';"),
    "r": ("Rscript", f"cat('{LINE}')"),
    "julia": ("julia", f'println("""{LINE}""")'),
    "groovy": ("groovy", f"println '{LINE}'"),
    "go": ("go", f"package main\nfunc main() {{ println(`{LINE}`) }}"),
    "powershell": ("pwsh", f"Write-Output '{LINE}'"),
}


@pytest.mark.parametrize("language", LANGUAGES)
async def test_a_script_runs_with_its_languages_program(workspace, language):
    program, script = LANGUAGES[language]
    provide(workspace, program)

    assert (await outputs(workspace, f"scripts.{language}.Script", script=script))["vars"] == {"said": "hello"}


@pytest.mark.parametrize("language", [name for name in LANGUAGES if name != "powershell"])
async def test_commands_find_their_languages_program(workspace, language):
    program = LANGUAGES[language][0]
    provide(workspace, program)
    asking = {"go": "version", "lua": "-v"}.get(language, "--version")

    execution = await run_task(workspace, f"scripts.{language}.Commands", commands=[f"{program} {asking} 2>&1"])

    assert execution.state == "SUCCESS"
    assert re.search(r"\d+\.\d+\.\d+", " ".join(execution.log(level="INFO")))


@pytest.mark.parametrize("failing", ["Get-Item nothing", "sh -c 'exit 3'"])
async def test_powershell_fails_with_its_last_command(workspace, failing):
    provide(workspace, "pwsh")

    execution = await run_task(workspace, "scripts.powershell.Commands", commands=["$a = 2", "echo ($a * 2)", failing])

    assert (execution.state, execution.log(level="INFO")[-1]) == ("FAILED", "4")


async def test_the_old_bash_task_is_handed_paths_for_its_files(workspace):
    made = await outputs(
        workspace,
        "io.kestra.core.tasks.scripts.Bash",
        outputFiles=["first"],
        outputDirs=["many"],
        commands=["echo 1 > {{ outputFiles.first }}", "echo 2 > {{ outputDirs.many }}/two.txt"],
    )

    texts = {name: workspace.path_of(uri).read_text() for name, uri in made["files"].items()}
    assert texts == {"first": "1\n", "many/two.txt": "2\n"}


async def test_the_old_python_task_installs_its_requirements_and_runs_main(workspace):
    offer_packages(workspace, ("greeter", "1.0"))
    main = "import greeter, sys; from kestra import Kestra; Kestra.outputs({sys.argv[1]: greeter.VERSION})"

    made = await outputs(
        workspace,
        "io.kestra.core.tasks.scripts.Python",
        inputFiles={"main.py": main},
        requirements=["greeter"],
        args=["v"],
    )

    assert made["vars"] == {"v": "1.0"}


async def test_the_old_node_task_finds_its_library(workspace):
    provide(workspace, "node")
    main = 'require("./kestra").outputs({sum: 1 + 2})'

    assert (await outputs(workspace, "io.kestra.core.tasks.scripts.Node", inputFiles={"main.js": main}))["vars"] == {
        "sum": 3
    }
