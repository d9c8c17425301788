"""Reaching a cluster through the kubectl program, which knows every way of logging in to one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar

import msgspec

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Model
from engine.paths import remove_tree
from engine.plugins.common.payloads import given
from engine.runners.process import Sink, run_process


class Connection(Model):
    """A cluster and a login to it."""

    unsupported: ClassVar = (
        *("oauthTokenProvider", "clientKeyPassphrase", "disableHostnameVerification"),
        *("trustStoreFile", "trustStorePassphrase", "keyStoreFile", "keyStorePassphrase"),
    )
    obsolete: ClassVar = {
        "clientKeyAlgo": "the key itself tells its algorithm",
        "apiVersion": "each resource has its own",
        "namespace": "the task's own namespace comes first",
    }

    master_url: Annotated[str, "The API server's address."] = "https://kubernetes.default.svc"
    trust_certs: Annotated[bool, "Accept any certificate, even an impostor's."] = False
    ca_cert_file: Annotated[str | None, "The file of the cluster's certificate authority."] = None
    ca_cert_data: Annotated[str | None, "That certificate, in base64."] = None
    client_cert_file: Annotated[str | None, "The file of a client certificate."] = None
    client_cert_data: Annotated[str | None, "That certificate, in base64."] = None
    client_key_file: Annotated[str | None, "The file of its key."] = None
    client_key_data: Annotated[str | None, "That key, in base64.", CREDENTIAL] = None
    oauth_token: Annotated[str | None, "A bearer token.", CREDENTIAL] = None
    username: Annotated[str | None, "A user, for basic authentication."] = None
    password: Annotated[str | None, "That user's password.", CREDENTIAL] = None

    def kubeconfig(self, root: Path) -> dict[str, Any]:
        def certificate(key: str, file: str | None, data: str | None) -> dict[str, Any]:
            return {f"{key}-data": "".join(data.split())} if data else {key: file and str(root / file)}

        cluster: dict[str, Any] = {"server": self.master_url.strip(), "insecure-skip-tls-verify": self.trust_certs}
        if not self.trust_certs:
            cluster |= certificate("certificate-authority", self.ca_cert_file, self.ca_cert_data)
        user = {
            "token": self.oauth_token and self.oauth_token.strip(),
            "username": self.username,
            "password": self.password,
        }
        user |= certificate("client-certificate", self.client_cert_file, self.client_cert_data)
        user |= certificate("client-key", self.client_key_file, self.client_key_data)
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "flow", "cluster": given(cluster)}],
            "users": [{"name": "flow", "user": given(user)}],
            "contexts": [{"name": "flow", "context": {"cluster": "flow", "user": "flow"}}],
            "current-context": "flow",
        }


class Kubectl:
    def __init__(self, context: RunContext, folder: Path) -> None:
        self._context, self._folder = context, folder
        self.options: list[str] = []

    def file(self, name: str, content: bytes) -> str:
        """Manifests and logins go in files, since they may hold secrets."""
        (self._folder / name).write_bytes(content)
        return str(self._folder / name)

    async def stream(self, take: Sink, *arguments: str) -> None:
        context, complaints = self._context, bytearray()
        command = ["kubectl", *self.options, *arguments]
        code = await run_process(context, command, self._folder, context.environment, take, complaints.extend)
        said = complaints.decode(errors="replace").strip()
        if code:
            cause = [line for line in said.splitlines() if "memcache.go" not in line]  # the same cause, five times
            raise TaskError(f"kubectl {arguments[0]} failed: {'; '.join(cause)}")
        if said:
            context.log.warn(said)

    async def text(self, *arguments: str) -> str:
        await self.stream((output := bytearray()).extend, *arguments)
        return output.decode(errors="replace")

    async def resources(self, verb: str, *arguments: str) -> list[dict[str, Any]]:
        answer = msgspec.json.decode(await self.text(verb, "--output=json", *arguments) or '{"items": []}')
        return list(answer["items"]) if "items" in answer else [answer]


@asynccontextmanager
async def connect(context: RunContext, connection: Connection | None) -> AsyncIterator[Kubectl]:
    """Without a connection, the user's current context is used, and the log names it."""
    folder = context.run.engine.new_folder()
    try:
        kubectl = Kubectl(context, folder)
        if connection:
            config = kubectl.file("kubeconfig", msgspec.json.encode(connection.kubeconfig(context.workspace.root)))
            kubectl.options = [f"--kubeconfig={config}", f"--cache-dir={folder.parent}/kubectl"]
        elif "KUBERNETES_SERVICE_HOST" not in context.environment:
            context.log.info(f"using the context {(await kubectl.text('config', 'current-context')).strip()}")
        yield kubectl
    finally:
        remove_tree(folder)
