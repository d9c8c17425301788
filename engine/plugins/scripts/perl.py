"""Perl scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.perl.Commands"):
    """Run commands where Perl is at hand. The default image is `perl`."""

    default_image = "perl"
    tested_with = "Perl as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.perl.Script"):
    """Run a Perl script. The default image is `perl`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "perl", ".pl"

    script: Annotated[Later[str], "The script.", Code("perl")]
