"""Databricks, over its REST API."""
