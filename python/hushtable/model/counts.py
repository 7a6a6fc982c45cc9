"""Counts of a model's rows: summed exactly where possible, and otherwise counted in a sample."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np

from hushtable import _core
from hushtable.base.arrays import Floats
from hushtable.errors import LimitError, OptionError
from hushtable.features.codec import Drawn
from hushtable.features.selection import Selection
from hushtable.model.given import NamedColumn
from hushtable.release.release import Release
from hushtable.release.sampling import Sample, ancestor_rows, draw

_SAMPLE_ROWS = 400_000
_SAMPLE_CELLS = 40_000_000
_FEW_HITS = 10  # from which a count is the sample's, and so agrees with `marginal`


class ModelCounts:
    """The rows that are counted are those of the lowest table that the columns come from."""

    def __init__(self, release: Release) -> None:
        self._release, self._root = release, release.tables[0]

    def marginal(self, columns: Sequence[NamedColumn]) -> Floats:
        table = self._counted_table(columns)
        if self._is_exact(table):
            with suppress(LimitError):
                return self._root.blend.marginal([own.place for own in columns]) * self.rows(table)
        codes = np.array([self._drawn(table, column).codes for column in columns])
        sizes = [column.codec.size for column in columns]
        counts = _core.count(codes, sizes, [range(len(sizes))])
        return np.multiply(counts, self._weight(table), dtype=np.float64)

    def count(self, columns: Sequence[NamedColumn], selections: Sequence[Selection]) -> float:
        table, pairs = self._counted_table(columns), list(zip(columns, selections, strict=True))
        hits = None if self._is_exact(table) else self._hits(table, pairs)
        if hits is None or (hits < _FEW_HITS and self._is_left_alone(table, columns)):
            with suppress(LimitError):
                chances = {column.place: own.chances for column, own in pairs}
                return self._root.blend.chance(chances) * self.rows(table)
        return (self._hits(table, pairs) if hits is None else hits) * self._weight(table)

    def _hits(self, table: int, pairs: Sequence[tuple[NamedColumn, Selection]]) -> int:
        holds = np.ones(self._samples[table].rows, bool)
        for column, selection in pairs:
            holds &= selection.holds(self._drawn(table, column))
        return int(holds.sum())

    def _is_left_alone(self, table: int, columns: Sequence[NamedColumn]) -> bool:
        """Whether what was found hardly changes the blend's count for these columns."""
        root, places = self._root, {column.place for column in columns}
        is_ruled = any(places.issuperset(rule.places(root.features)) for rule in root.found)
        return not (table or root.rules or is_ruled or places & root.derivation.written)

    def rows(self, table: int) -> int:
        return max(1, round(self._root.rows * self._release.rows_per_person(table)))

    def _counted_table(self, columns: Sequence[NamedColumn]) -> int:
        table = max((own.rows_of for own in columns), default=self._release.layouts[0].table)
        if apart := [own for own in columns if own.table not in self._release.lineage(table)]:
            raise OptionError(
                f"{apart[0].label!r} cannot be counted with the other columns: name those of one "
                "table and the tables above it"
            )
        return table

    def _is_exact(self, table: int) -> bool:
        """Rules and children come after the blend, so then only drawn rows show the result."""
        return table == 0 and self._root.is_plain

    def _weight(self, table: int) -> float:
        return self.rows(table) / max(self._samples[table].rows, 1)

    @cached_property
    def _samples(self) -> list[Sample]:
        release = self._release
        rows = max(map(release.rows_per_person, range(len(release.tables))))
        people = int(min(_SAMPLE_ROWS / rows, _SAMPLE_CELLS / release.cells_per_person)) + 1
        return draw(release, people, np.random.default_rng(0))

    def _drawn(self, table: int, column: NamedColumn) -> Drawn:
        drawn = self._samples[column.table].columns[column.place]
        rows = ancestor_rows(self._release, self._samples, table, column.table)
        return drawn if rows is None else drawn.take(rows)
