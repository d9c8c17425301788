"""Groovy scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.groovy.Commands"):
    """Run commands where Groovy is at hand. The default image is `groovy`."""

    default_image = "groovy"
    tested_with = "Groovy as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.groovy.Script"):
    """Run a Groovy script. The default image is `groovy`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "groovy", ".groovy"

    script: Annotated[Later[str], "The script.", Code("groovy")]
