"""Logging in to Google's Drive, Sheets and Calendar APIs."""

from datetime import timedelta
from typing import Annotated, ClassVar

from msgspec.structs import replace

from engine.execution.context import RunContext
from engine.model.base import POSITIVE
from engine.model.plugin import Task
from engine.plugins.common.clients import REQUEST_CHECK
from engine.plugins.common.groups import Grouped
from engine.plugins.common.web_api import Api, base_url, bearer
from engine.plugins.core.http.options import HttpOptions, Timeouts
from engine.plugins.gcp.login import GcpLogin


class WorkspaceTask(GcpLogin, Task, metaclass=Grouped):
    """Google's library gives the token, and the shared client makes the requests."""

    tested_with = REQUEST_CHECK
    service: ClassVar[str]
    site: ClassVar[str]
    own_scope: ClassVar[str]

    scopes: Annotated[list[str], "The OAuth scopes to ask for. By default, the API's own."] = []
    read_timeout: Annotated[int, "The longest silence of the server, in seconds.", POSITIVE] = 120

    @property
    def target(self) -> str:
        return "Google's token service"

    async def api(self, context: RunContext) -> Api:
        token = await self.attempt(context, self._token, context)
        options = HttpOptions(timeout=Timeouts(read_idle_timeout=timedelta(seconds=self.read_timeout)))
        return Api(context, base_url(context, self.service, self.site), bearer(token), options)

    def _token(self, context: RunContext) -> str:
        from google.auth.transport.requests import Request

        scopes = self.scopes or [f"https://www.googleapis.com/auth/{self.own_scope}"]
        credentials, _ = replace(self, scopes=scopes).login(context)
        credentials.refresh(Request())
        return str(credentials.token)
