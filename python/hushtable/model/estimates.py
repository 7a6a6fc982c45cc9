"""Shares of a model's rows: summed exactly where possible, and otherwise counted in a sample."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Floats
from hushtable.errors import LimitError
from hushtable.features.codec import Drawn
from hushtable.features.selection import Selection
from hushtable.model.given import Modelled
from hushtable.release.batches import Batches
from hushtable.release.release import Release, Sample

_SAMPLE_ROWS = 400_000
_SAMPLE_CELLS = 40_000_000


class Estimates:
    def __init__(self, release: Release) -> None:
        self._release, self._blend = release, release.parts[0].blend
        # Rules and people are applied after the blend, so then only drawn rows show the result.
        self._is_exact = len(release.parts) == 1 and not release.parts[0].rules
        self._rows = min(_SAMPLE_ROWS, _SAMPLE_CELLS // len(release.layouts[0].slots))

    def marginal(self, columns: Sequence[Modelled]) -> Floats:
        if self._is_exact:
            with suppress(LimitError):
                return self._blend.marginal([column.index for column in columns])
        codes = np.array([self._drawn(column).codes for column in columns])
        sizes = [column.codec.size for column in columns]
        return _core.count(codes, sizes, [range(len(sizes))]) / self._rows

    def chance(self, columns: Sequence[Modelled], selections: Sequence[Selection]) -> float:
        pairs = list(zip(columns, selections, strict=True))
        if self._is_exact:
            with suppress(LimitError):
                return self._blend.chance({column.index: own.chances for column, own in pairs})
        holds = [selection.holds(self._drawn(column)) for column, selection in pairs]
        return float(np.all(holds, axis=0).mean())

    @cached_property
    def _samples(self) -> list[Sample]:
        return Batches(self._release, self._rows, seed=0).everything()

    def _drawn(self, column: Modelled) -> Drawn:
        drawn = self._samples[column.slot.part].columns[column.index]
        rows = self._release.rows_of(self._release.layouts[0], column.slot, self._samples)
        return drawn if rows is None else drawn.take(rows)
