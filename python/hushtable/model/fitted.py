"""What a model of one table and a model of a database have in common."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import pandas as pd

from hushtable.accounting.receipt import Receipt
from hushtable.columns.conditions import Conditions
from hushtable.errors import LimitError, OptionError
from hushtable.io.writing import check_output
from hushtable.model.counts import ModelCounts
from hushtable.model.frames import index_of, measurement_frame
from hushtable.model.given import NamedColumn
from hushtable.release.file import write_release
from hushtable.release.release import Release

MAX_FRAME_CELLS = 4_000_000_000
_MAX_MARGINAL_CELLS = 1 << 24


class Fitted:
    def __init__(self, release: Release, inputs: Sequence[Path] = ()) -> None:
        self.release = release
        self.inputs = tuple(inputs)  # files, folders and globs that no output may touch

    def __getstate__(self) -> dict[str, object]:
        # A path can hold a private value, as in `dx=flu/`.
        return {"release": self.release, "inputs": ()}

    @property
    def receipt(self) -> Receipt:
        return self.release.receipt

    @property
    def notes(self) -> tuple[str, ...]:
        """What the noisy counts say about weak spots in the output."""
        return self.release.notes

    @property
    def measurements(self) -> list[pd.DataFrame]:
        """Each released table, with its noisy `count` and that count's `sigma`."""
        return [
            measurement_frame(table, m) for table in self.release.tables for m in table.measurements
        ]

    @property
    def structure(self) -> dict[str, list[str]]:
        """Each column's parents, in the order of sampling."""
        found: dict[str, list[str]] = {}
        titles = {layout.table: layout.name for layout in self.release.layouts}
        for index, table in enumerate(self.release.tables):
            names = [feature.name_within(titles.get(index, "")) for feature in table.features]
            steps = table.derivation.steps
            for *parents, child in (own for own in table.blend.families if own[-1] not in steps):
                # A derived feature stands for its columns, and for the columns that it follows.
                for place in [own for own in parents if own in steps]:
                    parents += map(table.names.index, steps[place].writes)
                    parents += next(
                        (own[:-1] for own in table.blend.families if own[-1] == place), ()
                    )
                known = (names[own] for own in parents if own not in steps)
                found.setdefault(names[child], list(dict.fromkeys(n for n in known if n in found)))
        return found

    def marginal(self, columns: Iterable[Any] | str | int) -> "pd.Series[float]":
        """Estimated counts for each combination of some columns' bins and labels.

        Args:
            columns: One column or a list. Among linked tables, they come from one table and the
                tables above it, and the lowest table's rows are counted.

        Example:
            >>> from hushtable.demo import residents
            >>> model = ht.fit(residents(), epsilon=1)
            >>> counts = model.marginal(["housing", "pets"])
            >>> bool(counts["owned"].sum() > counts["shared"].sum())
            True
        """
        is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
        names = [columns] if is_one else list(cast(Iterable[Any], columns))
        if not names or len(set(map(str, names))) < len(names):
            raise OptionError("marginal needs one or more different columns")
        found = NamedColumn.find(self.release, names, "marginal")
        if (cells := math.prod(column.codec.size for column in found)) > _MAX_MARGINAL_CELLS:
            raise LimitError(f"this marginal has {cells:,} cells: ask for fewer columns")
        index = index_of([own.codec.names() for own in found], [own.label for own in found])
        return pd.Series(self._counts.marginal(found), index, name="count")

    def count(self, conditions: Conditions) -> float:
        """The estimated number of rows that meet all of some conditions.

        Args:
            conditions: A dict from column to a value, a list of values or a `Range`. Among linked
                tables, the rows of the lowest table named are counted.

        Example:
            >>> from hushtable.demo import residents
            >>> model = ht.fit(residents(), epsilon=1)
            >>> model.count({"housing": "owned", "age": ht.Range(65)}) < model.rows / 4
            True
        """
        if not isinstance(conditions, Mapping):
            raise OptionError("count takes conditions by column, as in {'age': ht.Range(18, 64)}")
        columns = NamedColumn.find(self.release, conditions, "count")
        selected = list(map(NamedColumn.select, columns, conditions.values()))
        return self._counts.count(columns, selected)

    @cached_property
    def _counts(self) -> ModelCounts:
        return ModelCounts(self.release)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save to a file that `load` opens. It is as safe to share as a sample.

        Args:
            path: The file to write.

        Example:
            >>> from hushtable.demo import residents
            >>> model = ht.fit(residents(), epsilon=1)
            >>> model.save("residents.model")
        """
        check_output(path, self.inputs, table=False)
        write_release(self.release, Path(path))

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write an HTML page from released values only, so it is as safe to share as a sample.

        Args:
            path: The HTML file to write.

        Example:
            >>> from hushtable.demo import residents
            >>> model = ht.fit(residents(), epsilon=1)
            >>> model.report("residents.html")
        """
        from hushtable.reports.page import write_page
        from hushtable.reports.shareable import report_page

        write_page(path, report_page(self.release), self.inputs)
