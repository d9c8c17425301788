"""One `Session` for each client library. A module here is imported only when a task that needs it runs."""
