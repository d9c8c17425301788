"""The language server: `engine.analysis` for other editors."""
