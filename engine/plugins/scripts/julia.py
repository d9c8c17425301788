"""Julia scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.julia.Commands"):
    """Run commands where Julia is at hand. The default image is `julia`."""

    default_image = "julia"
    tested_with = "Julia as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.julia.Script"):
    """Run a Julia script. The default image is `julia`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "julia", ".jl"

    script: Annotated[Later[str], "The script.", Code("julia")]
