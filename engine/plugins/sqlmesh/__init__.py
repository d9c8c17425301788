"""SQLMesh."""
