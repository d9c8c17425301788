"""Transformations of values and rows."""
