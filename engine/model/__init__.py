"""YAML text to a typed flow in which each value knows its place, and the records that running one leaves."""
