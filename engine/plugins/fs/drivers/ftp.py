"""Files over FTP, with or without TLS."""

import ftplib
import posixpath
import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import TaskError
from engine.execution.context import RunContext
from engine.limits import MIB
from engine.plugins.common.progress import Progress
from engine.plugins.fs.place import Entry, Place

if TYPE_CHECKING:
    from engine.plugins.fs.ftp import FtpServer

_UNKNOWN_COMMAND = ("500", "502")


class _SecureClient(ftplib.FTP_TLS):
    """Adds what ftplib lacks: TLS from the first byte, and one session for all connections, which servers demand."""

    is_implicit = False

    def getresp(self) -> str:
        if self.is_implicit and self.sock and not isinstance(self.sock, ssl.SSLSocket):
            self.sock = self.context.wrap_socket(self.sock, server_hostname=self.host)
            self.file = self.sock.makefile("r", encoding=self.encoding)
        return super().getresp()

    def ntransfercmd(self, cmd: str, rest: Any = None) -> tuple[socket.socket, int | None]:
        link, size = ftplib.FTP.ntransfercmd(self, cmd, rest)
        if self._prot_p and isinstance(self.sock, ssl.SSLSocket):  # type: ignore[attr-defined]
            link = self.context.wrap_socket(link, server_hostname=self.host, session=self.sock.session)
        return link, size


class FtpPlace(Place):
    errors = (*ftplib.all_errors, UnicodeError)

    def __init__(self, context: RunContext, server: "FtpServer") -> None:
        super().__init__(context, f"ftp{'s' if server.security else ''}://{server.host.strip()}:{server.port}")
        self._server, self._client = server, ftplib.FTP()
        if security := server.security:
            tls = ssl.create_default_context()
            if security.trusts_all:
                tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
            self._client = _SecureClient(context=tls)
            self._client.is_implicit = security.is_implicit

    def open(self) -> None:
        server, client, options = self._server, self._client, self._server.options
        client.connect(server.host.strip(), server.port, options.connection_timeout.total_seconds() or None)  # type: ignore[arg-type]
        client.timeout = options.data_timeout.total_seconds() or None
        if client.sock:
            client.sock.settimeout(options.socket_timeout.total_seconds() or None)
        client.trust_server_pasv_ipv4_address = not server.remote_ip_verification  # type: ignore[attr-defined]
        client.set_pasv(server.passive_mode)
        if isinstance(client, _SecureClient) and not client.is_implicit:
            client.auth()
        try:
            client.login(server.username or "", (server.password or "").rstrip("\r\n"))
        except ftplib.error_perm as error:
            raise TaskError(
                f'{self.address} refused the login of "{server.username or "anonymous"}": {error}'
            ) from None
        if isinstance(client, _SecureClient) and server.security and server.security.protects_data:
            client.prot_p()
        self._root = client.pwd().rstrip("/") if server.root_dir else ""

    def close(self) -> None:
        if link := self._client.sock:
            with suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)
        self._client.close()

    def stat(self, path: str) -> Entry | None:
        there = self._there(path)
        with suppress(ftplib.error_perm):
            self._client.cwd(there)
            self._client.cwd(self._root or "/")  # some servers will not remove the current folder
            return Entry(path=path, is_folder=True)
        try:
            self._client.voidcmd("TYPE I")
            entry = Entry(path=path, size=self._client.size(there))
        except ftplib.error_perm:
            return None
        with suppress(ftplib.error_perm):
            entry.modified = _moment(self._client.voidcmd(f"MDTM {there}")[4:])
        return entry

    def children(self, folder: str) -> list[Entry]:
        try:
            listed = list(self._client.mlsd(self._there(folder)))
        except ftplib.error_perm as error:
            if not str(error).startswith(_UNKNOWN_COMMAND):
                raise
            # vsftpd has no MLSD, and the lines of LIST have no standard form.
            listed = [(name, {}) for name in self._client.nlst(self._there(folder))]
        entries = [
            self._entry(posixpath.join(folder, name), facts)
            for written, facts in listed
            if (name := posixpath.basename(written)) not in ("", ".", "..")
            and facts.get("type") not in ("cdir", "pdir")
        ]
        return [entry for entry in entries if entry]

    def read(self, path: str, target: Path, progress: Progress) -> None:
        with target.open("wb") as writer:

            def take(chunk: bytes) -> None:
                writer.write(chunk)
                progress.bytes_done(writer.tell())

            self._client.retrbinary(f"RETR {self._there(path)}", take, MIB)

    def write(self, source: Path, path: str, mode: int | None, progress: Progress) -> None:
        with source.open("rb") as reader:
            try:
                self._client.storbinary(
                    f"STOR {self._there(path)}", reader, MIB, lambda _: progress.bytes_done(reader.tell())
                )
            except ftplib.error_perm as error:
                raise (error if reader.tell() else PermissionError(str(error))) from None

    def rename(self, path: str, target: str) -> None:
        try:
            self._client.rename(self._there(path), self._there(target))
        except ftplib.error_perm as error:
            raise PermissionError(str(error)) from None

    def make_folder(self, path: str) -> None:
        self._client.mkd(self._there(path))

    def remove_file(self, path: str) -> None:
        self._client.delete(self._there(path))

    def remove_folder(self, path: str) -> None:
        self._client.rmd(self._there(path))

    def remove(self, entry: Entry, *, recursive: bool) -> None:
        if entry.is_folder:
            with suppress(ftplib.error_perm):  # a link to a folder looks like one, but goes as a file does
                self.remove_file(entry.path)
                return
        super().remove(entry, recursive=recursive)

    def _there(self, path: str) -> str:
        if "\r" in path or "\n" in path:
            raise TaskError(f"FTP cannot name {path!r}, which holds a line break")
        self.touched = path
        return self._root + path

    def _entry(self, path: str, facts: dict[str, str]) -> Entry | None:
        if (kind := facts.get("type", "").lower()) not in ("file", "dir"):
            return self.stat(path)
        size = int(facts["size"]) if facts.get("size", "").isdigit() else None
        return Entry(path=path, is_folder=kind == "dir", size=size, modified=_moment(facts.get("modify", "")))


def _moment(text: str) -> float | None:
    try:
        return datetime.strptime(text[:14], "%Y%m%d%H%M%S").replace(tzinfo=UTC).timestamp()
    except ValueError:
        return None
