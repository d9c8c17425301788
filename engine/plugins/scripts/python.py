"""Python scripts."""

import re
from typing import Annotated, ClassVar, Literal

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandList, ScriptTask
from engine.runners.job import Job, quoted

_UV_IS_BUNDLED = "flowdeck comes with uv"


class PythonTask(ScriptTask):
    """A script with packages of its own."""

    default_image = "python:3.13-slim"
    default_env: ClassVar = {
        "PYTHONUNBUFFERED": "true",
        "PIP_ROOT_USER_ACTION": "ignore",
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    }
    obsolete: ClassVar = dict.fromkeys(
        ("uvAutoInstallEnabled", "uvInstallerVersion", "uvInstallerSha256"), _UV_IS_BUNDLED
    )
    tested_with = "CPython and uv, as a process and in Docker, with packages from a local index"

    dependencies: Annotated[list[str], "Packages to install first, as pip names them."] = []
    python_version: Annotated[str | None, "The Python to use. By default flowdeck's own, or the image's."] = None
    dependency_cache_enabled: Annotated[bool, "Keep the installed packages for the next run."] = True
    package_manager: Annotated[Literal["UV", "PIP"], "With either, uv installs and pip's index settings hold."] = "UV"

    async def equip(self, job: Job) -> None:
        from engine.runners.python import equip_python

        await equip_python(job, self.dependencies, self.python_version, cached=self.dependency_cache_enabled)

    def advice(self, job: Job, code: int) -> str | None:
        if missing := re.search(rb"No module named '(\w+)'$", job.printed.stderr.last_lines):
            return f'list the package that has "{missing[1].decode()}" under dependencies'
        return super().advice(job, code)


class Commands(PythonTask, tag="io.kestra.plugin.scripts.python.Commands"):
    """Run commands where Python is at hand. The default image is `python:3.13-slim`."""

    commands: CommandList

    def script_commands(self, job: Job) -> list[str]:
        return job.lines(self.commands)


class Script(PythonTask, tag="io.kestra.plugin.scripts.python.Script"):
    """Run a Python script. The default image is `python:3.13-slim`."""

    script: Annotated[Later[str], "The script.", Code("python")]

    def script_commands(self, job: Job) -> list[str]:
        script = _with_json_words(job.text(self.script))
        return [f"python {quoted(job.write(script, '.py'))}"]


def _with_json_words(script: str) -> str:
    """Kestra defines true, false and null, so that rendered JSON is Python. Line numbers stay true where they can."""
    if not re.search(r"\b(true|false|null)\b", script):
        return script
    start = max((match.end() for match in re.finditer(r"(?m)^from __future__ import [\w, ]+\n", script)), default=0)
    shares_line = re.match(r"import |from |print\(|#|\n|\w+ = ", script[start:])
    return f"{script[:start]}true, false, null = True, False, None{'; ' if shares_line else chr(10)}{script[start:]}"
