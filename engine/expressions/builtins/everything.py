"""Importing this fills the catalogue."""

# ruff: noqa: F401
from engine.expressions.builtins import (
    checks,
    collections,
    context,
    dates,
    documents,
    encoding,
    identifiers,
    methods,
    numbers,
    outside,
    text,
)
