"""The properties with which every SQL task and trigger reaches its database."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

from msgspec import Struct

from engine.execution.context import RunContext
from engine.model.base import CREDENTIAL
from engine.plugins.common.groups import Group
from engine.plugins.common.zones import TimeZoneId, zone_of
from engine.plugins.jdbc.session import Session, Settings


class Database(Struct):
    """A session yet to be opened, the variables that its SQL may use, and what gives its files once it has closed."""

    session: Session
    variables: dict[str, Any] = {}
    file_outputs: Callable[[], dict[str, Any]] = dict


class Login(Group):
    """Each database has a subclass, which says how to reach it."""

    __slots__ = ()

    url: Annotated[str, "The JDBC URL of the database."]
    username: Annotated[str | None, "The user to log in as."] = None
    password: Annotated[str | None, "The user's password.", CREDENTIAL] = None

    obsolete: ClassVar[dict[str, str]] = dict.fromkeys(
        ("connectionPooling", "connectionPoolSize"), "each task opens one connection of its own"
    )

    @property
    def keeps_files(self) -> bool:
        """Whether it has files to give as outputs, which are complete only once the session has closed."""
        return False

    def reach(self, context: RunContext, settings: Settings) -> Database:
        """Put in place the files that the database needs. It blocks."""
        raise NotImplementedError

    def settings(self, context: RunContext, zone_id: TimeZoneId = None, fetch_size: int = 1000) -> Settings:
        return Settings(
            url=self.url,
            username=self.username,
            password=self.password,
            zone=zone_of(zone_id) if zone_id else None,
            fetch_size=fetch_size,
            warn=context.log.warn,
        )
