"""CloudQuery's command line."""

from typing import Annotated, Any, ClassVar

import msgspec

from engine.model.base import NOT_EMPTY
from engine.plugins.scripts.task import STAND_IN, STAND_IN_IMAGE, ScriptTask, ToolTask
from engine.runners.job import Job, quoted

_IMAGE = "ghcr.io/cloudquery/cloudquery:latest-ubuntu"
_FIND_PROGRAM = 'export PATH="$PATH:/app"'


class CloudQueryCLI(ToolTask, tag="io.kestra.plugin.cloudquery.CloudQueryCLI"):
    """Run CloudQuery commands. The default image is `ghcr.io/cloudquery/cloudquery:latest-ubuntu`."""

    default_image = _IMAGE
    tested_with = STAND_IN_IMAGE

    def script_commands(self, job: Job) -> list[str]:
        return [_FIND_PROGRAM, *super().script_commands(job)]


class Sync(ScriptTask, tag="io.kestra.plugin.cloudquery.Sync"):
    """Run `cloudquery sync` on configurations that the flow gives."""

    default_image = _IMAGE
    tested_with = STAND_IN
    is_tool = True
    unsupported: ClassVar = ("incremental",)

    configs: Annotated[list[dict[str, Any] | str], "Sources and destinations: each a map, or a file's URI.", NOT_EMPTY]
    log_console: Annotated[bool, "Show CloudQuery's own log."] = True

    def script_commands(self, job: Job) -> list[str]:
        files = [
            job.localise(config) if isinstance(config, str) else job.write(msgspec.json.encode(config).decode(), ".yml")
            for config in self.configs
        ]
        options = ["--log-console"] if self.log_console else []
        return [_FIND_PROGRAM, " ".join(["cloudquery sync", *map(quoted, files), *options])]
