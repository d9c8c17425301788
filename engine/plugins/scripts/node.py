"""Node.js scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.node.Commands"):
    """Run commands where Node.js is at hand. The default image is `node`."""

    default_image = "node"
    tested_with = "Node.js as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.node.Script"):
    """Run a Node.js script. The default image is `node`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "node", ".js"

    script: Annotated[Later[str], "The script.", Code("javascript")]
