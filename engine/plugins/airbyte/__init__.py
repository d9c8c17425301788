"""Airbyte."""
