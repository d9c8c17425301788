"""Secrets: those stored here, encrypted, and Kestra's base64 SECRET_* variables, which win."""

import binascii
import re
import time
from typing import Literal

from msgspec import Struct

from engine.errors import FlowdeckError, did_you_mean
from engine.store.database import Database
from engine.store.vault import Vault

VARIABLE_PREFIX = "SECRET_"


class SecretInfo(Struct):
    name: str
    source: Literal["store", "environment"]
    updated: float | None = None


class Secrets:
    """Names are in upper case, as Kestra reads them."""

    def __init__(self, database: Database, vault: Vault, environment: dict[str, str]) -> None:
        self._database, self._vault = database, vault
        self._variables = {
            name.removeprefix(VARIABLE_PREFIX).upper(): value
            for name, value in environment.items()
            if name.startswith(VARIABLE_PREFIX)
        }

    def names(self) -> list[SecretInfo]:
        rows = self._database.query("SELECT name, updated FROM secrets")
        found = {name: SecretInfo(name, "store", updated) for name, updated in rows}
        found |= {name: SecretInfo(name, "environment") for name in self._variables}
        return [found[name] for name in sorted(found)]

    def reveal(self, name: str) -> str:
        """The true value. The caller must mask it."""
        if (encoded := self._variables.get(name.upper())) is not None:
            return decode_variable(name.upper(), encoded)
        for (sealed,) in self._database.query("SELECT sealed FROM secrets WHERE name = ?", (name.upper(),)):
            return self._vault.unseal(sealed, f'the secret "{name}"').decode()
        hint = did_you_mean(name, (info.name for info in self.names())) or f"set it with: flowdeck secret set {name}"
        raise FlowdeckError(f'there is no secret "{name}"', hint=hint)

    def set(self, name: str, value: str) -> None:
        if not re.fullmatch(r"\w[\w.-]{0,254}", name, re.ASCII):
            raise FlowdeckError(f'"{name}" is not a valid name', hint='use letters, digits, "_", "." and "-"')
        if not value:
            raise FlowdeckError(f'the value of "{name}" is empty')
        row = (name.upper(), time.time(), self._vault.seal(value.encode(errors="replace")))
        with self._database.transaction() as connection:
            connection.execute("REPLACE INTO secrets VALUES (?, ?, ?)", row)

    def delete(self, name: str) -> bool:
        with self._database.transaction() as connection:
            return connection.execute("DELETE FROM secrets WHERE name = ?", (name.upper(),)).rowcount > 0


def decode_variable(name: str, encoded: str) -> str:
    """`base64` wraps its lines, and `echo` adds a line feed that is no part of the secret."""
    compact = "".join(encoded.split()).rstrip("=")
    try:
        return binascii.a2b_base64(compact + "=" * (-len(compact) % 4), strict_mode=True).decode().removesuffix("\n")
    except ValueError:
        hint = "encode the value with: printf %s VALUE | base64"
        raise FlowdeckError(f"{VARIABLE_PREFIX}{name} is not base64 text", hint=hint) from None
