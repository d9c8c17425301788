"""HTTP: the tasks and the trigger, and the client that every type which speaks HTTP shares."""
