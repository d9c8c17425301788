"""The checks behind `diagnose`, one family to a module."""
