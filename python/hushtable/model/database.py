"""A fitted model of linked tables, as users hold it."""

import os
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable.base.options import check_whole
from hushtable.base.threads import in_threads
from hushtable.columns.conditions import Conditions
from hushtable.errors import LimitError, OptionError, OutputError
from hushtable.io.restoring import restore
from hushtable.io.to_pandas import to_frame
from hushtable.io.writing import atomic_path, check_output, write_table
from hushtable.model.fitted import MAX_FRAME_CELLS, Fitted
from hushtable.model.given import selections
from hushtable.release.decoding import decode
from hushtable.release.layout import Layout
from hushtable.release.sampling import (
    Given,
    Sample,
    draw,
    entropy,
    joined,
    people_per_batch,
    without_repeats,
)
from hushtable.schema import Schema


class Database(Fitted):
    """A private model of linked tables, which `fit_tables` returns.

    It holds noisy values and the public tables only, so using it costs no more privacy. Its
    columns are named "table.column".

    Args:
        release: Everything that the fit released. Programs get a model from a fit or from `load`.
        inputs: The files that were read, which no output may replace.

    Example:
        >>> people = pd.DataFrame({"id": range(5_000), "town": ["east", "west"] * 2_500})
        >>> orders = pd.DataFrame({"buyer": [*people["id"]] * 2, "size": ["S", "L"] * 5_000})
        >>> database = ht.fit_tables(
        ...     {"people": people, "orders": orders},
        ...     epsilon=1,
        ...     person_table="people",
        ...     links=[ht.Link("orders.buyer", "people.id")],
        ... )
        >>> 8_000 < database.count({"orders.size": ["S", "L"]}) < 12_000
        True
    """

    @property
    def schemas(self) -> dict[str, Schema]:
        return {layout.name: self.release.schema(layout) for layout in self.release.layouts}

    @property
    def people(self) -> int:
        """The noisy number of people."""
        return self._counts.rows(0)

    def _batch_sizes(self, n: int | None) -> list[int]:
        check_whole("n", n, 0, 10**11)
        people = self.people if n is None else int(n)
        size = people_per_batch(self.release)
        return [min(size, people - start) for start in range(0, people, size)] or [0]

    def _draw(self, sizes: list[int], seed: int, given: Given, index: int) -> list[Sample]:
        rng = np.random.default_rng([seed, index])
        samples = draw(self.release, sizes[index], rng, given, is_balanced=len(sizes) == 1)
        return without_repeats(self.release, samples, given, index, len(sizes))

    def sample(
        self, n: int | None = None, seed: int | None = None, given: Conditions | None = None
    ) -> dict[str, pd.DataFrame]:
        """Synthetic people with all their rows, as a frame for each table. Public tables come back
        as they were.

        Args:
            n: How many people to make. By default, the model's noisy count of people.
            seed: The same seed gives the same rows. It has no effect on privacy.
            given: Conditions by "table.column": a value, a list of values or a `Range`. As with a
                filter, only rows that meet them are made, and only people who have such rows.

        Example:
            >>> people = pd.DataFrame({"id": range(5_000), "town": ["east", "west"] * 2_500})
            >>> orders = pd.DataFrame({"buyer": [*people["id"]] * 2, "size": ["S", "L"] * 5_000})
            >>> database = ht.fit_tables(
            ...     {"people": people, "orders": orders},
            ...     epsilon=1,
            ...     person_table="people",
            ...     links=[ht.Link("orders.buyer", "people.id")],
            ... )
            >>> tables = database.sample(10, given={"people.town": "east"})
            >>> set(tables["people"]["town"])
            {'east'}
        """
        release, sizes = self.release, self._batch_sizes(n)
        if sum(sizes) * release.cells_per_person > MAX_FRAME_CELLS:
            raise LimitError(f"{sum(sizes):,} people are too many for frames: use database.write")
        batch = partial(self._draw, sizes, entropy(seed), selections(release, given))
        samples = joined(release, list(in_threads(batch, range(len(sizes)))))
        frames = {
            layout.name: to_frame(decode(release, layout, samples), layout.labels, layout.storages)
            for layout in release.layouts
        }
        for name, (storages, table) in release.public.items():
            frames[name] = to_frame(table.columns, table.column_names, storages).copy()
        return frames

    def write(
        self,
        folder: str | os.PathLike[str],
        n: int | None = None,
        seed: int | None = None,
        format: Literal["csv", "parquet"] = "csv",
        given: Conditions | None = None,
    ) -> None:
        """Write the tables of `sample` in batches, one file for each.

        Args:
            folder: A folder that does not exist yet, or is empty.
            n: How many people to make. By default, the model's noisy count of people.
            seed: The same seed gives the same rows. It has no effect on privacy.
            format: "csv" or "parquet".
            given: Conditions, as for `sample`.

        Example:
            >>> people = pd.DataFrame({"id": range(5_000), "town": ["east", "west"] * 2_500})
            >>> orders = pd.DataFrame({"buyer": [*people["id"]] * 2, "size": ["S", "L"] * 5_000})
            >>> database = ht.fit_tables(
            ...     {"people": people, "orders": orders},
            ...     epsilon=1,
            ...     person_table="people",
            ...     links=[ht.Link("orders.buyer", "people.id")],
            ... )
            >>> database.write("shop", n=10)
            >>> len(pd.read_csv("shop/people.csv"))
            10
        """
        if format not in ("csv", "parquet"):
            raise OptionError("format must be 'csv' or 'parquet'")
        names = [*(layout.name for layout in self.release.layouts), *self.release.public]
        if bad := [name for name in names if Path(name).name != name or not name.isprintable()]:
            raise OutputError(f"the table name {bad[0]!r} cannot name a file")
        check_output(f"{os.fspath(folder)}/", self.inputs)
        sizes = self._batch_sizes(n)
        drawn = lru_cache(1)(
            partial(self._draw, sizes, entropy(seed), selections(self.release, given))
        )
        # Keys run on across batches, so a first pass finds how many rows each batch has.
        counts = list(
            in_threads(lambda index: [sample.rows for sample in drawn(index)], range(len(sizes)))
        )
        starts = np.cumsum([[0] * len(counts[0]), *counts], axis=0).tolist()

        def batch(layout: Layout, index: int) -> pa.Table:
            return layout.to_arrow(decode(self.release, layout, drawn(index), starts[index]))

        with atomic_path(folder) as temporary:
            temporary.mkdir()
            for layout in self.release.layouts:
                path = temporary / f"{layout.name}.{format}"
                write_table(path, partial(batch, layout), len(sizes), starts[-1][layout.table])
            for name, (storages, stored) in self.release.public.items():
                table = pa.table(restore(stored.columns, storages), stored.column_names)
                write_table(temporary / f"{name}.{format}", [table].__getitem__, 1, len(table))

    def __repr__(self) -> str:
        return f"<Database of {', '.join(self.schemas)}: {self.receipt.guarantee}>"
