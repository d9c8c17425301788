"""Fivetran."""
