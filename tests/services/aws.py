"""moto, which emulates AWS, and SeaweedFS, a real server that speaks S3."""

import json
import sys
from contextlib import contextmanager
from typing import NamedTuple
from uuid import uuid4

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port, port_is_open, running, service_folder


class Aws(NamedTuple):
    url: str
    key: str = "test-key"
    secret: str = "aws-s3cret"
    region: str = "us-east-1"

    def client(self, service):
        keys = {"aws_access_key_id": self.key, "aws_secret_access_key": self.secret}
        return find_module("boto3").client(service, endpoint_url=self.url, region_name=self.region, **keys)

    @property
    def login(self):
        """The properties of a task."""
        return {"accessKeyId": self.key, "secretKeyId": self.secret, "region": self.region}

    def serve(self, workspace):
        """Send all that the workspace's flows ask of AWS here, with no change to the flows."""
        for name in [name for name in workspace.environment if name.startswith("AWS_")]:
            del workspace.environment[name]
        workspace.environment |= {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": self.key,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_DEFAULT_REGION": self.region,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        return self


class S3Bucket:
    def __init__(self, server, name=None):
        self.name, self.client = name or f"b{uuid4().hex}", server.client("s3")
        self.client.create_bucket(Bucket=self.name)

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def contents(self):
        keys = [each["Key"] for each in self.client.list_objects_v2(Bucket=self.name).get("Contents", ())]
        files = (key for key in keys if not key.endswith("/"))
        return {key: self.client.get_object(Bucket=self.name, Key=key)["Body"].read() for key in files}


@pytest.fixture(scope="session")
def moto_server():
    find_module("boto3")
    port = free_port()
    command = [find_program("moto_server", sys.prefix + "/bin"), "-H", HOST, "-p", port]
    with service_folder("moto") as folder, running(command, folder, ready=port):
        yield Aws(f"http://{HOST}:{port}")


@pytest.fixture
def aws(moto_server, workspace):
    """The emulator, which the workspace's flows now find. What tests make in it lasts for the session."""
    return moto_server.serve(workspace)


@contextmanager
def seaweedfs_running():
    """Unlike the emulator, it checks signatures. For its first 15 seconds, it keeps writes waiting."""
    find_module("boto3")
    weed, ports = find_program("weed"), {name: free_port() for name in ("master", "volume", "filer", "s3")}
    server = Aws(f"http://{HOST}:{ports['s3']}")
    with service_folder("weed") as folder:
        keys = [{"accessKey": server.key, "secretKey": server.secret}]
        identity = {"name": "test", "credentials": keys, "actions": ["Admin", "Read", "Write", "List", "Tagging"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        command = [weed, "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
        command += [
            "-master.volumeSizeLimitMB=128",
            "-master.peers=none",
            "-volume.max=400",
            "-s3",
            "-s3.port.iceberg=0",
            "-s3.config=s3.json",
        ]
        for name, port in ports.items():
            command += [f"-{name}.port={port}", f"-{name}.port.grpc={free_port()}"]
        with running(
            command,
            folder,
            ready=lambda: all(map(port_is_open, ports.values())),
        ):
            yield server


@pytest.fixture(scope="session")
def seaweedfs():
    with seaweedfs_running() as server:
        yield server
