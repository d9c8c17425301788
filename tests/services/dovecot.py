"""Dovecot's IMAP server. Any user may log in with the one password, and starts with an empty mailbox."""

import grp
import imaplib
import os
import pwd
from typing import NamedTuple
from uuid import uuid4

import pytest

from tests.services.harness import HOST, account, find_program, free_port, running, service_folder

PASSWORD = "imap-s3cret"


class Imap(NamedTuple):
    port: int
    tls_port: int
    username: str = "nobody"

    @property
    def login(self):
        return {"host": HOST, "port": self.tls_port, "username": self.username, "password": PASSWORD}

    def connect(self):
        client = imaplib.IMAP4(HOST, self.port)
        client.login(self.username, PASSWORD)
        return client

    def deliver(self, content, folder="INBOX"):
        with self.connect() as client:
            client.create(folder)
            client.append(folder, None, None, content if isinstance(content, bytes) else content.as_bytes())


@pytest.fixture(scope="session")
def dovecot(certificate):
    program, server = find_program("dovecot"), Imap(free_port(), free_port())
    with service_folder("dovecot", user="nobody") as folder:
        user = pwd.getpwuid(account("nobody").get("user", os.geteuid()))
        (folder / "server.pem").write_bytes(certificate.pem.read_bytes())
        (folder / "config").write_text(f"""
            protocols = imap
            listen = {HOST}
            base_dir = {folder}/run
            state_dir = {folder}/state
            log_path = {folder}/log
            default_login_user = {user.pw_name}
            default_internal_user = {user.pw_name}
            default_internal_group = {grp.getgrgid(user.pw_gid).gr_name}
            first_valid_uid = 1
            mail_location = maildir:{folder}/mail/%u
            ssl_cert = <{folder}/server.pem
            ssl_key = <{folder}/server.pem
            auth_failure_delay = 0
            passdb {{
              driver = static
              args = password={PASSWORD} nodelay=y
            }}
            userdb {{
              driver = static
              args = uid={user.pw_uid} gid={user.pw_gid} home={folder}
            }}
            service anvil {{
              chroot =
              unix_listener anvil-auth-penalty {{
                mode = 0
              }}
            }}
            service imap-login {{
              chroot =
              inet_listener imap {{
                port = {server.port}
              }}
              inet_listener imaps {{
                port = {server.tls_port}
              }}
            }}
        """)
        with running([program, "-F", "-c", folder / "config"], folder, ready=server.port, user="nobody"):
            yield server


@pytest.fixture
def imap(dovecot, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate.authority))
    return dovecot._replace(username=uuid4().hex)
