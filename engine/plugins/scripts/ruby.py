"""Ruby scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.ruby.Commands"):
    """Run commands where Ruby is at hand. The default image is `ruby`."""

    default_image = "ruby"
    tested_with = "Ruby as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.ruby.Script"):
    """Run a Ruby script. The default image is `ruby`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "ruby", ".rb"

    script: Annotated[Later[str], "The script.", Code("ruby")]
