"""An OAuth token for other tools."""

from datetime import UTC, datetime
from typing import Annotated

from engine.execution.context import RunContext
from engine.model.base import Model
from engine.plugins.common.clients import REQUEST_CHECK, RemoteTask
from engine.plugins.gcp.login import GcpLogin


class AccessToken(Model):
    token_value: Annotated[str, "The token, which is kept as a secret."]
    expiration_time: Annotated[datetime | None, "When it lapses."]
    scopes: Annotated[list[str], "What it allows."]


class OauthAccessToken(GcpLogin, RemoteTask, tag="io.kestra.plugin.gcp.auth.OauthAccessToken"):
    """Get an access token, such as a registry takes for a password."""

    tested_with = REQUEST_CHECK

    class Output(Model):
        access_token: Annotated[AccessToken, "The token."]

    @property
    def target(self) -> str:
        return "Google's token service"

    def work(self, context: RunContext) -> Output:
        from google.auth.transport.requests import Request

        credentials, _ = self.login(context)
        credentials.refresh(Request())
        context.run.learn_secrets([credentials.token])
        expiry = credentials.expiry and credentials.expiry.replace(tzinfo=UTC)
        return self.Output(
            access_token=AccessToken(token_value=credentials.token, expiration_time=expiry, scopes=self.scopes)
        )
