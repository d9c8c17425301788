"""PowerShell scripts."""

from typing import Annotated

from msgspec import field

from engine.model.base import NOT_EMPTY, Code, Later
from engine.plugins.scripts.task import CommandsTask, Interpreter, ProgramTask

_INTERPRETER = ["pwsh", "-NoProfile", "-NonInteractive", "-Command"]


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.powershell.Commands"):
    """Run PowerShell commands. The default image is `ghcr.io/kestra-io/powershell`."""

    default_image = "ghcr.io/kestra-io/powershell:latest"
    tested_with = "PowerShell as a local process"

    commands: Annotated[Later[list[str]], "The commands, which run in one session.", Code("powershell"), NOT_EMPTY]
    interpreter: Interpreter = field(default_factory=_INTERPRETER.copy)


class Script(ProgramTask, tag="io.kestra.plugin.scripts.powershell.Script"):
    """Run a PowerShell script. The default image is `ghcr.io/kestra-io/powershell`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "&", ".ps1"

    script: Annotated[Later[str], "The script.", Code("powershell")]
    interpreter: Interpreter = field(default_factory=_INTERPRETER.copy)
