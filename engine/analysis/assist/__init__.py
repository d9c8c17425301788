"""Help at a cursor: completion, hover, definitions and renaming. Places are offsets in the text."""
