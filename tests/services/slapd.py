"""OpenLDAP's server, with a few people in it."""

from pathlib import Path
from typing import NamedTuple

import pytest

from tests.services.harness import (
    HOST,
    find_module,
    find_program,
    free_port,
    prepare,
    running,
    service_folder,
    unavailable,
)

PEOPLE = ("Ada", "Ben", "Cy", "Di", "Ed", "Zoë")


class Slapd(NamedTuple):
    """The administrator may read everything. Ada, whose password is her name, gets at most four entries."""

    port: int
    tls_port: int

    @property
    def login(self):
        return {"hostname": HOST, "port": self.port, "userDn": "cn=admin,dc=test", "password": "ldap-s3cret"}


@pytest.fixture(scope="session")
def slapd(certificate):
    find_module("ldap3")
    program, server = find_program("slapd"), Slapd(free_port(), free_port())
    if not Path("/etc/ldap/schema/core.schema").exists():
        unavailable("OpenLDAP's schemas are not in /etc/ldap")
    with service_folder("slapd") as folder:
        (folder / "config").write_text(
            f"include /etc/ldap/schema/core.schema\nmodulepath /usr/lib/ldap\nmoduleload back_mdb\nsizelimit 4\n"
            f"TLSCertificateFile {certificate.pem}\nTLSCertificateKeyFile {certificate.pem}\n"
            f"database mdb\nsuffix dc=test\nrootdn cn=admin,dc=test\nrootpw ldap-s3cret\ndirectory {folder}\ndbnosync\n"
        )
        entries = ["dn: dc=test\nobjectClass: organization\nobjectClass: dcObject\no: Test\n"]
        entries += [
            f"dn: cn={name},dc=test\nobjectClass: person\ncn: {name}\nsn: {name}son\nuserPassword: {name}\n"
            for name in PEOPLE
        ]
        (folder / "entries").write_text("\n".join(entries), encoding="utf-8")
        prepare([program, "-T", "add", "-f", "config", "-l", "entries"], folder)
        addresses = f"ldap://{HOST}:{server.port} ldaps://{HOST}:{server.tls_port}"
        with running([program, "-d", "0", "-f", "config", "-h", addresses], folder, ready=server.tls_port):
            yield server
