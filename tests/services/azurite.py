"""Azurite, Microsoft's emulator of Azure Storage."""

from base64 import b64encode
from uuid import uuid4

import pytest

from tests.services.harness import HOST, TOOLS, find_module, find_program, free_port, running, service_folder

ACCOUNT, KEY = "flowdeck", b64encode(b"azure-s3cret").decode()


class AzureContainer:
    def __init__(self, endpoint):
        self.name, self.endpoint = f"c{uuid4().hex}", endpoint
        self.connection_string = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={endpoint}"
        service = find_module("azure.storage.blob").BlobServiceClient.from_connection_string(self.connection_string)
        self.client = service.create_container(self.name)

    def put(self, key, content):
        self.client.upload_blob(key, content, overwrite=True)

    def contents(self):
        return {name: self.client.download_blob(name).readall() for name in self.client.list_blob_names()}


@pytest.fixture(scope="session")
def azurite_endpoint():
    emulator, port = find_program("azurite-blob", TOOLS / "azurite/node_modules/.bin"), free_port()
    command = [emulator, "--blobHost", HOST, "--blobPort", port, "--inMemoryPersistence", "--silent"]
    command += ["--disableTelemetry", "--skipApiVersionCheck"]
    with (
        service_folder("azurite") as folder,
        running(command, folder, ready=port, env={"AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}),
    ):
        yield f"http://{HOST}:{port}/{ACCOUNT}"


@pytest.fixture
def azure_container(azurite_endpoint):
    return AzureContainer(azurite_endpoint)
