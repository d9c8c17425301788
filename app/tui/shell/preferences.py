"""The user's own choices, which apply to every workspace."""

import locale
import os
from pathlib import Path
from typing import Self

import msgspec

from engine.errors import FlowdeckError
from engine.paths import user_folder


def _lacks_utf8() -> bool:
    return locale.getencoding().lower().replace("-", "") != "utf8"


class Preferences(msgspec.Struct, forbid_unknown_fields=True):
    """The contents of `app.toml` in the user's config folder."""

    theme: str = "auto"
    mouse: bool = True
    ascii: bool = msgspec.field(default_factory=_lacks_utf8)
    keys: dict[str, str] = {}

    @staticmethod
    def path() -> Path:
        return user_folder(os.environ, "config") / "app.toml"

    @classmethod
    def load(cls) -> Self:
        path = cls.path()
        if not path.is_file():
            return cls()
        try:
            return msgspec.toml.decode(path.read_text("utf-8-sig"), type=cls)
        except (OSError, ValueError) as error:
            raise FlowdeckError(f"{path}: {error}", hint="it may set theme, mouse, ascii and [keys]") from None
