"""Tasks on the files of internal storage."""
