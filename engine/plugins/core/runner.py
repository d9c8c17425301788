"""Task runners, and the one that needs nothing installed."""

from engine.model.plugin import Plugin


class TaskRunner(Plugin):
    """Where a script runs."""


class Process(TaskRunner, tag="io.kestra.plugin.core.runner.Process"):
    """Run the script as a process on this machine."""
