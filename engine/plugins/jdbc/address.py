"""JDBC URLs. One may hold a password, so no message quotes it."""

import re
from collections.abc import Callable
from urllib.parse import unquote

from msgspec import Struct

from engine.errors import TaskError

_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<name>[\w.-]*))(?::(?P<port>[0-9]{1,5}))?")


class Address(Struct):
    """A server's hosts and database, and the URL's options under lower-case names."""

    hosts: list[tuple[str, int]]
    database: str
    options: dict[str, str]

    def __str__(self) -> str:
        servers = ",".join(f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in self.hosts)
        return f"{servers}/{self.database}".rstrip("/")

    def take(self, name: str, otherwise: str | None = None) -> str | None:
        """An option, which then counts as used."""
        return self.options.pop(name.lower(), otherwise)

    def take_flag(self, name: str) -> bool | None:
        value = self.take(name)
        return None if value is None else value.lower() in ("", "true", "on", "yes", "1")

    def take_number(self, name: str, otherwise: int) -> int:
        value = self.take(name, str(otherwise)) or ""
        if not value.isdecimal():
            raise TaskError(f"{name} in the url must be a whole number")
        return int(value)

    def report_unused(self, warn: Callable[[str], None]) -> None:
        if self.options:
            warn(f"these options of the url have no effect in flowdeck: {', '.join(self.options)}")


def after_scheme(url: str, scheme: str, example: str) -> str:
    """What follows `jdbc:scheme:`."""
    url = url.strip()
    if not url.startswith(f"jdbc:{scheme}:"):
        raise TaskError(f'the url must start with "jdbc:{scheme}:"', hint=f"write it like jdbc:{scheme}:{example}")
    return url.removeprefix(f"jdbc:{scheme}:")


def parse_address(url: str, scheme: str, default_port: int) -> Address:
    """Read `jdbc:scheme://host:port,host:port/database?name=value`, where every part may be left out."""
    example = f"//localhost:{default_port}/database"
    location, _, query = after_scheme(url, scheme, example).partition("?")
    servers, _, database = location[2:].partition("/") if location.startswith("//") else ("", "", location.lstrip("/"))
    if "@" in location:
        raise TaskError("a JDBC url has no user or password before its host", hint="set username and password instead")
    hosts = []
    for server in servers.split(","):
        if not (host := _HOST.fullmatch(server)) or int(host["port"] or 0) > 65535 or ";" in database:
            raise TaskError(
                "the url has no valid host, port and database", hint=f"write it like jdbc:{scheme}:{example}"
            )
        hosts.append((host["ipv6"] or host["name"] or "localhost", int(host["port"] or default_port)))
    pairs = (option.partition("=") for option in query.split("&") if option)
    return Address(hosts, unquote(database), {name.lower(): unquote(value) for name, _, value in pairs})
