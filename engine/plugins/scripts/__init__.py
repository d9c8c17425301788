"""Scripts in each language, all on one task."""
