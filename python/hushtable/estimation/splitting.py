"""Gives a network's columns new codes, each of which is a part of an old one."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from hushtable.base.arrays import Codes, Floats

_SMALL_SPLIT = 1 << 18

Tables = list[tuple[list[int], Floats]]
Terms = list[tuple[int, Floats, Tables]]


class Split(NamedTuple):
    """For each of a column's new codes, the old code that it is a part of, and its weight there."""

    owners: Codes
    weights: Floats

    @property
    def shares(self) -> Floats:
        """Of each new code within its old one."""
        totals = np.bincount(self.owners, self.weights)
        return np.asarray(self.weights / np.where(totals, totals, 1)[self.owners])


def split_columns(
    splits: Mapping[int, Split], sizes: list[int], tables: Tables, terms: Terms
) -> Tables:
    """The tables with new codes for some columns. Sizes and terms are changed to match."""
    used = {c for child, _, own in terms for context, _ in own for c in (child, *context)}
    hidden = {}
    for column, split in splits.items():
        if column in used or _is_worth_hiding(sizes, tables, column, split):
            hidden[column] = len(sizes)
            tables = _split_below(sizes, tables, column, split)
        else:
            tables = _split_in_place(sizes, tables, column, split)
        sizes[column] = len(split.owners)
    terms[:] = renumbered(terms, lambda column: hidden.get(column, column))
    return tables


def renumbered(terms: Terms, moved: Callable[[int], int]) -> Terms:
    return [
        (moved(child), loadings, [(list(map(moved, context)), own) for context, own in tables])
        for child, loadings, tables in terms
    ]


def _is_worth_hiding(sizes: list[int], tables: Tables, column: int, split: Split) -> bool:
    """Whether a table of old codes by new is smaller than what splitting in place would add."""
    old, new = sizes[column], len(split.owners)
    growth = sum(len(table) for family, table in tables if column in family) * (new / old - 1)
    return old * new <= max(growth, _SMALL_SPLIT)


def _split_below(sizes: list[int], tables: Tables, column: int, split: Split) -> Tables:
    """The old column becomes a hidden parent of the new one."""
    by_old, hidden = np.zeros((sizes[column], len(split.owners))), len(sizes)
    by_old[split.owners, np.arange(len(split.owners))] = split.shares
    edited: Tables = []
    for family, table in tables:
        edited.append(([hidden if own == column else own for own in family], table))
        if family[-1] == column:
            edited.append(([hidden, column], by_old.ravel()))
    sizes.append(sizes[column])
    return edited


def _split_in_place(sizes: list[int], tables: Tables, column: int, split: Split) -> Tables:
    edited: Tables = []
    for family, table in tables:
        if column in family:
            shaped = table.reshape([sizes[own] for own in family])
            shaped = shaped.take(split.owners, family.index(column))
            table = (shaped * split.shares if family[-1] == column else shaped).ravel()
        edited.append((family, table))
    return edited
