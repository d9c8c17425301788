"""Tasks that write and read logs."""
