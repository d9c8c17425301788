"""The filters, functions, tests and methods, by subject. Each registers itself in the catalogue."""
