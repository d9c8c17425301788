"""Reaching a server, on redis-py."""

from typing import Annotated, Any, ClassVar
from urllib.parse import urlsplit

from engine.errors import FlowdeckError, TaskError
from engine.execution.context import RunContext
from engine.expressions import parse_json
from engine.model.base import CREDENTIAL
from engine.plugins.common.clients import Remote, RemoteTask
from engine.plugins.common.payloads import as_text

Key = Annotated[str, "The key."]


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
            address = urlsplit(url := self.url.strip())
            if "@" in url.partition(address.netloc)[2] or not address.hostname:  # a password with an unescaped / or #
                raise ValueError
            if address.username and address.password is None:  # Kestra's client reads a lone word as the password
                url = url.replace("://", "://:", 1)
            # A command that is sent again could push or count twice.
            waits = {"socket_connect_timeout": 10, "socket_timeout": 60}
            return Redis.from_url(url, retry=Retry(NoBackoff(), 0), protocol=2, **waits)
        except ValueError:  # whose text may quote part of the password
            raise TaskError(
                '"url" is not a Redis address', hint="write it like redis://:password@host:6379/0"
            ) from None


class RedisTask(Server, RemoteTask):
    def use(self, context: RunContext, client: Any) -> Any:
        raise NotImplementedError

    def work(self, context: RunContext) -> Any:
        with self.connect() as client:
            return self.use(context, client)
