"""Go scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.go.Commands"):
    """Run commands where Go is at hand. The default image is `golang`."""

    default_image = "golang"
    tested_with = "Go as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.go.Script"):
    """Run a Go script. The default image is `golang`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "go run", ".go"

    script: Annotated[Later[str], "The script.", Code("go")]
