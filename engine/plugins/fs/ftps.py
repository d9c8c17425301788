"""Files over FTP with TLS."""

from typing import Annotated, Literal

from engine.model.base import Between, Lacking
from engine.plugins.fs import remote
from engine.plugins.fs.ftp import FtpServer, Security


class FtpsServer(FtpServer):
    """An FTP server, and how to use TLS with it."""

    __slots__ = ()

    port: Annotated[int, "The server's port. EXPLICIT mode usually wants 21.", Between(1, 65535)] = 990
    mode: Annotated[Literal["EXPLICIT", "IMPLICIT"], "IMPLICIT starts in TLS, and EXPLICIT asks for it."] = "EXPLICIT"
    data_channel_protection_level: Annotated[Literal["P", "C"], "P encrypts the files too.", Lacking(("S", "E"))] = "P"
    insecure_trust_all_certificates: Annotated[bool, "Accept any certificate, even an impostor's."] = False

    @property
    def security(self) -> Security:
        protects_data = self.data_channel_protection_level == "P"
        return Security(self.mode == "IMPLICIT", protects_data, self.insecure_trust_all_certificates)


class List(FtpsServer, remote.List, tag="io.kestra.plugin.fs.ftps.List"):
    """List the files of a folder on an FTPS server."""


class Download(FtpsServer, remote.Download, tag="io.kestra.plugin.fs.ftps.Download"):
    """Fetch a file from an FTPS server."""


class Downloads(FtpsServer, remote.Downloads, tag="io.kestra.plugin.fs.ftps.Downloads"):
    """Fetch the files of a folder on an FTPS server, then perhaps move or delete them."""


class Upload(FtpsServer, remote.Upload, tag="io.kestra.plugin.fs.ftps.Upload"):
    """Send a file to an FTPS server."""


class Uploads(FtpsServer, remote.Uploads, tag="io.kestra.plugin.fs.ftps.Uploads"):
    """Send several files to a folder on an FTPS server."""


class Move(FtpsServer, remote.Move, tag="io.kestra.plugin.fs.ftps.Move"):
    """Move a file or folder on an FTPS server."""


class Delete(FtpsServer, remote.Delete, tag="io.kestra.plugin.fs.ftps.Delete"):
    """Delete files on an FTPS server."""


class Trigger(FtpsServer, remote.Trigger, tag="io.kestra.plugin.fs.ftps.Trigger"):
    """Start an execution when files arrive or change on an FTPS server."""
