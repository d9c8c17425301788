"""Tasks that change their own execution, or act on others."""
