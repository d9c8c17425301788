"""Conversions between Ion and other formats. The formats themselves are in `engine.formats`."""
