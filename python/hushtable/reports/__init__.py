"""Offline HTML pages. Nothing in this package reads a real table."""
