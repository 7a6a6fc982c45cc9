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
    """A private model of one table, which `fit` returns.

    It holds noisy values only, so sampling, querying and sharing it cost no more privacy.

    Args:
        release: Everything that the fit released. Programs get a model from a fit or from `load`.
        inputs: The files that were read, which no output may replace.

    Example:
        >>> from hushtable.demo import residents
        >>> model = ht.fit(residents(), epsilon=1)
        >>> 19_000 < model.rows < 21_000
        True
    """

    @property
    def schema(self) -> Schema:
        """The declared and discovered columns, which can be saved and passed to another fit."""
        return self.release.schema(self.release.layouts[0])

    @property
    def rows(self) -> int:
        """The noisy number of rows."""
        return self._counts.rows(self.release.layouts[0].table)

    def sample(
        self, n: int | None = None, seed: int | None = None, given: Any = None
    ) -> pd.DataFrame:
        """Synthetic rows, as a pandas frame.

        Args:
            n: How many rows to make. By default, the model's noisy row count.
            seed: The same seed gives the same rows. It has no effect on privacy.
            given: Conditions that every row must meet: a dict from column to a value, a list of
                values or a `Range`. Or a frame of partial rows, which are completed.

        Example:
            >>> from hushtable.demo import residents
            >>> model = ht.fit(residents(), epsilon=1)
            >>> young = model.sample(50, given={"age": ht.Range(20, 29)})
            >>> bool(young["age"].between(20, 29).all())
            True
        """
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
        """Write the rows of `sample` to disk in batches, so that they need not fit in memory.

        Args:
            path: A file, whose ending sets the format, or a folder (ending in /) of Parquet files.
            n: How many rows to make. By default, the model's noisy row count.
            seed: The same seed gives the same rows. It has no effect on privacy.
            given: Conditions or partial rows, as for `sample`.
            client: A Dask client, to write a folder from a cluster.

        Example:
            >>> from hushtable.demo import residents
            >>> model = ht.fit(residents(), epsilon=1)
            >>> model.write("synthetic.csv", n=100)
            >>> len(pd.read_csv("synthetic.csv"))
            100
        """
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
