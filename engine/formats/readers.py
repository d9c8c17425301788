"""Choosing a reader by a file's name, for previews."""

from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any

_MODULES = {
    ".avro": "avro",
    ".csv": "csv",
    ".ion": "ion",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
    ".tsv": "csv",
}


def reader_for(name: str) -> Callable[[Path], Iterator[Any]] | None:
    """What streams the rows of a file so named; None if it is no file of rows, or the extra for it is not installed."""
    module = _MODULES.get(PurePosixPath(name).suffix.lower())
    try:
        return import_module(f"engine.formats.{module}").read_rows if module else None
    except ModuleNotFoundError:
        return None
