"""The tests that a trigger makes before it fires."""
