"""The requests that `pull` and `push` make of a Kestra server."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import httpx

from engine import limits
from engine.errors import FlowdeckError

FILE_BYTES = 64 * limits.MIB
_DEPTH = 64
_YAML = {"Content-Type": "application/x-yaml"}


class Rejected(FlowdeckError):
    """The server understood the request, and would not carry it out."""


class KestraApi:
    """It logs in with the variables that Kestra's own client reads. Redirects are not followed."""

    def __init__(self, url: str, tenant: str, environment: Mapping[str, str]) -> None:
        token, user = environment.get("KESTRA_API_TOKEN"), environment.get("KESTRA_USER")
        try:
            address = httpx.URL(url)
            if address.scheme not in ("http", "https") or not address.host:
                raise httpx.InvalidURL(url)
        except httpx.InvalidURL:
            raise FlowdeckError(
                "the server's address is not a URL", hint="write it like http://localhost:8080"
            ) from None
        self.name = address.netloc.decode()
        self._client = httpx.Client(
            base_url=f"{url.rstrip('/')}/api/v1/{tenant}".rstrip("/"),
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            auth=(user, environment.get("KESTRA_PASSWORD", "")) if user and not token else None,
            timeout=60,
        )

    def close(self) -> None:
        self._client.close()

    def namespaces(self) -> list[str]:
        return [str(name) for name in self._list("/flows/distinct-namespaces")]

    def flow_ids(self, namespace: str) -> list[str]:
        return [str(flow["id"]) for flow in self._list(f"/flows/{quote(namespace)}")]

    def flow_source(self, namespace: str, flow_id: str) -> str | None:
        response = self._send("GET", f"/flows/{quote(namespace)}/{quote(flow_id)}", params={"source": "true"})
        return None if response is None else str(self._json(response, dict)["source"])

    def save_flow(self, namespace: str, flow_id: str, source: str, *, exists: bool) -> None:
        method, path = ("PUT", f"/flows/{quote(namespace)}/{quote(flow_id)}") if exists else ("POST", "/flows")
        self._needed(self._send(method, path, content=source.encode(), headers=_YAML))

    def files(self, namespace: str, folder: str = "") -> Iterator[tuple[str, int]]:
        """The relative path and the size of each."""
        if folder.count("/") > _DEPTH:
            raise FlowdeckError(f"the folders of {namespace} are nested more than {_DEPTH} deep")
        for entry in self._list(f"/namespaces/{quote(namespace)}/files/directory", path=folder or "/"):
            path = f"{folder}/{entry['fileName']}"
            if entry["type"] == "Directory":
                yield from self.files(namespace, path)
            else:
                yield path[1:], int(entry.get("size") or 0)

    def file(self, namespace: str, name: str) -> bytes | None:
        response = self._send("GET", f"/namespaces/{quote(namespace)}/files", params={"path": f"/{name}"})
        return None if response is None else response.content

    def save_file(self, namespace: str, name: str, content: bytes) -> None:
        # Kestra unpacks a part whose file name ends in .zip, so the true name goes only in `path`.
        parts = {"fileContent": ("content", content, "application/octet-stream")}
        self._needed(
            self._send("POST", f"/namespaces/{quote(namespace)}/files", params={"path": f"/{name}"}, files=parts)
        )

    def _list(self, route: str, **parameters: str) -> list[Any]:
        listed: list[Any] = self._json(self._needed(self._send("GET", route, params=parameters)), list)
        return listed

    def _needed(self, response: httpx.Response | None) -> httpx.Response:
        if response is None:
            hint = 'check the address and --tenant; a Kestra older than 0.23 needs --tenant ""'
            raise FlowdeckError(f"{self.name} answered 404", hint=hint)
        return response

    def _json(self, response: httpx.Response, kind: type) -> Any:
        try:
            if isinstance(value := response.json(), kind):
                return value
        except ValueError:
            pass
        raise FlowdeckError(f"{self.name} does not answer as Kestra does", hint="give its address without /ui")

    def _send(self, method: str, route: str, **options: Any) -> httpx.Response | None:
        """None for a 404."""
        try:
            response = self._client.request(method, route, **options)
        except httpx.HTTPError as error:
            raise FlowdeckError(f"cannot reach {self.name}: {error or type(error).__name__}") from None
        status = response.status_code
        if response.is_success or status == 404:
            return response if response.is_success else None
        if status in (401, 403):
            hint = "set KESTRA_API_TOKEN, or KESTRA_USER and KESTRA_PASSWORD"
            raise FlowdeckError(f"{self.name} refused the login ({status})", hint=hint)
        if response.is_redirect:
            raise FlowdeckError(
                f"{self.name} redirects to {response.headers.get('location')}", hint="give that address"
            )
        try:
            reason = str(response.json()["message"])
        except (ValueError, KeyError, TypeError):
            reason = response.reason_phrase
        raise (Rejected if response.is_client_error else FlowdeckError)(
            f"{self.name} answered {status}: {reason[:500]}"
        )
