"""Encryption at rest, with a key that is kept outside the workspace."""

import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import FlowdeckError
from engine.paths import user_folder

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12
_SHORTEST_KEY = 16


class Vault:
    """AES-256-GCM under the SHA-256 of FLOWDECK_KEY or, without that variable, of the user's key file."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment

    @property
    def key_path(self) -> Path:
        return user_folder(self._environment, "config") / "key"

    @property
    def has_key(self) -> bool:
        return bool(self._environment.get("FLOWDECK_KEY")) or self.key_path.exists()

    def prepare(self) -> None:
        """Fail now, rather than in the middle of a commit, if there can be no key."""
        _ = self._cipher

    def seal(self, plain: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._cipher.encrypt(nonce, plain, None)

    def unseal(self, sealed: bytes, what: str) -> bytes:
        from cryptography.exceptions import InvalidTag

        hint = f"restore {self.key_path} or FLOWDECK_KEY as it was, or set the value again"
        if not self.has_key:
            raise FlowdeckError(f"{what} is encrypted, and the key is missing", hint=hint)
        try:
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
        except InvalidTag:
            raise FlowdeckError(f"{what} was encrypted with another key", hint=hint) from None

    @cached_property
    def _cipher(self) -> "AESGCM":
        from hashlib import sha256

        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        key = (self._environment.get("FLOWDECK_KEY") or self._key_on_disk()).strip()
        if len(key) < _SHORTEST_KEY:
            hint = "make one with: openssl rand -hex 32"
            raise FlowdeckError(f"the encryption key is shorter than {_SHORTEST_KEY} characters", hint=hint)
        return AESGCM(sha256(os.fsencode(key)).digest())

    def _key_on_disk(self) -> str:
        try:
            if not self.key_path.exists():
                _create_key(self.key_path)
            return self.key_path.read_text(errors="replace")
        except OSError as error:
            message = f"cannot use the key file {self.key_path}: {error.strerror}"
            raise FlowdeckError(message, hint="make its folder writable, or set FLOWDECK_KEY") from None


def _create_key(path: Path) -> None:
    """The file appears whole, and of two processes that race, both end up with the winner's key."""
    from contextlib import suppress
    from tempfile import NamedTemporaryFile

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        draft.write(os.urandom(32).hex() + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        path.hardlink_to(draft.name)
