"""One table's rows, as batches that any thread or worker can draw alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from hushtable.base.threads import in_threads
from hushtable.features.codec import Drawn
from hushtable.release.decoding import decode
from hushtable.release.release import Release
from hushtable.release.sampling import BATCH_CELLS, Given, Sample, draw, joined, without_repeats

_MOST_BATCH_ROWS = 1 << 20


@dataclass(frozen=True, eq=False)
class Batches:
    release: Release
    rows: int
    seed: int
    conditions: Given = ()
    fixed: Mapping[int, Drawn] = field(default_factory=dict)

    @property
    def _size(self) -> int:
        return min(_MOST_BATCH_ROWS, BATCH_CELLS * 4 // len(self.release.layouts[0].columns))

    def __len__(self) -> int:
        return max(1, -(-self.rows // self._size))

    def draw(self, index: int) -> list[Sample]:
        start, rng = index * self._size, np.random.default_rng([self.seed, index])
        rows, is_balanced = min(self._size, self.rows - start), len(self) == 1
        release = self.release
        if self.fixed:
            fixed = {
                column: values.take(slice(start, start + rows))
                for column, values in self.fixed.items()
            }
            samples = [Sample(rows, release.tables[0].draw(rows, rng, fixed, {}, is_balanced))]
        else:
            table = release.layouts[0].table
            samples = draw(release, rows, rng, self.conditions, is_balanced, table)
        return without_repeats(release, samples, self.conditions, index, len(self), self.fixed)

    def everything(self) -> list[Sample]:
        draws = [self.draw(0)] if len(self) == 1 else list(in_threads(self.draw, range(len(self))))
        return joined(self.release, draws)

    def __call__(self, index: int) -> pa.Table:
        layout = self.release.layouts[0]
        # A batch has no more people than rows, so its keys cannot reach the next one's.
        starts = [index * self._size] * len(self.release.tables)
        return layout.to_arrow(decode(self.release, layout, self.draw(index), starts))
