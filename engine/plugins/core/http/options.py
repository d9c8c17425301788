"""Kestra's `options` of an HTTP client."""

import codecs
from datetime import timedelta
from typing import Annotated, Literal

from engine.model.base import CREDENTIAL, Between, Checked, Lacking, Model

Logged = Literal["REQUEST_HEADERS", "REQUEST_BODY", "RESPONSE_HEADERS", "RESPONSE_BODY"]
ProxyType = Annotated[Literal["DIRECT", "HTTP"], "HTTP sends requests through the proxy.", Lacking(("SOCKS",))]

_LOGGED_AT: dict[str | None, list[Logged]] = {
    "TRACE": ["REQUEST_HEADERS", "REQUEST_BODY", "RESPONSE_HEADERS", "RESPONSE_BODY"],
    "DEBUG": ["REQUEST_HEADERS", "RESPONSE_HEADERS"],
    "INFO": ["RESPONSE_HEADERS"],
}


def _check_charset(name: str) -> None:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError(f'"{name}" is not a character set; write it like UTF-8 or ISO-8859-1') from None


class Timeouts(Model):
    """How long to wait for the server. PT0S waits for ever."""

    connect_timeout: Annotated[timedelta, "The longest wait for a connection."] = timedelta(minutes=3)
    read_idle_timeout: Annotated[timedelta, "The longest silence of the server."] = timedelta(minutes=5)


class Proxy(Model):
    """A proxy server. Without one, the variables HTTP_PROXY, HTTPS_PROXY and NO_PROXY apply."""

    type: ProxyType = "DIRECT"
    address: Annotated[str | None, "The proxy's host."] = None
    port: Annotated[int | None, "The proxy's port.", Between(1, 65535)] = None
    username: Annotated[str | None, "The user to log in to the proxy as."] = None
    password: Annotated[str, "That user's password.", CREDENTIAL] = ""


class UserLogin(Model):
    """A user and a password."""

    username: Annotated[str, "The user's name."] = ""
    password: Annotated[str, "The user's password.", CREDENTIAL] = ""


class BasicAuth(UserLogin, tag="BASIC"):
    """A user and a password, sent with the request."""


class DigestAuth(UserLogin, tag="DIGEST"):
    """A user and a password, proved in answer to the server's challenge."""


class BearerAuth(Model, tag="BEARER"):
    """A token in the Authorization header."""

    token: Annotated[str, "The token.", CREDENTIAL] = ""


class SslOptions(Model):
    """How to check the server's certificate."""

    insecure_trust_all_certificates: Annotated[bool, "Accept any certificate, even an impostor's."] = False


class HttpOptions(Model):
    """How to connect, log in, and judge the answer."""

    timeout: Annotated[Timeouts, "How long to wait for the server."] = Timeouts()
    proxy: Annotated[Proxy | None, "A proxy to send the request through."] = None
    auth: Annotated[BasicAuth | BearerAuth | DigestAuth | None, "How to log in."] = None
    ssl: Annotated[SslOptions, "How to check the server's certificate."] = SslOptions()
    follow_redirects: Annotated[bool, "Follow redirects."] = True
    allow_failed: Annotated[bool, "Accept a status of 400 and above."] = False
    allowed_response_codes: Annotated[list[int], "Accept these statuses and no others."] = []
    default_charset: Annotated[str, "Of a body that names no character set.", Checked(_check_charset)] = "UTF-8"
    logs: Annotated[list[Logged], "What to log, at DEBUG."] = []

    connect_timeout: Annotated[timedelta | None, "The old way to write timeout.connectTimeout."] = None
    read_timeout: Annotated[timedelta | None, "The old way to write timeout.readIdleTimeout."] = None
    proxy_type: ProxyType = "DIRECT"
    proxy_address: Annotated[str | None, "The old way to write proxy.address."] = None
    proxy_port: Annotated[int | None, "The old way to write proxy.port."] = None
    proxy_username: Annotated[str | None, "The old way to write proxy.username."] = None
    proxy_password: Annotated[str, "The old way to write proxy.password.", CREDENTIAL] = ""
    basic_auth_user: Annotated[str | None, "The old way to write auth.username."] = None
    basic_auth_password: Annotated[str, "The old way to write auth.password.", CREDENTIAL] = ""
    log_level: Annotated[
        Literal["ALL", "TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF", "NOT_SPECIFIED"] | None,
        "The old way to write logs.",
    ] = None

    obsolete = {
        "readIdleTimeout": "it belongs under timeout",
        "connectionPoolIdleTimeout": "connections last no longer than their task",
        "maxContentLength": "a body's limit is fixed",
    }

    def __post_init__(self) -> None:
        proxy = self.chosen_proxy
        if proxy.address and (proxy.type == "DIRECT" or proxy.port is None):
            raise ValueError('a proxy with an address also needs "type: HTTP" and a port')

    @property
    def seconds(self) -> tuple[float | None, float | None]:
        """The waits for a connection and for data."""
        connect = self.timeout.connect_timeout if self.connect_timeout is None else self.connect_timeout
        read = self.timeout.read_idle_timeout if self.read_timeout is None else self.read_timeout
        return connect.total_seconds() or None, read.total_seconds() or None

    @property
    def chosen_proxy(self) -> Proxy:
        return self.proxy or Proxy(
            type=self.proxy_type,
            address=self.proxy_address,
            port=self.proxy_port,
            username=self.proxy_username,
            password=self.proxy_password,
        )

    @property
    def chosen_auth(self) -> BasicAuth | BearerAuth | DigestAuth | None:
        if self.auth is None and self.basic_auth_user is not None:
            return BasicAuth(username=self.basic_auth_user, password=self.basic_auth_password)
        return self.auth

    @property
    def logged(self) -> list[Logged]:
        return self.logs or _LOGGED_AT.get(self.log_level, [])

    def allows(self, status: int) -> bool:
        if self.allowed_response_codes:
            return status in self.allowed_response_codes
        return self.allow_failed or status < 400
