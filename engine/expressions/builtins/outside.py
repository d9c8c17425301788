"""Secrets, the KV store and the rest of what an execution has."""

from typing import Any

from engine.expressions.catalogue import register
from engine.expressions.frame import Frame


@register("function", "secret", pure=False)
def secret(key: str, namespace: str | None = None, *, frame: Frame) -> Any:
    """A secret's value."""
    value = frame.host.secret(key, namespace)
    if frame.host.masker is not None:
        frame.host.masker.add(value)
    return value
