"""Flowables, and the tasks that wait or start other flows."""
