from datetime import UTC, datetime, timedelta

from tests.services.azurite import ACCOUNT, KEY
from tests.services.harness import find_module
from tests.support.tasks import failure, outputs

BLOB = "azure.storage.blob"


async def test_a_blob_is_uploaded_moved_downloaded_and_deleted(workspace, azure_container):
    container = azure_container
    login = {"endpoint": container.endpoint, "sharedKeyAccountName": ACCOUNT, "sharedKeyAccountAccessKey": KEY}
    first, second = ({"container": container.name, "name": name} for name in ("a b/é.txt", "moved.txt"))
    settings = {"metadata": {"k": "v"}, "accessTier": "COOL", "validateChecksum": True}

    sent = await outputs(workspace, f"{BLOB}.Upload", from_=workspace.put("héllo"), **settings, **first, **login)
    await outputs(workspace, f"{BLOB}.Copy", from_=first, to=second, delete=True, **login)
    got = await outputs(workspace, f"{BLOB}.Download", **second, **login)

    assert (sent["blob"]["size"], workspace.path_of(got["blob"]["uri"]).read_text()) == (6, "héllo")
    assert container.client.get_blob_client("moved.txt").get_blob_properties().metadata == {"k": "v"}
    await outputs(workspace, f"{BLOB}.Delete", **second, **login)
    assert container.contents() == {}
    assert "there is no blob moved.txt" in await failure(workspace, f"{BLOB}.Download", **second, **login)


async def test_a_signature_logs_in_and_stays_out_of_the_outputs(workspace, azure_container):
    azure_container.put("in/a", b"a")
    sign = find_module("azure.storage.blob").generate_container_sas
    token = sign(ACCOUNT, azure_container.name, KEY, permission="rl", expiry=datetime.now(UTC) + timedelta(hours=1))
    login = {"endpoint": azure_container.endpoint, "container": azure_container.name, "sasToken": token}

    (blob,) = (await outputs(workspace, f"{BLOB}.List", **login))["blobs"]
    (folder,) = (await outputs(workspace, f"{BLOB}.List", delimiter="/", filter="DIRECTORY", **login))["blobs"]
    assert (blob["uri"], folder["name"]) == (f"{azure_container.endpoint}/{azure_container.name}/in/a", "in/")
    refused = await failure(workspace, f"{BLOB}.DeleteList", **login)
    assert refused.startswith(f"Azure container {azure_container.name}: This request is not authorized")
