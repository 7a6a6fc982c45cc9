"""Finds out privately what a schema leaves open: types, labels, bounds, bins and missing values."""

from hushtable.discovery.census import take_census
from hushtable.discovery.declared import check_declared
from hushtable.discovery.labels import find_labels
from hushtable.discovery.ranges import find_ranges
from hushtable.discovery.scales import find_scales
from hushtable.discovery.shapes import refine_shapes
from hushtable.discovery.survey import Draft, Survey
from hushtable.discovery.types import find_types

__all__ = ["Draft", "Survey", "check_declared", "explore", "take_census"]


def explore(survey: Survey, drafts: list[Draft]) -> None:
    """Fill in each draft's type, labels and shape."""
    find_types(survey, drafts)
    find_scales(survey, drafts)
    find_ranges(survey, drafts)
    find_labels(survey, drafts)
    refine_shapes(survey, drafts)
