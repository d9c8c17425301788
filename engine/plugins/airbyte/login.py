"""Logging in to Airbyte, on your own server or in its cloud."""

from typing import Annotated

from engine.model.base import CREDENTIAL, Model
from engine.plugins.common.groups import Group
from engine.plugins.common.web_api import Api, basic, bearer


class Application(Model):
    """An application's credentials, which are exchanged for tokens."""

    client_id: Annotated[str, "Its id."]
    client_secret: Annotated[str, "Its secret.", CREDENTIAL]

    async def login(self, token_api: Api) -> dict[str, str]:
        """A token lasts a few minutes only, so each request gets its own."""
        with await token_api.post("", {"client_id": self.client_id, "client_secret": self.client_secret}) as reply:
            return bearer(reply["access_token"])


class AirbyteLogin(Group):
    """The ways to log in that need no exchange."""

    __slots__ = ()

    token: Annotated[str | None, "A bearer token.", CREDENTIAL] = None
    username: Annotated[str | None, "The user, for a basic login."] = None
    password: Annotated[str, "The user's password.", CREDENTIAL] = ""

    @property
    def fixed_login(self) -> dict[str, str]:
        if self.token:
            return bearer(self.token)
        return basic(self.username, self.password) if self.username else {}
