"""Terraform's command line."""

from engine.plugins.scripts.task import CommandsTask


class TerraformCLI(CommandsTask, tag="io.kestra.plugin.terraform.cli.TerraformCLI"):
    """Run Terraform commands. The default image is `hashicorp/terraform`."""

    default_image = "hashicorp/terraform"
    tested_with = "Terraform as a local process"
    is_tool = True
