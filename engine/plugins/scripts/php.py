"""PHP scripts."""

from typing import Annotated

from engine.model.base import Code, Later
from engine.plugins.scripts.task import CommandsTask, ProgramTask


class Commands(CommandsTask, tag="io.kestra.plugin.scripts.php.Commands"):
    """Run commands where PHP is at hand. The default image is `php`."""

    default_image = "php"
    tested_with = "PHP as a local process"


class Script(ProgramTask, tag="io.kestra.plugin.scripts.php.Script"):
    """Run a PHP script. The default image is `php`."""

    default_image, tested_with = Commands.default_image, Commands.tested_with
    program, suffix = "php", ".php"

    script: Annotated[Later[str], "The script.", Code("php")]
