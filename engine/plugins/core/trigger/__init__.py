"""The triggers that need no outside service."""
