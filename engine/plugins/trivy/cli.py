"""Trivy's command line."""

from engine.plugins.scripts.task import STAND_IN_IMAGE, CommandsTask


class TrivyCLI(CommandsTask, tag="io.kestra.plugin.trivy.cli.TrivyCLI"):
    """Run Trivy commands. The default image is `ghcr.io/aquasecurity/trivy`."""

    default_image = "ghcr.io/aquasecurity/trivy"
    tested_with = STAND_IN_IMAGE
    is_tool = True
