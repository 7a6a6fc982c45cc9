"""Compares synthetic rows with real ones. Nothing that comes from here is private."""
