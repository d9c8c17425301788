"""Files over SFTP."""

from typing import Annotated, ClassVar

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, Between
from engine.plugins.fs import remote
from engine.plugins.fs.place import Place
from engine.plugins.fs.ssh import SshServer


class SftpServer(SshServer, remote.Remote):
    """Where the server is, and how to log in."""

    __slots__ = ()
    unsupported: ClassVar[tuple[str, ...]] = (
        "keyExchangeAlgorithm", "proxyAddress", "proxyHost", "proxyPassword", "proxyPort", "proxyType", "proxyUser",
        "proxyUsername",
    )  # fmt: skip

    port: Annotated[int, "The server's port.", Between(1, 65535)] = 22
    keyfile: Annotated[str | None, "The text of the user's private key.", CREDENTIAL] = None
    passphrase: Annotated[str | None, "The key's passphrase.", CREDENTIAL] = None

    def place(self, context: RunContext) -> Place:
        from engine.plugins.fs.drivers.sftp import SftpPlace

        return SftpPlace(context, self)


class List(SftpServer, remote.List, tag="io.kestra.plugin.fs.sftp.List"):
    """List the files of a folder on an SFTP server."""


class Download(SftpServer, remote.Download, tag="io.kestra.plugin.fs.sftp.Download"):
    """Fetch a file from an SFTP server."""


class Downloads(SftpServer, remote.Downloads, tag="io.kestra.plugin.fs.sftp.Downloads"):
    """Fetch the files of a folder on an SFTP server, then perhaps move or delete them."""


class Upload(SftpServer, remote.Upload, tag="io.kestra.plugin.fs.sftp.Upload"):
    """Send a file to an SFTP server."""


class Uploads(SftpServer, remote.Uploads, tag="io.kestra.plugin.fs.sftp.Uploads"):
    """Send several files to a folder on an SFTP server."""


class Move(SftpServer, remote.Move, tag="io.kestra.plugin.fs.sftp.Move"):
    """Move a file or folder on an SFTP server."""


class Delete(SftpServer, remote.Delete, tag="io.kestra.plugin.fs.sftp.Delete"):
    """Delete files on an SFTP server."""


class Trigger(SftpServer, remote.Trigger, tag="io.kestra.plugin.fs.sftp.Trigger"):
    """Start an execution when files arrive or change on an SFTP server."""
