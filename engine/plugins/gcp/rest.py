"""Google's REST APIs, for services whose own clients would bring gRPC along."""

from typing import Any
from urllib.parse import quote

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.plugins.gcp.login import GcpLogin, untyped, within_reason

# A region becomes part of the host that the credentials are sent to.
_REGION_LETTERS = frozenset("abcdefghijklmnopqrstuvwxyz0123456789-")


def check_region(region: str) -> None:
    if not region or not _REGION_LETTERS.issuperset(region):
        raise ValueError("write a region like us-central1")


class GoogleApi:
    """Its methods block, and try again after the faults that Google calls passing."""

    def __init__(self, context: RunContext, login: GcpLogin, service: str) -> None:
        from google.api_core.retry import Retry
        from google.auth.transport.requests import AuthorizedSession

        credentials, self.project = login.login(context)
        if not self.project:
            raise TaskError(f"{login.target} needs a project, and the credentials name none", hint="set projectId")
        self._session = untyped(AuthorizedSession)(credentials)
        self._endpoint = login.emulator(context) or f"https://{service}.googleapis.com"
        self._retry = within_reason(Retry())

    def call(self, method: str, resource: str, body: Any = None, timeout: float = 60, **query: str) -> Any:
        from google.api_core.exceptions import from_http_response

        def once() -> Any:
            url = f"{self._endpoint}/v1/{quote(resource, safe='/:')}"
            response = self._session.request(method, url, params=query, json=body, timeout=timeout)
            if not response.ok:
                raise untyped(from_http_response)(response)
            return response.json()

        return self._retry(once)()

    def close(self) -> None:
        self._session.close()
