"""Importing this fills the catalogue."""

from engine.expressions.builtins import numbers, outside

__all__ = ["numbers", "outside"]
