"""Emulators of Cloud Storage and BigQuery, which share their files."""

import sys
from uuid import uuid4

import pytest

from tests.services.harness import HOST, TOOLS, find_module, find_program, free_port, running, service_folder

PROJECT = "test-project"


def _client(module, url, project=PROJECT):
    credentials = find_module("google.auth.credentials").AnonymousCredentials()
    return find_module(module).Client(project=project, credentials=credentials, client_options={"api_endpoint": url})


class GcsBucket:
    def __init__(self, client, name=None):
        self.name = name or f"b{uuid4().hex}"
        self._bucket = client.lookup_bucket(self.name) or client.create_bucket(self.name)

    def put(self, key, content):
        self._bucket.blob(key).upload_from_string(content)

    def contents(self):
        return {blob.name: blob.download_as_bytes() for blob in self._bucket.list_blobs()}


@pytest.fixture(scope="session")
def gcs_folder():
    with service_folder("gcs") as folder:
        yield folder


@pytest.fixture(scope="session")
def gcs_url(gcs_folder):
    emulator, port = find_program("gcp-storage-emulator", sys.prefix + "/bin"), free_port()
    with running([emulator, "-d", gcs_folder, "start", "-H", HOST, "--port", port], gcs_folder, ready=port):
        yield f"http://{HOST}:{port}"


@pytest.fixture
def gcs(gcs_url, workspace):
    """A client of the emulator, which the workspace's flows now find."""
    workspace.environment["STORAGE_EMULATOR_HOST"] = gcs_url
    return _client("google.cloud.storage", gcs_url)


class BigQuery:
    def __init__(self, url):
        self.url, self.client = url, _client("google.cloud.bigquery", url)

    def query(self, sql):
        return [tuple(row.values()) for row in self.client.query(sql, retry=None, job_retry=None).result()]

    def new_dataset(self):
        return self.client.create_dataset(f"d{uuid4().hex}").dataset_id


@pytest.fixture(scope="session")
def bigquery_server(gcs_folder):
    find_module("google.cloud.bigquery")
    emulator, port = find_program("local-bigquery", TOOLS / "bq/bin"), free_port()
    with service_folder("bigquery") as folder:
        command = [emulator, "--host", HOST, "--port", port, "--grpc-port", free_port()]
        command += ["--data-dir", folder / "data", "--project", PROJECT]
        env = {"HOME": TOOLS / "bq/home", "GCS_LOCAL_ROOT": gcs_folder / ".cloudstorage"}
        with running(command, folder, ready=port, env=env):
            yield BigQuery(f"http://{HOST}:{port}")


@pytest.fixture
def bigquery(bigquery_server, workspace):
    """The emulator, which the workspace's flows now find."""
    workspace.environment |= {"BIGQUERY_EMULATOR_HOST": bigquery_server.url, "GOOGLE_CLOUD_PROJECT": PROJECT}
    return bigquery_server
