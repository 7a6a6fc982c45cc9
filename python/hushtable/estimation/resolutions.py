"""Each column at several resolutions: with its own codes, and with fewer and fewer merged ones."""

from collections.abc import Sequence

import numpy as np

from hushtable.base.arrays import Codes, Floats
from hushtable.estimation.settings import SETTINGS


class Resolutions:
    """A resolution is numbered like a column. The columns come first, as their own finest."""

    def __init__(self, counts: Sequence[Floats], bin_counts: Sequence[int]) -> None:
        self.owners = list(range(len(counts)))
        self.merges = [np.arange(len(own), dtype=np.uint16) for own in counts]
        self.counts, self.bin_counts = list(counts), list(bin_counts)
        self.of = [[column] for column in self.owners]  # finest first
        for column, own in enumerate(self.of):
            while (found := _coarser(self.counts[own[-1]], self.bin_counts[own[-1]])) is not None:
                merge, finer = found, own[-1]
                own.append(len(self.owners))
                self.owners.append(column)
                self.merges.append(merge[self.merges[finer]])
                self.counts.append(np.bincount(merge, self.counts[finer]).astype(float))
                self.bin_counts.append(len(set(merge[: self.bin_counts[finer]])))
        self.sizes = list(map(len, self.counts))

    def with_at_most(self, column: int, bins: int) -> int:
        """The column's finest resolution with at most this many bins, or else its coarsest."""
        own = self.of[column]
        return next(
            (resolution for resolution in own if self.bin_counts[resolution] <= bins), own[-1]
        )

    def coarser(self, resolution: int) -> list[int]:
        """This resolution, and the coarser ones of its column."""
        own = self.of[self.owners[resolution]]
        return own[own.index(resolution) :]

    def table(self, resolution: int) -> Floats:
        """A network's table of this resolution given its column."""
        return np.eye(self.sizes[resolution])[self.merges[resolution]].ravel()

    def between(self, resolution: int, coarser: int) -> Codes:
        """The coarser resolution's code for each of this one's."""
        merge = np.zeros(self.sizes[resolution], np.uint16)
        merge[self.merges[resolution]] = self.merges[coarser]
        return merge


def _coarser(counts: Floats, bins: int) -> Codes | None:
    """Neighbouring bins join into about equal groups, or else the rarer labels become one."""
    labels = len(counts) - bins
    wanted = max(round(max(bins, labels) / SETTINGS.resolution_ratio), SETTINGS.least_resolution)
    if max(bins, labels) < 2 * wanted or len(counts) > SETTINGS.max_codes:
        return None
    groups = np.arange(len(counts))
    if bins >= 2 * wanted:
        groups[:bins] = _equal_groups(counts[:bins], wanted)
    if labels >= 2 * wanted:
        # The last code may be missing, and stays apart.
        rarest_first = bins + np.argsort(counts[bins:-1], kind="stable")
        groups[rarest_first[: labels - wanted]] = rarest_first[0]
    return np.unique(groups, return_inverse=True)[1].astype(np.uint16)


def _equal_groups(counts: Floats, wanted: int) -> Codes:
    """A bin with more than a group's share, such as a spike at zero, is a group of its own."""
    # The narrow bins of a tail count for more than their rows, so that it stays narrow.
    counts = np.maximum(counts, SETTINGS.tail_weight * np.median(counts))
    size = counts.sum() / wanted
    for _ in range(3):
        is_large = counts > size
        size = counts[~is_large].sum() / max(wanted - is_large.sum(), 1)
    mass = np.minimum(counts, size)
    groups = ((np.cumsum(mass) - mass / 2) / size).astype(int)
    is_first = (np.diff(groups, prepend=0) > 0) | is_large | np.roll(is_large, 1)
    is_first[0] = False
    return np.cumsum(is_first).astype(np.uint16)
