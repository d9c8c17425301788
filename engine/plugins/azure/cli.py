"""Azure's command line."""

from typing import Annotated

from engine.model.base import CREDENTIAL
from engine.plugins.scripts.task import STAND_IN, ToolTask
from engine.runners.job import Job, quoted


class AzCLI(ToolTask, tag="io.kestra.plugin.azure.cli.AzCLI"):
    """Log in, and run `az` commands. The default image is `mcr.microsoft.com/azure-cli`."""

    default_image = "mcr.microsoft.com/azure-cli"
    tested_with = STAND_IN

    username: Annotated[str | None, "The user, or the service principal's id. Without it there is no login."] = None
    password: Annotated[str | None, "The password or client secret.", CREDENTIAL] = None
    tenant: Annotated[str | None, "The tenant."] = None
    service_principal: Annotated[bool, "Log in as a service principal."] = False

    def compose(self, job: Job) -> None:
        super().compose(job)
        if not self.username:
            return
        login = ["az login -u", quoted(self.username)]
        if self.password:
            login += ["-p", quoted(f"@{job.write(self.password, hidden=True)}")]  # az reads a value after @ from a file
        login += ["--tenant", quoted(self.tenant)] if self.tenant else []
        login += ["--service-principal"] if self.service_principal else []
        job.before.insert(0, " ".join(login) + " || exit")
        if not job.container:
            job.env["AZURE_CONFIG_DIR"] = str(job.own_path(hidden=True))  # so that the user's own login stays
