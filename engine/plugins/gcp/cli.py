"""Google Cloud's command line."""

from typing import Annotated

from engine.model.base import CREDENTIAL
from engine.plugins.scripts.task import STAND_IN, ToolTask
from engine.runners.job import Job


class GCloudCLI(ToolTask, tag="io.kestra.plugin.gcp.cli.GCloudCLI"):
    """Run `gcloud`, `gsutil` and `bq` commands. The default image is `google/cloud-sdk`."""

    default_image = "google/cloud-sdk"
    tested_with = STAND_IN

    service_account: Annotated[str | None, "The service account's JSON key.", CREDENTIAL] = None
    project_id: Annotated[str | None, "The project."] = None

    def compose(self, job: Job) -> None:
        super().compose(job)
        key = self.service_account and str(job.write(self.service_account, ".json", hidden=True))
        job.set_env(dict.fromkeys(("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE"), key))
        job.set_env({"CLOUDSDK_CORE_PROJECT": self.project_id})
