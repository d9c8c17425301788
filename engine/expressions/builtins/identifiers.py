"""Random numbers and identifiers."""

import os

from engine.errors import FlowdeckError
from engine.expressions.catalogue import register
from engine.expressions.frame import Frame

_BASE62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_KSUID_EPOCH = 1_400_000_000
_LONGEST_NANO_ID = 1000


def _random(bits: int) -> int:
    return int.from_bytes(os.urandom(16)) >> (128 - bits)


@register("function", "uuid", pure=False)
def uuid(*, frame: Frame) -> str:
    """A version 7 UUID, which sorts by time."""
    from uuid import UUID

    milliseconds = int(frame.host.now().timestamp() * 1000)
    return str(UUID(int=milliseconds << 80 | 7 << 76 | _random(12) << 64 | 2 << 62 | _random(62)))


@register("function", "id", pure=False)
def id_() -> str:
    """A random id of letters and digits, like that of an execution."""
    from engine.model.data import new_id

    return new_id()


@register("function", "ksuid", pure=False)
def ksuid(*, frame: Frame) -> str:
    """A KSUID: 27 letters and digits that sort by time."""
    number = (int(frame.host.now().timestamp()) - _KSUID_EPOCH) % 2**32 << 128 | _random(128)
    return "".join(_BASE62[number // 62**place % 62] for place in reversed(range(27)))


@register("function", "nanoId", pure=False)
def nano_id(length: int = 21, alphabet: str | None = None) -> str:
    """Random characters of an alphabet; by default letters, digits, - and _."""
    from secrets import choice

    if not 0 <= length <= _LONGEST_NANO_ID:
        raise FlowdeckError(f"nanoId needs a length of up to {_LONGEST_NANO_ID:,}, not {length}")
    return "".join(choice(alphabet or _BASE62 + "-_") for _ in range(length))


@register("function", "randomInt", pure=False)
def random_int(lower: int, upper: int) -> int:
    """A random whole number from lower up to, but not including, upper."""
    from random import randrange

    if upper < lower:
        raise FlowdeckError(f"randomInt needs an upper bound of at least {lower}, not {upper}")
    return randrange(lower, max(upper, lower + 1))


@register("function", "randomPort", pure=False)
def random_port() -> int:
    """A TCP port that is free on this machine."""
    import socket

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
