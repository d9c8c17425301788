"""The AWS command line."""

from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from engine.model.base import CREDENTIAL
from engine.plugins.scripts.task import ToolTask
from engine.runners.job import Job

_KEYS = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
_SOURCES = {
    "ENVIRONMENT": "Environment",
    "EC2_INSTANCE_METADATA": "Ec2InstanceMetadata",
    "ECS_CONTAINER": "EcsContainer",
}


class AwsCLI(ToolTask, tag="io.kestra.plugin.aws.cli.AwsCLI"):
    """Run `aws` commands with the task's credentials. The default image is `amazon/aws-cli`."""

    default_image = "amazon/aws-cli"
    default_env: ClassVar = {"AWS_PAGER": ""}
    tested_with = "the AWS CLI as a local process, against a local server that checks the request"
    obsolete: ClassVar = dict.fromkeys(("compatibilityMode", "forcePathStyle"), "the command line does not use it")

    access_key_id: Annotated[str | None, "The access key's id.", CREDENTIAL] = None
    secret_key_id: Annotated[str | None, "The secret access key.", CREDENTIAL] = None
    session_token: Annotated[str | None, "The token of temporary credentials.", CREDENTIAL] = None
    region: Annotated[str | None, "The region."] = None
    endpoint_override: Annotated[str | None, "The address of a compatible service."] = None
    output_format: Annotated[Literal["JSON", "TEXT", "TABLE", "YAML"], "How `aws` prints results."] = "JSON"
    sts_role_arn: Annotated[str | None, "A role to assume."] = None
    sts_role_session_name: Annotated[str | None, "The name of the role's session."] = None
    sts_role_external_id: Annotated[str | None, "The external id that the role asks for.", CREDENTIAL] = None
    sts_role_session_duration: Annotated[timedelta, "How long the role's session lasts."] = timedelta(minutes=15)
    sts_endpoint_override: Annotated[str | None, "The address of STS."] = None
    sts_credential_source: Annotated[
        Literal["ENVIRONMENT", "EC2_INSTANCE_METADATA", "ECS_CONTAINER"],
        "Where the credentials to assume the role come from, if there are no keys.",
    ] = "ENVIRONMENT"

    def compose(self, job: Job) -> None:
        super().compose(job)
        if self.access_key_id:
            # The user's own session must not be mixed with the flow's keys.
            for name in (*_KEYS, "AWS_PROFILE"):
                job.env.pop(name, None)
        given = dict(zip(_KEYS, (self.access_key_id, self.secret_key_id, self.session_token), strict=True))
        given |= dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), self.region)
        given |= {"AWS_ENDPOINT_URL": self.endpoint_override, "AWS_ENDPOINT_URL_STS": self.sts_endpoint_override}
        job.set_env(given | {"AWS_DEFAULT_OUTPUT": self.output_format.lower()})
        if self.sts_role_arn:
            self._assume_role(job)

    def _assume_role(self, job: Job) -> None:
        """In a file of the task's own. The keys move there too: in the environment they would win over the role."""
        keys = {name.lower(): job.env.pop(name) for name in _KEYS if name in job.env}
        role = {
            "role_arn": self.sts_role_arn,
            "role_session_name": self.sts_role_session_name,
            "external_id": self.sts_role_external_id,
            "duration_seconds": int(self.sts_role_session_duration.total_seconds()),
            **({"source_profile": "keys"} if keys else {"credential_source": _SOURCES[self.sts_credential_source]}),
        }
        lines = ["[profile role]", *(f"{name} = {value}" for name, value in role.items() if value)]
        lines += ["[profile keys]", *(f"{name} = {value}" for name, value in keys.items())]
        job.env |= {"AWS_CONFIG_FILE": str(job.write("\n".join(lines), hidden=True)), "AWS_PROFILE": "role"}
