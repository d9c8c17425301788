"""Modal's command line."""

from engine.plugins.scripts.task import STAND_IN_IMAGE, ToolTask


class ModalCLI(ToolTask, tag="io.kestra.plugin.modal.cli.ModalCLI"):
    """Run Modal commands. The default image is `ghcr.io/kestra-io/modal`."""

    default_image = "ghcr.io/kestra-io/modal"
    tested_with = STAND_IN_IMAGE
