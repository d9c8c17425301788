"""OpenSSH's server, which lets the current user in with a key."""

import getpass
import os
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.services.harness import HOST, find_module, find_program, free_port, prepare, running, service_folder


class Sshd(NamedTuple):
    """`folder` holds the keys, and `files` is where SFTP sessions start."""

    port: int
    folder: Path
    host: str = HOST
    username: str = getpass.getuser()

    @property
    def files(self):
        return self.folder / "files"

    def key(self, name="user"):
        return (self.folder / name).read_text()

    def known_host(self, name="host"):
        return f"[{self.host}]:{self.port} {self.key(name + '.pub')}"

    @property
    def address(self):
        return {"host": self.host, "port": self.port, "username": self.username}


@pytest.fixture(scope="session")
def sshd_server():
    find_module("paramiko")
    program, keygen = find_program("sshd"), find_program("ssh-keygen")
    with service_folder("sshd") as folder:
        server = Sshd(free_port(), folder)
        keys = {
            "host": ["ed25519", "-N", ""],
            "second_host": ["ecdsa", "-N", ""],
            "stranger": ["ed25519", "-N", ""],
            "user": ["ed25519", "-N", ""],
            "locked": ["ecdsa", "-N", "open sesame", "-a", "1"],
            "pkcs8": ["rsa", "-N", "", "-b", "2048", "-m", "PKCS8"],
        }
        for name, options in keys.items():
            prepare([keygen, "-q", "-f", name, "-t", *options], folder)
        (folder / "authorized").write_text("".join(server.key(f"{name}.pub") for name in ("user", "locked", "pkcs8")))
        (folder / "config").write_text(
            f"ListenAddress {HOST}:{server.port}\nHostKey {folder}/host\nHostKey {folder}/second_host\nPidFile none\n"
            f"StrictModes no\nAuthorizedKeysFile {folder}/authorized\nPasswordAuthentication no\n"
            f"KbdInteractiveAuthentication no\nAcceptEnv GREETING\nSetEnv HOME={folder}\n"
            f"Subsystem sftp internal-sftp -d {server.files}\n"
        )
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        with running([program, "-D", "-e", "-f", folder / "config"], folder, ready=server.port):
            yield server


@pytest.fixture
def known_hosts(workspace, tmp_path):
    """That file in a home folder of the test's own."""
    workspace.environment["HOME"] = str(tmp_path / "home")
    (tmp_path / "home/.ssh").mkdir(parents=True)
    return tmp_path / "home/.ssh/known_hosts"


@pytest.fixture
def sshd(sshd_server, known_hosts, tmp_path):
    """A server whose key is known, with no files."""
    known_hosts.write_text(sshd_server.known_host())
    (tmp_path / "sftp").mkdir()
    sshd_server.files.symlink_to(tmp_path / "sftp")
    yield sshd_server
    sshd_server.files.unlink()
