"""The Flows screen, where flows are written and run."""
