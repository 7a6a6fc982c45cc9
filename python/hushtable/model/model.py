"""A fitted model of one table, as users hold it."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from hushtable.base.cluster import Cluster
from hushtable.base.options import check_whole
from hushtable.errors import LimitError, OptionError
from hushtable.io.to_pandas import to_frame
from hushtable.io.writing import check_output, write_table
from hushtable.model.fitted import MAX_FRAME_CELLS, Fitted
from hushtable.model.given import fixed_columns, selections
from hushtable.release.batches import Batches
from hushtable.release.decoding import decode
from hushtable.release.sampling import entropy
from hushtable.schema import Schema

MAX_SAMPLE_ROWS = 10**13


class Model(Fitted):
    """What `fit` returns. It holds released values only, so using it costs no privacy."""

    @property
    def schema(self) -> Schema:
        """The declared and discovered columns, which can be saved and passed to another fit."""
        return self.release.schema(self.release.layouts[0])

    @property
    def rows(self) -> int:
        """The noisy number of rows."""
        return self._estimates.rows(self.release.layouts[0].table)

    def sample(
        self, n: int | None = None, seed: int | None = None, given: Any = None
    ) -> pd.DataFrame:
        """Synthetic rows. `given` maps columns to values, lists or `Range`s, or is a frame whose
        rows are to be completed."""
        batches, layout = self._batches(n, seed, given), self.release.layouts[0]
        if batches.rows * len(layout.columns) > MAX_FRAME_CELLS:
            raise LimitError(f"{batches.rows:,} rows are too many for a frame: use model.write")
        arrays = decode(self.release, layout, batches.everything())
        frame = to_frame(arrays, layout.labels, layout.storages)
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

    def _batches(self, n: int | None, seed: int | None, given: Any) -> Batches:
        check_whole("n", n, 0, MAX_SAMPLE_ROWS)
        if isinstance(given, Mapping | None) or len(self.release.tables) > 1:
            rows = self.rows if n is None else int(n)
            return Batches(self.release, rows, entropy(seed), selections(self.release, given))
        rows, fixed = fixed_columns(self.release, given)
        if n not in (None, rows):
            raise OptionError("a frame in given= sets the number of rows: leave n out")
        return Batches(self.release, rows, entropy(seed), fixed=fixed)

    def __repr__(self) -> str:
        columns = len(self.release.layouts[0].columns)
        return (
            f"<Model of {columns} columns and about {self.rows:,} rows: {self.receipt.guarantee}>"
        )
