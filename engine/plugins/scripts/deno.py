"""Deno scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.deno.Commands"):
    """Run commands where Deno is at hand. The default image is `denoland/deno`."""

    default_image = "denoland/deno"
    tested_with = "Deno as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.deno.Script"):
    """Run a Deno script. The default image is `denoland/deno`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "deno run", ".ts"

    script: Annotated[Later[str], "The script.", Code("typescript")]
