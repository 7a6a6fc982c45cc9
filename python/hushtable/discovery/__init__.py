"""Finds out privately what a schema leaves open: types, labels, bounds, bins and missing values."""

from hushtable.discovery.declared import check_declared
from hushtable.discovery.labels import find_labels
from hushtable.discovery.lists import find_lists
from hushtable.discovery.one_way_marginals import measure_one_way_marginals
from hushtable.discovery.prefixes import find_prefixes
from hushtable.discovery.questions import ColumnDraft, Discovery
from hushtable.discovery.ranges import find_ranges
from hushtable.discovery.refinement import refine_histograms
from hushtable.discovery.repeats import count_repeats, mark_unique
from hushtable.discovery.scales import find_scales
from hushtable.discovery.strides import find_strides
from hushtable.discovery.types import find_types

__all__ = ["ColumnDraft", "Discovery", "check_declared", "explore", "measure_one_way_marginals"]


def explore(discovery: Discovery, drafts: list[ColumnDraft]) -> None:
    """Fill in each draft's type, labels and histogram."""
    undeclared = [draft for draft in drafts if draft.column is None]
    find_types(discovery, drafts)
    find_scales(discovery, drafts)
    find_strides(discovery, drafts)
    find_ranges(discovery, drafts)
    find_labels(discovery, drafts)
    refine_histograms(discovery, drafts)
    repeats = count_repeats(discovery, drafts, undeclared)
    mark_unique({draft: repeats[draft] for draft in undeclared if draft in repeats})
    find_lists(discovery, repeats, undeclared)
    find_prefixes(discovery, drafts)
