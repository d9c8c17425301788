"""Files over SFTP."""

import getpass
import posixpath
import stat
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import paramiko

from engine.execution.context import RunContext
from engine.limits import MIB
from engine.plugins.common.progress import Progress
from engine.plugins.fs.drivers.ssh import SSH_ERRORS, Connection, Login, private_key
from engine.plugins.fs.place import Entry, Place

if TYPE_CHECKING:
    from engine.plugins.fs.sftp import SftpServer

_SILENT_SECONDS = 300
_READ_AHEAD = 16 * MIB  # paramiko holds all that it has asked for in memory
_REQUEST_BYTES = 32_768  # the most that every server must take


class SftpPlace(Place):
    errors = (*SSH_ERRORS, paramiko.SFTPError)

    def __init__(self, context: RunContext, server: "SftpServer") -> None:
        super().__init__(context, f"sftp://{server.host.strip()}:{server.port}")
        self._server, self._connection = server, Connection(context)

    def open(self) -> None:
        server = self._server
        login = Login(
            host=server.host.strip(),
            port=server.port,
            username=server.username or getpass.getuser(),
            checking=server.strict_host_key_checking,
            password=server.password,
            keys=[private_key(server.keyfile, server.passphrase)] if server.keyfile else [],
        )
        channel = self._connection.open(login).open_session()
        channel.settimeout(_SILENT_SECONDS)
        channel.invoke_subsystem("sftp")
        self._client = paramiko.SFTPClient(channel)
        self._root = self._client.normalize(".").rstrip("/") if server.root_dir else ""

    def close(self) -> None:
        self._connection.close()

    def stat(self, path: str) -> Entry | None:
        try:
            return self._entry(path, self._client.lstat(self._there(path)))
        except FileNotFoundError:
            return None

    def children(self, folder: str) -> list[Entry]:
        listed = self._client.listdir_attr(self._there(folder))
        return [self._entry(posixpath.join(folder, each.filename), each) for each in listed if "/" not in each.filename]

    def read(self, path: str, target: Path, progress: Progress) -> None:
        with self._client.open(self._there(path)) as reader, target.open("wb") as writer:
            size = reader.stat().st_size or 0
            for start in range(0, size, _READ_AHEAD):
                end = min(start + _READ_AHEAD, size)
                writer.writelines(
                    reader.readv([(at, min(_REQUEST_BYTES, end - at)) for at in range(start, end, _REQUEST_BYTES)])
                )
                progress.bytes_done(end)
            writer.writelines(progress.chunks(iter(lambda: reader.read(_REQUEST_BYTES), b"")))  # beyond its stated size

    def write(self, source: Path, path: str, mode: int | None, progress: Progress) -> None:
        with source.open("rb") as reader, self._client.open(self._there(path), "wb") as writer:
            if mode is not None:
                with suppress(OSError):  # servers in front of object stores have no modes
                    writer.chmod(stat.S_IMODE(mode))
            writer.set_pipelined()
            for chunk in progress.chunks(iter(lambda: reader.read(_REQUEST_BYTES), b"")):
                writer.write(chunk)
        # paramiko does not report the failure of the last pipelined writes. A server may take the file away at once.
        if (written := self.stat(path)) and written.size != source.stat().st_size:
            raise OSError(f"the server kept {written.size} of {source.stat().st_size} bytes")

    def rename(self, path: str, target: str) -> None:
        new, old = self._there(target), self._there(path)
        try:
            self._client.posix_rename(old, new)
        except OSError as error:
            if error.errno:
                raise
            # Without OpenSSH's extension, a rename replaces nothing.
            if "unsupported" in str(error).lower() and self.stat(target):
                self._client.remove(new)
            self._client.rename(old, new)

    def make_folder(self, path: str) -> None:
        self._client.mkdir(self._there(path))

    def remove_file(self, path: str) -> None:
        self._client.remove(self._there(path))

    def remove_folder(self, path: str) -> None:
        self._client.rmdir(self._there(path))

    def _there(self, path: str) -> str:
        self.touched = path
        return self._root + path

    def _entry(self, path: str, facts: paramiko.SFTPAttributes) -> Entry:
        if is_link := stat.S_ISLNK(facts.st_mode or 0):
            with suppress(FileNotFoundError):
                facts = self._client.stat(self._there(path))
        return Entry(
            path=path,
            is_folder=stat.S_ISDIR(facts.st_mode or 0),
            is_link=is_link,
            size=facts.st_size,
            modified=facts.st_mtime,
            accessed=facts.st_atime,
            mode=facts.st_mode,
            user_id=facts.st_uid,
            group_id=facts.st_gid,
        )
