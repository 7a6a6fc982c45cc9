"""Fitted models. They hold released values only, so anything done with one is free."""
