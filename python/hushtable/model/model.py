"""A fitted model of one table, as users hold it."""

import math
import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, cast

import pandas as pd

from hushtable.base.cluster import Cluster
from hushtable.base.options import check_whole
from hushtable.columns.conditions import Conditions
from hushtable.errors import LimitError, OptionError
from hushtable.io.storage import to_frame
from hushtable.io.writing import check_output, write_table
from hushtable.model.estimates import Estimates
from hushtable.model.fitted import Fitted
from hushtable.model.frames import index_of
from hushtable.model.given import Modelled, fixed_columns, selections
from hushtable.release.batches import Batches
from hushtable.release.release import entropy
from hushtable.schema import Schema

MAX_SAMPLE_ROWS = 10**13
MAX_FRAME_CELLS = 4_000_000_000
_MAX_MARGINAL_CELLS = 1 << 24


class Model(Fitted):
    """What `fit` returns. It holds released values only, so using it costs no privacy."""

    @property
    def schema(self) -> Schema:
        """The declared and discovered columns, which can be saved and passed to another fit."""
        return self.release.schema(self.release.layouts[0])

    @property
    def rows(self) -> int:
        """The noisy number of rows."""
        per_person = self.release.rows_per_person(self.release.layouts[0].part)
        return max(1, round(self.release.parts[0].rows * per_person))

    def sample(
        self, n: int | None = None, seed: int | None = None, given: Any = None
    ) -> pd.DataFrame:
        """Synthetic rows. `given` maps columns to values, lists or `Range`s, or is a frame whose
        rows are to be completed."""
        batches, layout = self._batches(n, seed, given), self.release.layouts[0]
        if batches.rows * len(layout.slots) > MAX_FRAME_CELLS:
            raise LimitError(f"{batches.rows:,} rows are too many for a frame: use model.write")
        arrays = self.release.arrays(layout, batches.everything(), [0] * len(self.release.parts))
        frame = to_frame(arrays, [slot.label for slot in layout.slots], layout.storages)
        if isinstance(given, pd.DataFrame):
            frame.index = given.index
        return frame

    def write(
        self,
        path: str | os.PathLike[str],
        n: int | None = None,
        seed: int | None = None,
        given: Any = None,
        client: Any = None,
    ) -> None:
        """Stream the rows of `sample` to a file, or to a folder of Parquet parts."""
        check_output(path, self.inputs)
        batches = self._batches(n, seed, given)
        run = None if client is None else Cluster(client).map
        write_table(path, batches, len(batches), batches.rows, run)

    def marginal(self, columns: Iterable[Any] | str | int) -> "pd.Series[float]":
        """Estimated counts for each combination of these columns' bins and labels."""
        is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
        names = [columns] if is_one else list(cast(Iterable[Any], columns))
        if not names or len(set(map(str, names))) < len(names):
            raise OptionError("marginal needs one or more different columns")
        found = [self._column(name, "marginal") for name in names]
        if (cells := math.prod(column.codec.size for column in found)) > _MAX_MARGINAL_CELLS:
            raise LimitError(f"this marginal has {cells:,} cells: ask for fewer columns")
        index = index_of([c.codec.names() for c in found], [c.slot.label for c in found])
        return pd.Series(self._estimates.marginal(found) * self.rows, index, name="count")

    def count(self, conditions: Conditions) -> float:
        """The estimated number of rows that meet all the conditions, written as for `given`."""
        if not isinstance(conditions, Mapping):
            raise OptionError("count takes conditions by column, as in {'age': ht.Range(18, 64)}")
        columns = [self._column(name, "count") for name in conditions]
        selected = list(map(Modelled.select, columns, conditions.values()))
        return self._estimates.chance(columns, selected) * self.rows

    @cached_property
    def _estimates(self) -> Estimates:
        return Estimates(self.release)

    def _column(self, name: Any, user: str) -> Modelled:
        return Modelled.named(self.release, name, user)

    def _batches(self, n: int | None, seed: int | None, given: Any) -> Batches:
        check_whole("n", n, 0, MAX_SAMPLE_ROWS)
        if given is None or isinstance(given, Mapping):
            rows = self.rows if n is None else int(n)
            return Batches(self.release, rows, entropy(seed), selections(self.release, given or {}))
        rows, fixed = fixed_columns(self.release, given)
        if n not in (None, rows):
            raise OptionError("a frame in given= sets the number of rows: leave n out")
        return Batches(self.release, rows, entropy(seed), fixed=fixed)

    def __repr__(self) -> str:
        columns = len(self.release.layouts[0].slots)
        return (
            f"<Model of {columns} columns and about {self.rows:,} rows: {self.receipt.guarantee}>"
        )
