"""Meta's messaging services."""
