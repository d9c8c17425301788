"""Reaching a server, on redis-py."""

import re
from typing import Annotated, Any, ClassVar
from urllib.parse import parse_qsl, unquote, urlsplit

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.model.base import CREDENTIAL
from engine.plugins.common.clients import Remote, RemoteTask
from engine.plugins.common.payloads import as_text

Key = Annotated[str, "The key."]

_USES_TLS = {"redis": False, "rediss": True, "redis+ssl": True}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}


def serialize(value: Any, serde: str) -> str:
    text = as_text(value)
    if serde == "JSON":
        try:
            parse_json(text)
        except FlowdeckError as error:
            raise TaskError(
                f"the value is not JSON: {error.message}", hint="plain text needs serdeType: STRING"
            ) from None
    return text


def _settings(url: str) -> dict[str, Any]:
    """Read an address as Lettuce, Kestra's client, does: it passes over options that it does not know."""
    address = urlsplit(url)
    # An @ past the host means a password with an unescaped / or #.
    if address.scheme not in _USES_TLS or not address.hostname or "@" in url.partition(address.netloc)[2]:
        raise ValueError
    options = {name.lower(): value for name, value in parse_qsl(address.query)}
    if not (timeout := re.fullmatch(r"(\d+)(|[num]?s|[mhd])", options.get("timeout", "60s"))):
        raise ValueError
    user, password = (None, address.username) if address.password is None else (address.username, address.password)
    checking = options.get("verifypeer", "FULL").upper()
    return {
        "host": address.hostname,
        "port": address.port or 6379,
        "username": unquote(user or "") or None,
        "password": unquote(password or "") or None,
        "db": int(options.get("database") or options.get("db") or address.path.strip("/") or 0),
        "client_name": options.get("clientname"),
        "socket_timeout": int(timeout[1]) * _SECONDS[timeout[2]] or None,
        "ssl": _USES_TLS[address.scheme],
        "ssl_cert_reqs": "none" if checking == "NONE" else "required",
        "ssl_check_hostname": checking not in ("NONE", "CA"),
    }


class Server(Remote):
    __slots__ = ()

    url: Annotated[str, "The address, such as redis://:password@host:6379/0.", CREDENTIAL]

    extra: ClassVar[tuple[str, str] | None] = ("redis", "redis")
    tested_with = "Redis"

    @property
    def target(self) -> str:
        key = getattr(self, "key", None)
        return f"Redis at {urlsplit(self.url.strip()).netloc.rpartition('@')[2]}" + (f', key "{key}"' if key else "")

    def cause_of(self, error: Exception) -> str:
        from redis import RedisError

        return str(error) if isinstance(error, RedisError) else super().cause_of(error)

    def connect(self) -> Any:
        from redis import Redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        try:
            settings = _settings(self.url.strip())
        except ValueError:  # whose text may quote part of the password
            raise TaskError(
                '"url" is not a Redis address', hint="write it like redis://:password@host:6379/0"
            ) from None
        # A command that is sent again could push or count twice.
        return Redis(**settings, socket_connect_timeout=10, retry=Retry(NoBackoff(), 0), protocol=2)


class RedisTask(Server, RemoteTask):
    def use(self, context: RunContext, client: Any) -> Any:
        raise NotImplementedError

    def work(self, context: RunContext) -> Any:
        with self.connect() as client:
            return self.use(context, client)
