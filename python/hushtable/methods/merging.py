"""Merges codes too rare to measure with other columns, and splits them again in the model."""

from dataclasses import replace

import numpy as np

from hushtable.arrays import Codes, Floats
from hushtable.curator import Curator
from hushtable.measurement import Measurement
from hushtable.methods.task import Task
from hushtable.model.blend import Blend


class Merging:
    """`curator` and `task` are the originals, with the codes under `least` rows merged."""

    def __init__(self, curator: Curator, task: Task, least: float) -> None:
        self._whole = task
        kept = {column for hint in task.hints for column in hint.columns}
        self._merges = [
            _merge(task, column, 0 if column in kept else least) for column in task.columns
        ]
        census = [
            Measurement.of(
                m.columns,
                np.bincount(merge, m.counts).astype(float),
                np.sqrt(np.bincount(merge, m.variance)),
            )
            for m, merge in zip(task.census, self._merges, strict=True)
        ]
        self.curator = curator.merged(self._merges)
        self.task = replace(task, sizes=[len(m.counts) for m in census], census=census, released=[])
        self.task.bin_counts = [
            len(set(m[:bins])) for m, bins in zip(self._merges, task.bin_counts, strict=True)
        ]

    def restore(self, blend: Blend) -> Blend:
        """The model over the original codes. Its measurements join the original task's."""
        for measurement in self.task.released:
            merges = tuple(self._merges[column] for column in measurement.columns)
            if measurement.merges is not None:
                merges = tuple(
                    outer[inner] for outer, inner in zip(measurement.merges, merges, strict=True)
                )
            self._whole.record([replace(measurement, merges=merges)])
        splits = {
            c: self._split(c)
            for c in self.task.columns
            if self.task.sizes[c] < self._whole.sizes[c]
        }
        return blend.split(splits)

    def _split(self, column: int) -> Floats:
        """For each merged code, the weights of the codes in it."""
        census, merge = self._whole.census[column], self._merges[column]
        table = np.zeros((self.task.sizes[column], len(merge)))
        # Counts within the noise shrink to nearly nothing, or unused labels would take the rows.
        sigma = np.sqrt(census.variance)
        table[merge, np.arange(len(merge))] = np.maximum(census.counts - sigma / 2, sigma / 20)
        return table


def _merge(task: Task, column: int, least: float) -> Codes:
    """Rare bins join their rare neighbours, and rare labels each other. Missing stays apart."""
    counts, codec = task.census[column].counts, task.codecs[column]
    merge = np.zeros(len(counts), np.uint16)
    groups, pool, pooled = 0, None, 0.0
    for code, count in enumerate(counts.tolist()):
        is_rare = count < least and least > 0 and not (codec.missing and code == len(counts) - 1)
        if code == codec.bin_count or (code < codec.bin_count and (not is_rare or pooled >= least)):
            pool = None
        if is_rare and pool is not None:
            merge[code], pooled = pool, pooled + count
            continue
        if is_rare:
            pool, pooled = groups, count
        merge[code], groups = groups, groups + 1
    return merge
