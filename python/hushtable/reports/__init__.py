"""Offline HTML pages. Nothing in this package reads a real table."""

from hushtable.reports.page import require_report_extra

__all__ = ["require_report_extra"]
