"""Base64, URLs, hashes and encryption."""

import binascii
import os
import re
from typing import Any

from engine.errors import FlowdeckError
from engine.expressions.catalogue import Printed, register
from engine.expressions.values import describe

_NONCE_BYTES = 12


def _to_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def _from_base64(text: str, what: str) -> bytes:
    try:
        # Java takes the padding to be optional.
        return binascii.a2b_base64(text + "=" * (-len(text) % 4), strict_mode=True)
    except ValueError:
        hint = "remove the line end with | trim" if text != text.strip() else None
        raise FlowdeckError(f"{what} is not base64", hint=hint) from None


@register("filter", "base64encode")
def base64_encode(value: Printed) -> str:
    """The text's UTF-8 bytes in base64."""
    return _to_base64(value.encode(errors="replace"))


@register("filter", "base64decode")
def base64_decode(value: str) -> str:
    """The UTF-8 text that base64 stands for."""
    return _from_base64(value, describe(value)).decode(errors="replace")


@register("filter", "urlencode")
def url_encode(value: str) -> str:
    """Encoded as a form's value in a URL, so a space is +."""
    from urllib.parse import quote_plus

    return quote_plus(value, safe="*", errors="replace").replace("~", "%7E")


@register("filter", "urldecode")
def url_decode(value: str) -> str:
    """The text that a form's value in a URL stands for."""
    from urllib.parse import unquote_plus

    if re.search("%(?![0-9a-fA-F]{2})", value):
        raise FlowdeckError(f'{describe(value)} has a "%" that two hexadecimal digits don\'t follow')
    return unquote_plus(value)


def _register_hash(name: str, title: str) -> None:
    def digest(value: str) -> str:
        import hashlib

        return hashlib.new(name, value.encode(errors="replace"), usedforsecurity=False).hexdigest()

    digest.__doc__ = f"The {title} hash of the text, in hexadecimal."
    register("filter", name)(digest)


_register_hash("md5", "MD5")
_register_hash("sha1", "SHA-1")
_register_hash("sha256", "SHA-256")
_register_hash("sha512", "SHA-512")


def _cipher(key: str) -> Any:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    data = _from_base64(key, "the key")
    if len(data) not in (16, 24, 32):
        hint = "make one with: openssl rand -base64 32"
        raise FlowdeckError(f"the key has {len(data)} bytes, and AES needs 16, 24 or 32", hint=hint)
    return AESGCM(data)


@register("function", "encrypt", pure=False)
def encrypt(key: str, plaintext: str) -> str:
    """The text encrypted with AES-GCM under a base64 key."""
    nonce = os.urandom(_NONCE_BYTES)
    return plaintext and _to_base64(nonce + _cipher(key).encrypt(nonce, plaintext.encode(), None))


@register("function", "decrypt")
def decrypt(key: str, encrypted: str) -> str:
    """The text that encrypt() was given."""
    from cryptography.exceptions import InvalidTag

    if not encrypted:
        return ""
    cipher, data = _cipher(key), _from_base64(encrypted, "the encrypted text")
    try:
        plain: bytes = cipher.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
    except (InvalidTag, ValueError):
        raise FlowdeckError("the text was not encrypted with this key, or has been changed") from None
    return plain.decode(errors="replace")
