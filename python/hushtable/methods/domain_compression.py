"""Merges codes too rare or too many to measure together, and splits them again in the model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushtable.base.arrays import Booleans, Codes, Marginal
from hushtable.estimation.blend import Blend
from hushtable.estimation.measurement import Measurement
from hushtable.estimation.splitting import Split
from hushtable.methods.settings import SETTINGS
from hushtable.methods.task import Task
from hushtable.privacy import Curator

MAX_TABLE_CELLS = 1 << 20


class DomainCompression:
    """`curator` and `task` are the originals, with each column's codes merged, and merged further
    if any of the `needed` marginals would be too large to count. Merges past one for each column
    are further columns, and then `owners` says which column each merge is of."""

    def __init__(
        self,
        curator: Curator,
        task: Task,
        merges: list[Codes],
        needed: Sequence[Marginal] = (),
        owners: Sequence[int] = (),
    ) -> None:
        self._whole, self._merges = task, _coarsened(task, merges, needed)
        self._owners = owners or task.columns
        pairs = list(zip(self._owners, self._merges, strict=True))
        one_way = [_merged(new, task.one_way[c], merge) for new, (c, merge) in enumerate(pairs)]
        sizes = [len(m.counts) for m in one_way]
        self.curator = curator.merged(pairs)
        self.task = replace(
            task,
            names=[task.names[column] for column in self._owners],
            codecs=[task.codecs[column] for column in self._owners],
            sizes=sizes,
            one_way=one_way,
            hints=[h for h in task.hints if all(sizes[c] == task.sizes[c] for c in h.columns)],
            given=frozenset(new for new, own in enumerate(self._owners) if own in task.given),
            released=[],
        )
        self.task.bin_counts = [len(set(merge[: task.bin_counts[c]])) for c, merge in pairs]

    def mask(self, column: int, mask: Booleans) -> Booleans:
        """The merged codes most of whose rows have one of these original codes."""
        counts = self._whole.counts(column)
        return np.bincount(self._merges[column], np.where(mask, counts, -counts)) > 0

    def record(self) -> None:
        """Add the task's measurements to the original task's."""
        for measurement in self.task.released:
            merges = tuple(self._merges[column] for column in measurement.columns)
            if measurement.merges is not None:
                merges = tuple(map(np.take, measurement.merges, merges))
            columns = tuple(self._owners[column] for column in measurement.columns)
            self._whole.record([replace(measurement, columns=columns, merges=merges)])

    def restore(self, blend: Blend) -> Blend:
        """The model over the original codes, with its measurements recorded."""
        self.record()
        merged = [c for c in self.task.columns if self.task.sizes[c] < self._whole.sizes[c]]
        return blend.split({column: self.split(column) for column in merged})

    def split(self, column: int) -> Split:
        one_way = self._whole.one_way[column]
        # Counts within the noise shrink to nearly nothing, or unused labels would take the rows.
        discount, floor = (z * np.sqrt(one_way.variance) for z in SETTINGS.split_z)
        return Split(self._merges[column], np.maximum(one_way.counts - discount, floor))


def rare_merged(task: Task, least: float) -> list[Codes]:
    """Merges for the codes under `least` rows, except in the columns that hints are about."""
    kept = {column for hint in task.hints for column in hint.columns}
    return [_merge(task, column, 0 if column in kept else least) for column in task.columns]


def _merged(column: int, one_way: Measurement, merge: Codes) -> Measurement:
    counts, variance = (np.bincount(merge, own) for own in (one_way.counts, one_way.variance))
    return Measurement.of((column,), counts.astype(float), np.sqrt(variance))


def _coarsened(task: Task, merges: list[Codes], needed: Sequence[Marginal]) -> list[Codes]:
    merges, sizes = list(merges), [int(merge.max()) + 1 for merge in merges]
    for marginal in needed:
        is_large = math.prod(sizes[c] for c in marginal) > MAX_TABLE_CELLS
        while is_large and math.prod(sizes[c] for c in marginal) > SETTINGS.coarse_cells:
            column = max(marginal, key=sizes.__getitem__)
            merges[column] = _halved(task, column, merges[column])
            sizes[column] = int(merges[column].max()) + 1
    return merges


def _halved(task: Task, column: int, merge: Codes) -> Codes:
    """Bins join in pairs, and the rarer half of the other codes become one."""
    counts = np.bincount(merge, task.counts(column))
    groups, bins = np.arange(len(counts)), len(set(merge[: task.bin_counts[column]]))
    groups[:bins] //= 2
    groups[bins + np.argsort(counts[bins:])[: (len(counts) - bins) // 2 + 1]] = len(counts)
    groups = np.unique(groups, return_inverse=True)[1]
    # A last bin and a last label have no partners but each other.
    return np.asarray(groups[merge] * (groups.max() + 1 < len(counts)), np.uint16)


def _merge(task: Task, column: int, least: float) -> Codes:
    """Rare bins join their rare neighbours, and rare labels each other. Missing stays apart."""
    counts, codec = task.one_way[column].counts, task.codecs[column]
    merge = np.zeros(len(counts), np.uint16)
    groups, rare_group, rare_rows = 0, None, 0.0
    for code, count in enumerate(counts.tolist()):
        is_rare = count < least and least > 0 and not (codec.missing and code == len(counts) - 1)
        ends_run = not is_rare or rare_rows >= least
        if code == codec.bin_count or (code < codec.bin_count and ends_run):
            rare_group = None
        if is_rare and rare_group is not None:
            merge[code], rare_rows = rare_group, rare_rows + count
            continue
        if is_rare:
            rare_group, rare_rows = groups, count
        merge[code], groups = groups, groups + 1
    return merge
