"""Bun scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.bun.Commands"):
    """Run commands where Bun is at hand. The default image is `oven/bun`."""

    default_image = "oven/bun"
    tested_with = "Bun as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.bun.Script"):
    """Run a Bun script. The default image is `oven/bun`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "bun run", ".ts"

    script: Annotated[Later[str], "The script.", Code("typescript")]
