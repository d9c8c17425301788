"""The task runners that come with the script tasks."""
