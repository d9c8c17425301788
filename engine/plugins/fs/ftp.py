"""Files over FTP."""

from datetime import timedelta
from typing import Annotated, ClassVar

from msgspec import Struct

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL, NOT_EMPTY, Between, Model
from engine.plugins.fs import remote
from engine.plugins.fs.place import Place


class FtpOptions(Model):
    """How long to wait for the server. PT0S waits for ever."""

    unsupported: ClassVar[tuple[str, ...]] = ("controlKeepAliveTimeout", "controlKeepAliveReplyTimeout")

    connection_timeout: Annotated[timedelta, "For a connection."] = timedelta(seconds=30)
    socket_timeout: Annotated[timedelta, "For the answer to a command."] = timedelta(seconds=30)
    data_timeout: Annotated[timedelta, "For more of a file."] = timedelta(seconds=30)


class Security(Struct):
    """How FTPS uses TLS."""

    is_implicit: bool
    protects_data: bool
    trusts_all: bool


class FtpServer(remote.Remote):
    """Where the server is, and how to log in."""

    __slots__ = ()
    tested_with = "a real FTP server (pyftpdlib)"
    unsupported: ClassVar[tuple[str, ...]] = ("proxyHost", "proxyPort", "proxyType")
    obsolete = {"enableSshRsa1": "FTP does not use SSH"}

    host: Annotated[str, "The server.", NOT_EMPTY]
    port: Annotated[int, "The server's port.", Between(1, 65535)] = 21
    username: Annotated[str | None, "The user to log in as. By default, anonymous."] = None
    password: Annotated[str | None, "The user's password.", CREDENTIAL] = None
    passive_mode: Annotated[bool, "Open data connections from this side."] = True
    remote_ip_verification: Annotated[bool, "Open them to the server itself, whatever address it names."] = True
    options: Annotated[FtpOptions, "Timeouts."] = FtpOptions()

    @property
    def security(self) -> Security | None:
        return None

    def place(self, context: RunContext) -> Place:
        from engine.plugins.fs.drivers.ftp import FtpPlace

        return FtpPlace(context, self)


class List(FtpServer, remote.List, tag="io.kestra.plugin.fs.ftp.List"):
    """List the files of a folder on an FTP server."""


class Download(FtpServer, remote.Download, tag="io.kestra.plugin.fs.ftp.Download"):
    """Fetch a file from an FTP server."""


class Downloads(FtpServer, remote.Downloads, tag="io.kestra.plugin.fs.ftp.Downloads"):
    """Fetch the files of a folder on an FTP server, then perhaps move or delete them."""


class Upload(FtpServer, remote.Upload, tag="io.kestra.plugin.fs.ftp.Upload"):
    """Send a file to an FTP server."""


class Uploads(FtpServer, remote.Uploads, tag="io.kestra.plugin.fs.ftp.Uploads"):
    """Send several files to a folder on an FTP server."""


class Move(FtpServer, remote.Move, tag="io.kestra.plugin.fs.ftp.Move"):
    """Move a file or folder on an FTP server."""


class Delete(FtpServer, remote.Delete, tag="io.kestra.plugin.fs.ftp.Delete"):
    """Delete files on an FTP server."""


class Trigger(FtpServer, remote.Trigger, tag="io.kestra.plugin.fs.ftp.Trigger"):
    """Start an execution when files arrive or change on an FTP server."""
