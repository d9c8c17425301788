"""What the screens that watch executions, the KV store and triggers have in common."""
