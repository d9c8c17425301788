"""Shell scripts."""

from typing import Annotated

from engine.model.base import Later
from engine.plugins.scripts.task import SHELL, CommandsTask, ScriptTask
from engine.runners.job import Job

_TESTED_WITH = "sh and bash, as a process and in Docker"


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.shell.Commands"):
    """Run shell commands. The default image is `ubuntu`."""

    tested_with = _TESTED_WITH


class Script(ScriptTask, tag="io.kestra.plugin.scripts.shell.Script"):
    """Run a shell script. The default image is `ubuntu`."""

    tested_with = _TESTED_WITH

    script: Annotated[Later[str], "The script.", SHELL]

    def script_commands(self, job: Job) -> list[str]:
        return [job.text(self.script)]
