"""Language models: the `ai` plugin, and what it shares with the plugins of single providers."""
