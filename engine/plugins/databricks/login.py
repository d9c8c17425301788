"""Logging in to a Databricks workspace."""

from datetime import timedelta
from typing import Annotated

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.web_api import Api, basic, bearer, reading, with_scheme

POLL_FREQUENCY = timedelta(seconds=5)


class Authentication(Model):
    """A token, or a service principal's id and secret."""

    token: Annotated[str | None, "A personal access token. By default, DATABRICKS_TOKEN.", CREDENTIAL] = None
    client_id: Annotated[str | None, "A service principal's id."] = None
    client_secret: Annotated[str | None, "Its OAuth secret.", CREDENTIAL] = None

    unsupported = (
        "authType", "username", "password", "googleCredentials", "googleServiceAccount",
        "azureClientId", "azureClientSecret", "azureTenantId",
    )  # fmt: skip


class DatabricksTask(Task):
    host: Annotated[str | None, "The workspace's address. By default, DATABRICKS_HOST."] = None
    authentication: Annotated[Authentication, "How to log in."] = Authentication()

    unsupported = ("accountId", "configFile")
    tested_with = REQUEST_CHECK

    def site(self, context: RunContext) -> str:
        if not (host := self.host or context.workspace.environment.get("DATABRICKS_HOST")):
            raise TaskError("no Databricks workspace is named", hint="set host")
        return with_scheme(host).strip().rstrip("/")

    async def api(self, context: RunContext) -> Api:
        """A service principal's token lasts an hour, so a long wait asks for this anew at each look."""
        site, login = self.site(context), self.authentication
        if login.client_id and login.client_secret:
            issuer = Api(context, site, basic(login.client_id, login.client_secret), is_repeatable=True)
            grant = {"grant_type": "client_credentials", "scope": "all-apis"}
            with reading(await issuer.send("POST", "/oidc/v1/token", form=grant)) as reply:
                token = reply["access_token"]
        elif not (token := login.token or context.workspace.environment.get("DATABRICKS_TOKEN")):
            raise TaskError("there is no login for Databricks", hint="set authentication.token")
        return Api(context, f"{site}/api", bearer(token))
