"""What people type or pipe in for a key or a secret, read alike by the app and the command line."""

from datetime import timedelta

from engine.errors import FlowdeckError
from engine.model.times import likely_duration, parse_duration


def time_to_live(text: str) -> timedelta | None:
    """From `30m`, `7d` or ISO 8601. Nothing means for ever."""
    if not (text := text.strip()):
        return None
    try:
        ttl = parse_duration((not text.upper().startswith("P") and likely_duration(text)) or text)
    except ValueError as error:
        raise FlowdeckError(str(error), hint="write 30m, 12h, 7d or P1DT2H") from None
    if ttl <= timedelta():
        raise FlowdeckError("the time to live must be more than zero")
    return ttl


def utf8_text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise FlowdeckError("the value is not UTF-8 text", hint="encode a binary file with base64 first") from None


def secret_value(text: str) -> str:
    """The line end that `echo` adds is no part of a token, but OpenSSH refuses a key without its last one."""
    return text if "\n" in (trimmed := text.rstrip("\r\n")) else trimmed
