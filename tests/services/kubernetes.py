"""A real Kubernetes API server on etcd. With no nodes and no controllers, it stores resources and runs nothing."""

import json
import ssl
from base64 import b64encode
from typing import NamedTuple
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener
from uuid import uuid4

import pytest

from tests.services.harness import HOST, free_port, prepare, running, service_folder
from tests.services.http_server import http_server_running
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
        return self.ask("GET", path)

    def ask(self, method, path, body=None):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": f"application/{kind}"}
        opener = build_opener(ProxyHandler({}), HTTPSHandler(context=ssl.create_default_context(cafile=self.authority)))
        with opener.open(
            Request(self.url + path, body and json.dumps(body).encode(), headers, method=method)
        ) as answer:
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


class Node(NamedTuple):
    """Stands in for a node: the test says what becomes of each pod, and `kubelet` serves its log."""

    cluster: Cluster
    name: str
    kubelet: object

    def pods(self):
        return self.cluster.get(f"/api/v1/namespaces/default/pods?fieldSelector=spec.nodeName={self.name}")["items"]

    def report(self, pod, phase, log="", **state):
        name = pod["metadata"]["name"]
        self.kubelet.reply(f"/containerLogs/default/{name}/main", log)
        container = {"name": "main", "state": state, "image": "job", "imageID": "", "ready": False, "restartCount": 0}
        status = {"phase": phase, "containerStatuses": [container]}
        self.cluster.ask("PATCH", f"/api/v1/namespaces/default/pods/{name}/status", {"status": status})


@pytest.fixture
def node(cluster, certificate):
    with http_server_running(certificate.server_context()) as kubelet:
        name = f"node-{uuid4().hex}"
        status = {
            "addresses": [{"type": "InternalIP", "address": HOST}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet.port}},
        }
        cluster.ask("POST", "/api/v1/nodes", {"metadata": {"name": name}, "status": status})
        yield Node(cluster, name, kubelet)
