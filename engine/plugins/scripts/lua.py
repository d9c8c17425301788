"""Lua scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.lua.Commands"):
    """Run commands where Lua is at hand. The default image is `nickblah/lua`."""

    default_image = "nickblah/lua"
    tested_with = "Lua as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.lua.Script"):
    """Run a Lua script. The default image is `nickblah/lua`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "lua", ".lua"

    script: Annotated[Later[str], "The script.", Code("lua")]
