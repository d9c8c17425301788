"""An SSH connection, on paramiko: the server's key is checked before any credential is sent."""

import io
import logging
import socket
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from msgspec import Struct

from engine.errors import TaskError
from engine.execution.context import RunContext

SSH_ERRORS = (OSError, EOFError, paramiko.SSHException)

_CONNECT_SECONDS = 30
_KEEPALIVE_SECONDS = 30

# Its thread would print a traceback for each error that it also raises.
logging.getLogger("paramiko").addHandler(logging.NullHandler())


class Login(Struct, kw_only=True):
    """`checking` is a value of OpenSSH's StrictHostKeyChecking."""

    host: str
    port: int
    username: str
    checking: str
    password: str | None = None
    keys: list[paramiko.PKey] = []


class Connection:
    """`open` blocks, and another thread may `close` it."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._transport: paramiko.Transport | None = None

    def open(self, login: Login) -> paramiko.Transport:
        name = login.host if login.port == 22 else f"[{login.host}]:{login.port}"
        known = list(self._known_keys(name))
        link = socket.create_connection((login.host, login.port), _CONNECT_SECONDS)
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._transport = transport = paramiko.Transport(link)
        self._context.checkpoint()
        # A server has several keys, and must be asked for one that we know.
        options, kinds = transport.get_security_options(), {kind for _, kind, _ in known}
        options.key_types = sorted(
            options.key_types, key=lambda kind: ("ssh-rsa" if "rsa" in kind else kind) not in kinds
        )
        transport.start_client(timeout=_CONNECT_SECONDS)
        if login.checking not in ("no", "off", "false"):
            self._check(login, name, transport.get_remote_server_key(), known)
        _log_in(transport, login)
        transport.set_keepalive(_KEEPALIVE_SECONDS)
        return transport

    def close(self) -> None:
        if self._transport:
            self._transport.close()

    def _known_keys(self, name: str) -> Iterator[tuple[str, str, str]]:
        """The marker, kind and key of each line about a host. paramiko's own reader fails on markers."""
        for path in (ssh_folder(self._context) / "known_hosts", Path("/etc/ssh/ssh_known_hosts")):
            for line in path.read_text("utf-8-sig", errors="replace").splitlines() if path.is_file() else ():
                fields = line.split() if line.startswith("@") else ["", *line.split()]
                if len(fields) >= 4 and _names(fields[1], name.lower()):
                    yield fields[0], fields[2], fields[3]

    def _check(self, login: Login, name: str, key: paramiko.PKey, known: list[tuple[str, str, str]]) -> None:
        markers = {marker for marker, _, text in known if text == key.get_base64()}
        if "@revoked" in markers:
            raise TaskError(f"the host key of {name} is revoked in known_hosts")
        if "" in markers:
            return
        if any(not marker for marker, _, _ in known):
            hint = f"someone may be posing as it; if its key really changed, run: ssh-keygen -R '{name}'"
            raise TaskError(f"the host key of {name} ({key.fingerprint}) is not the one in known_hosts", hint=hint)
        if login.checking != "accept-new":
            hint = f'connect once with "ssh -p {login.port} {login.host}" to accept it, or set strictHostKeyChecking'
            raise TaskError(f"the host key of {name} ({key.fingerprint}) is not in ~/.ssh/known_hosts", hint=hint)
        (folder := ssh_folder(self._context)).mkdir(mode=0o700, exist_ok=True)
        with (folder / "known_hosts").open("a") as file:
            file.write(f"\n{name} {key.get_name()} {key.get_base64()}\n")
        self._context.log.info(f"Added the host key of {name} ({key.fingerprint}) to known_hosts")


def ssh_folder(context: RunContext) -> Path:
    return Path(context.workspace.environment.get("HOME") or Path.home()) / ".ssh"


def private_key(text: str, passphrase: str | None) -> paramiko.PKey:
    """From OpenSSH's format or PEM, PKCS #8 included, which paramiko cannot read by itself."""
    data = text.strip().encode() + b"\n"
    load = serialization.load_ssh_private_key if b"OPENSSH PRIVATE" in data else serialization.load_pem_private_key
    try:
        try:
            key = load(data, None)
        except (TypeError, ValueError):
            key = load(data, (passphrase or "").encode())
        plain = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
        )
        kind = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
        reader = (
            paramiko.RSAKey
            if kind.startswith(b"ssh-rsa")
            else paramiko.ECDSAKey
            if kind.startswith(b"ecdsa")
            else paramiko.Ed25519Key
        )
        return reader.from_private_key(io.StringIO(plain.decode()))
    except (TypeError, ValueError, UnsupportedAlgorithm, paramiko.SSHException):
        hint = "give the whole text of an RSA, ECDSA or Ed25519 key, and its passphrase if it has one"
        raise TaskError("the private key cannot be read", hint=hint) from None


def _names(hosts: str, name: str) -> bool:
    if hosts.startswith("|1|"):
        with suppress(ValueError, AssertionError):
            return paramiko.HostKeys.hash_host(name, hosts) == hosts
    patterns = hosts.lower().replace("[", "[[]").split(",")
    is_excepted = any(fnmatchcase(name, each[1:]) for each in patterns if each.startswith("!"))
    return not is_excepted and any(fnmatchcase(name, each) for each in patterns)


def _log_in(transport: paramiko.Transport, login: Login) -> None:
    for key in login.keys:
        with suppress(paramiko.AuthenticationException):
            if not transport.is_authenticated():
                transport.auth_publickey(login.username, key)
    with suppress(paramiko.AuthenticationException):
        if login.password is not None and not transport.is_authenticated():
            transport.auth_password(login.username, login.password)
    if not transport.is_authenticated():
        proof = "key" if login.keys else "password"
        raise TaskError(f'{login.host}:{login.port} refused the {proof} of the user "{login.username}"')
