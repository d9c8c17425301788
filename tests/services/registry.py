"""As much of an image registry as a push and a pull need, behind a login."""

from base64 import b64encode
from hashlib import sha256
from uuid import uuid4

import pytest

from tests.services.http_server import Canned, http_server_running


class Registry:
    username, password = "robot", "registry-t0ken"

    def __init__(self, server):
        self.address = f"{server.host}:{server.port}"
        self.stored, self._uploads = {}, {}
        server.handle("*", self._serve)

    @property
    def credentials(self):
        return {"registry": self.address, "username": self.username, "password": self.password}

    def _serve(self, asked):
        if asked.headers["Authorization"] != "Basic " + b64encode(f"{self.username}:{self.password}".encode()).decode():
            refusal = {"errors": [{"code": "UNAUTHORIZED", "message": "wrong login"}]}
            return Canned(json=refusal, status=401, headers={"WWW-Authenticate": 'Basic realm="registry"'})
        path = asked.path
        if asked.method == "POST":
            return Canned(status=202, headers={"Location": path + uuid4().hex})
        if "/uploads/" in path:
            content = self._uploads[path] = self._uploads.get(path, b"") + asked.body
            if asked.method == "PATCH":
                return Canned(status=202, headers={"Location": path, "Range": f"0-{len(content) - 1}"})
            return self._keep(path.partition("/uploads/")[0], content, "application/octet-stream")
        if asked.method == "PUT":
            folder, _, tag = path.rpartition("/")
            return self._keep(folder, asked.body, asked.headers["Content-Type"], tag)
        return self.stored.get(path, Canned(json={}, status=200 if path == "/v2/" else 404))

    def _keep(self, folder, content, kind, *tags):
        digest = f"sha256:{sha256(content).hexdigest()}"
        for name in (digest, *tags):
            self.stored[f"{folder}/{name}"] = Canned(
                content, 200, {"Content-Type": kind, "Docker-Content-Digest": digest}
            )
        return Canned(status=201, headers={"Docker-Content-Digest": digest})


@pytest.fixture
def registry():
    with http_server_running() as server:
        yield Registry(server)
