import pytest

from tests.services.harness import find_program, prepare, service_folder
from tests.services.postgres import postgres_running
from tests.support.data import login, outcome_of


@pytest.fixture(scope="module")
def tls():
    """A server that asks each client for a certificate, and the text of each certificate and key."""
    make = [find_program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    with service_folder("tls", user="nobody") as folder:
        for name, options in {
            "server": ["-nodes", "-subj", "/CN=server", "-addext", "subjectAltName=IP:127.0.0.1"],
            "client": ["-passout", "pass:open-sesame", "-subj", "/CN=test"],
        }.items():
            prepare([*make, *options, "-keyout", f"{name}.key", "-out", f"{name}.crt"], folder, user="nobody")
        (folder / "hba").write_text("hostssl all all 127.0.0.1/32 cert\n")
        (folder / "hba").chmod(0o644)
        files = {"ssl_cert": "server.crt", "ssl_key": "server.key", "ssl_ca": "client.crt", "hba": "hba"}
        with postgres_running(
            "ssl=on", *(f"{setting}_file={folder / name}" for setting, name in files.items())
        ) as server:
            pems = {"sslRootCert": "server.crt", "sslCert": "client.crt", "sslKey": "client.key"}
            yield login(server) | {key: (folder / name).read_text() for key, name in pems.items()}


@pytest.fixture
def run(workspace, tls):
    sql = "SELECT client_dn FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    usual = {**tls, "ssl": True, "sslKeyPassword": "open-sesame", "sql": sql, "fetchType": "FETCH_ONE"}
    return lambda **changes: outcome_of(workspace, "jdbc.postgresql.Query", **usual | changes)


async def test_both_sides_prove_who_they_are(run):
    assert (await run()).outputs["row"] == {"client_dn": "/CN=test"}


async def test_an_unknown_authority_is_refused_unless_the_flow_asks_only_for_encryption(run):
    assert "certificate verify failed" in (await run(sslRootCert=None)).error
    assert (await run(sslRootCert=None, sslMode="REQUIRE")).error is None


async def test_a_certificate_for_another_host_is_refused(run, tls):
    assert "does not match host name" in (await run(url=tls["url"].replace("127.0.0.1", "localhost"))).error


async def test_a_locked_key_fails_instead_of_asking_on_the_terminal(run):
    assert "could not load private key" in (await run(sslKeyPassword=None)).error
