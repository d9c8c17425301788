"""A certificate for servers on loopback, from an authority that nobody trusts until a test says so."""

import ssl
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.services.harness import HOST, find_module


class Certificate(NamedTuple):
    """`pem` holds the key too. SSL_CERT_FILE set to `authority` makes clients trust it."""

    pem: Path
    authority: Path

    def server_context(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.pem)
        return context


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("certificate"), find_module("trustme").CA()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    return Certificate(folder / "server.pem", folder / "authority.pem")
