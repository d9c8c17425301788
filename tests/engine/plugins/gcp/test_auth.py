import json
from base64 import urlsafe_b64decode

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.services.harness import find_module
from tests.support.tasks import failure, outputs

TOKEN = "gcp.auth.OauthAccessToken"


@pytest.fixture
def key(http_server):
    """A service account's key, whose tokens come from the local server."""
    find_module("google.cloud.bigquery")
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    token_uri = http_server.reply("/token", json={"access_token": "ya29.t0ken", "expires_in": 3600})
    names = {"type": "service_account", "project_id": "p", "client_email": "robot@p.example"}
    return json.dumps(names | {"private_key": pem.decode(), "token_uri": token_uri})


@pytest.mark.filterwarnings("ignore:The load_credentials_from_file method")
async def test_a_key_from_the_flow_or_the_environment_is_exchanged_for_a_secret_token(workspace, http_server, key):
    got = await outputs(workspace, TOKEN, serviceAccount=key.replace("\\n", "\n"), scopes=["read"])
    workspace.environment["GOOGLE_APPLICATION_CREDENTIALS"] = str(workspace.write("key.json", key))
    await outputs(workspace, TOKEN, scopes=["write"])

    assertions = [asked.form["assertion"][0].split(".")[1] for asked in http_server.requests]
    claims = [json.loads(urlsafe_b64decode(each + "==")) for each in assertions]
    assert [(each["iss"], each["scope"]) for each in claims] == [
        ("robot@p.example", "read"),
        ("robot@p.example", "write"),
    ]
    assert got["accessToken"]["tokenValue"] == "******"


async def test_a_faulty_or_refused_key_is_explained(workspace, http_server, key):
    http_server.reply(
        "/token", status=400, json={"error": "invalid_grant", "error_description": "Invalid JWT Signature."}
    )

    assert "Google refused the credentials: invalid_grant" in await failure(workspace, TOKEN, serviceAccount=key)
    assert "not the JSON key" in await failure(workspace, TOKEN, serviceAccount="/home/me/key.json")
