"""Running flows: the engine, the executor, and what a task sees of them."""
