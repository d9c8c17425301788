"""A real Kubernetes API server on etcd. With no nodes and no controllers, it stores resources and runs nothing."""

import json
import ssl
from base64 import b64encode
from typing import NamedTuple
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

import pytest

from tests.services.harness import HOST, free_port, prepare, running, service_folder
from tests.support.programs import find_tool, provide


class Cluster(NamedTuple):
    url: str
    authority: object
    token: str = "cluster-t0ken"

    @property
    def connection(self):
        """As a task gives it."""
        return {
            "masterUrl": self.url,
            "oauthToken": self.token,
            "caCertData": b64encode(self.authority.read_bytes()).decode(),
        }

    def get(self, path):
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cafile=self.authority)))
        with opener.open(Request(self.url + path, headers={"Authorization": f"Bearer {self.token}"})) as answer:
            return json.load(answer)

    def is_ready(self):
        try:
            return bool(self.get("/api/v1/namespaces/default"))
        except OSError:
            return False


@pytest.fixture(scope="session")
def cluster_server():
    etcd, api_server, store, port = find_tool("etcd"), find_tool("kube-apiserver"), free_port(), free_port()
    with service_folder("kubernetes") as folder:
        cluster = Cluster(f"https://{HOST}:{port}", folder / "certificates/apiserver.crt")
        (folder / "tokens.csv").write_text(f"{cluster.token},admin,1,system:masters\n")
        prepare([find_tool("openssl"), "genrsa", "-out", "key.pem", "2048"], folder)
        store_url = f"http://{HOST}:{store}"
        store_options = [f"--listen-client-urls={store_url}", f"--advertise-client-urls={store_url}"]
        store_options += [f"--listen-peer-urls=http://{HOST}:{free_port()}", "--unsafe-no-fsync"]
        options = [f"--etcd-servers={store_url}", f"--bind-address={HOST}", f"--secure-port={port}"]
        options += [f"--advertise-address={HOST}", "--endpoint-reconciler-type=none", "--cert-dir=certificates"]
        options += ["--token-auth-file=tokens.csv", "--service-account-issuer=test"]
        options += ["--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"]
        options += ["--service-cluster-ip-range=10.0.0.0/24", "--disable-admission-plugins=ServiceAccount"]
        with (
            running([etcd, *store_options], folder, ready=store),
            running([api_server, *options], folder, ready=cluster.is_ready),
        ):
            yield cluster


@pytest.fixture
def cluster(cluster_server, workspace, tmp_path):
    """The workspace's flows find kubectl, and none of the user's own clusters."""
    provide(workspace, "kubectl")
    workspace.environment["KUBECONFIG"] = str(tmp_path / "no-kubeconfig")
    return cluster_server
