"""Runs a fit: checks the options, opens the curator, discovers, and calls the method."""
