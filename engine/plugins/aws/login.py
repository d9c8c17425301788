"""Logging in to AWS, on botocore."""

from datetime import timedelta
from functools import cache
from typing import Annotated, Any, ClassVar

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.model.data import new_id
from engine.plugins.common.clients import Remote, root_cause
from engine.plugins.common.payloads import given

_ONLY_S3 = "only S3 has several ways to address a resource"


class BotoService(Remote):
    """A service that botocore speaks to."""

    __slots__ = ()

    region: Annotated[str | None, "The region, such as eu-central-1."] = None
    access_key_id: Annotated[str | None, "The access key's id.", CREDENTIAL] = None
    secret_key_id: Annotated[str | None, "The secret access key.", CREDENTIAL] = None

    extra: ClassVar[tuple[str, str] | None] = ("aws", "boto3")

    def client(self, context: RunContext, service: str, **config: Any) -> Any:
        raise NotImplementedError

    def cause_of(self, error: Exception) -> str:
        from botocore import exceptions

        if isinstance(error, exceptions.ClientError):
            details = error.response.get("Error", {})
            return f"{details.get('Message') or 'refused'} ({details.get('Code')})"
        if isinstance(error, exceptions.NoCredentialsError):
            return "no AWS credentials were found; set accessKeyId and secretKeyId, or AWS_PROFILE"
        if isinstance(error, exceptions.NoRegionError):
            return "no AWS region was found; set region"
        if isinstance(error, exceptions.EndpointConnectionError):
            return f"cannot reach {error.kwargs['endpoint_url'].split('/')[2]}: {root_cause(error)}"
        if isinstance(error, exceptions.BotoCoreError):
            return " ".join(str(error).split())
        return super().cause_of(error)


class AwsLogin(BotoService):
    """Without keys, AWS's usual sources are tried: variables, the profile, single sign-on and the machine's role."""

    __slots__ = ()

    session_token: Annotated[str | None, "The token that goes with temporary keys.", CREDENTIAL] = None
    endpoint_override: Annotated[str | None, "The address of a compatible service or an emulator."] = None
    sts_role_arn: Annotated[str | None, "A role to assume."] = None
    sts_role_external_id: Annotated[str | None, "The external id that the role asks for."] = None
    sts_role_session_name: Annotated[str | None, "The name of the role's session."] = None
    sts_role_session_duration: Annotated[timedelta, "How long each session lasts."] = timedelta(minutes=15)
    sts_endpoint_override: Annotated[str | None, "The address of STS."] = None

    obsolete: ClassVar[dict[str, str]] = {"compatibilityMode": _ONLY_S3, "forcePathStyle": _ONLY_S3}
    tested_with: ClassVar[str] = "moto, an emulator"

    def client(self, context: RunContext, service: str, **config: Any) -> Any:
        # The engine may be another process than the one whose variables this run was given.
        variables = context.workspace.environment
        session = new_session(variables.get("AWS_PROFILE"))
        names = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
        keys = (self.access_key_id, self.secret_key_id, self.session_token)
        if any(keys[:2]) and not all(keys[:2]):
            raise ValueError("accessKeyId and secretKeyId go together, and one is empty")
        for source in (keys, tuple(map(variables.get, names))):
            if source[0]:
                session.set_credentials(*(key and key.strip() for key in source))
                break
        region = self.region or variables.get("AWS_REGION") or variables.get("AWS_DEFAULT_REGION")

        def connect(session: Any, name: str, endpoint: str | None, **config: Any) -> Any:
            endpoint = (
                endpoint or variables.get(f"AWS_ENDPOINT_URL_{name.upper()}") or variables.get("AWS_ENDPOINT_URL")
            )
            return new_client(session, name, region, endpoint, **config)

        if self.sts_role_arn:
            session = self._as_role(connect(session, "sts", self.sts_endpoint_override))
        return connect(session, service, self.endpoint_override, **config)

    def _as_role(self, sts: Any) -> Any:
        """A session that assumes the role anew before it lapses, since a trigger may listen for days."""
        from botocore.credentials import RefreshableCredentials

        def assume() -> dict[str, str]:
            keys = sts.assume_role(
                RoleArn=self.sts_role_arn,
                RoleSessionName=self.sts_role_session_name or f"flowdeck-{new_id()}",
                DurationSeconds=int(self.sts_role_session_duration.total_seconds()),
                **given(ExternalId=self.sts_role_external_id),
            )["Credentials"]
            return {
                "access_key": keys["AccessKeyId"],
                "secret_key": keys["SecretAccessKey"],
                "token": keys["SessionToken"],
                "expiry_time": keys["Expiration"].isoformat(),
            }

        session = new_session()
        session._credentials = RefreshableCredentials.create_from_metadata(
            assume(), assume, "assume-role", advisory_timeout=180, mandatory_timeout=60
        )
        return session


def new_session(profile: str | None = None) -> Any:
    from botocore.session import Session

    session = Session(profile=profile)
    session.register_component("data_loader", _descriptions())
    return session


def new_client(
    session: Any, service: str, region: str | None, endpoint: str | None, verify: Any = None, **config: Any
) -> Any:
    from botocore.config import Config

    settings = {"retries": {"mode": "standard"}, "connect_timeout": 10, "max_pool_connections": 50}
    if endpoint:  # compatible servers often refuse the checksums that the client adds unasked
        settings["request_checksum_calculation"] = "when_required"
    region = region and region.strip()
    return session.create_client(
        service, region, endpoint_url=endpoint, verify=verify, config=Config(**settings | config)
    )


@cache
def _descriptions() -> Any:
    """One loader for all sessions, since reading the services' descriptions is most of what a client costs."""
    from botocore.loaders import create_loader

    return create_loader()
