"""Running tasks on other machines. Temporal supplies the queues, leases and heartbeats."""
