"""R scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.r.Commands"):
    """Run commands where R is at hand. The default image is `r-base`."""

    default_image = "r-base"
    tested_with = "R as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.r.Script"):
    """Run an R script. The default image is `r-base`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "Rscript", ".R"

    script: Annotated[Later[str], "The script.", Code("r")]
