"""The clients behind the `fs` types. They block, and load only when a task runs."""
