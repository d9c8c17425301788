import pytest

from tests.services.harness import free_port
from tests.support.tasks import failure, outputs

ADA = {"userDn": "cn=Ada,dc=test", "password": "Ada"}


@pytest.fixture
def search(workspace, slapd):
    async def ldif(**properties):
        output = await outputs(workspace, "ldap.Search", **slapd.login | {"baseDn": "dc=test"} | properties)
        return workspace.path_of(output["uri"]).read_text()

    return ldif


async def test_entries_are_stored_as_ldif(search):
    ldif = await search(filter="(|\n  (cn=Ada)\n  (cn=Zoë))", attributes=["sn"])
    assert ldif == "dn: cn=Ada,dc=test\nsn: Adason\n\ndn:: Y249Wm/DqyxkYz10ZXN0\nsn:: Wm/Dq3Nvbg==\n"


@pytest.mark.parametrize(
    ("properties", "count"),
    [
        ({"pageSize": 2}, 7),
        ({"sizeLimit": 3}, 3),
        ({"sub": "BASE"}, 1),
        ({"filter": "cn=Nobody"}, 0),
        (ADA | {"sizeLimit": 4}, 4),
    ],
)
async def test_a_search_gives_every_page_up_to_its_limit(search, properties, count):
    assert (await search(**properties)).count("dn:") == count


async def test_trusting_all_certificates_turns_tls_on(search, slapd):
    assert "Adason" in await search(port=slapd.tls_port, sslOptions={"insecureTrustAllCertificates": True})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"password": "wrong-one"}, "invalidCredentials"),
        ({"baseDn": "dc=other"}, "noSuchObject"),
        ({"filter": "(cn=Ada"}, "not an LDAP filter"),
        (ADA, "sizeLimitExceeded"),
    ],
)
async def test_a_refused_or_partial_search_fails(workspace, slapd, change, cause):
    error = await failure(workspace, "ldap.Search", **slapd.login | {"baseDn": "dc=test"} | change)
    assert cause in error and "wrong-one" not in error


async def test_a_dead_server_is_named(workspace, slapd):
    port = free_port()
    assert f"{port}: " in await failure(workspace, "ldap.Search", **slapd.login | {"port": port})
