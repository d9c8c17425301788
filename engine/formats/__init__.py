"""Streaming readers and writers of rows, one module for each file format.

Rows are plain Python values: dicts, lists, strings, numbers, `Decimal`, `bytes`, dates and times.
"""

from engine.errors import FlowdeckError


class FormatError(FlowdeckError):
    """A file or text that is not in the format that it is read as, or a value that a format cannot hold."""
