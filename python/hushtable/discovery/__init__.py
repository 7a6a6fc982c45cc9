"""Finds out privately whatever a schema leaves open: types, labels, bounds, bins and missing values."""

from hushtable.discovery.census import take_census
from hushtable.discovery.labels import find_labels
from hushtable.discovery.shapes import find_ranges, refine_shapes
from hushtable.discovery.survey import Draft, Survey
from hushtable.discovery.types import check_declared, find_types

__all__ = ["Draft", "Survey", "check_declared", "explore", "take_census"]


def explore(survey: Survey, drafts: list[Draft]) -> None:
    """Fill in each draft's type, labels and shape."""
    find_types(survey, drafts)
    find_ranges(survey, drafts)
    find_labels(survey, drafts)
    refine_shapes(survey, drafts)
