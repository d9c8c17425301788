"""Airbyte Cloud."""
