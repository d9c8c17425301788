"""Everything that a flow means, with no knowledge of a terminal."""
