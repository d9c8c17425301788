"""Textual widgets. Each takes data and posts messages; none knows the store or its neighbours."""
