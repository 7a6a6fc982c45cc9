"""A fitted model of one table, as users hold it."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hushtable import _core
from hushtable.encoding.cells import Cells
from hushtable.encoding.codec import Codec, Drawn
from hushtable.encoding.selection import Selection
from hushtable.errors import LimitError, OptionError
from hushtable.model.batches import Batches
from hushtable.model.blend import Blend
from hushtable.model.fitted import Fitted, cluster_map
from hushtable.model.frames import index_of
from hushtable.model.release import Slot, entropy
from hushtable.options import check_whole, position
from hushtable.reading import open_table
from hushtable.schema import Identifier, Schema
from hushtable.schema.conditions import Conditions
from hushtable.storage import to_frame
from hushtable.writing import check_output, write_table

MAX_FRAME_CELLS = 4_000_000_000
_MAX_MARGINAL_CELLS = 1 << 24
_ESTIMATE_ROWS = 400_000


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
        run = None if client is None else partial(cluster_map, client)
        write_table(path, batches, len(batches), batches.rows, run)

    def marginal(self, columns: Iterable[Any] | str | int) -> "pd.Series[float]":
        """Estimated counts for each combination of these columns' bins and labels."""
        names = [columns] if isinstance(columns, str | int) else list(columns)
        slots = [self._slot(name, "marginal") for name in names]
        codecs = [self._codec(slot) for slot in slots]
        sizes = [codec.size for codec in codecs]
        if not names or len(set(map(str, names))) < len(names):
            raise OptionError("marginal needs one or more different columns")
        if (cells := np.prod(sizes, dtype=float)) > _MAX_MARGINAL_CELLS:
            raise LimitError(f"this marginal has {cells:.3g} cells: ask for fewer columns")
        try:
            shares = self._exact().marginal([self._source(slot) for slot in slots])
        except LimitError:
            codes = np.array([drawn.codes for drawn in self._estimate(slots)])
            shares = _core.count(codes, sizes, [range(len(sizes))]) / _ESTIMATE_ROWS
        index = index_of([codec.names() for codec in codecs], [slot.label for slot in slots])
        return pd.Series(shares * self.rows, index, name="count")

    def count(self, conditions: Conditions) -> float:
        """The estimated number of rows that meet all the conditions, written as for `given`."""
        slots = [self._slot(name, "count") for name in conditions]
        selections = list(map(Selection.of, map(self._codec, slots), conditions.values()))
        try:
            pairs = zip(slots, selections, strict=True)
            return (
                self._exact().chance({self._source(slot): s.chances for slot, s in pairs})
                * self.rows
            )
        except LimitError:
            return (
                float(
                    np.all(
                        list(map(Selection.holds, selections, self._estimate(slots))), axis=0
                    ).mean()
                )
                * self.rows
            )

    def _exact(self) -> Blend:
        """The blend, if it alone says how rows are distributed."""
        if len(self.release.parts) > 1 or self.release.parts[0].rules:
            raise LimitError("this needs a sample")
        return self.release.parts[0].blend

    def _estimate(self, slots: list[Slot]) -> list[Drawn]:
        """These columns in a large sample, for what cannot be summed exactly."""
        samples, layout = (
            Batches(self.release, _ESTIMATE_ROWS, 0).everything(),
            self.release.layouts[0],
        )
        found = []
        for slot in slots:
            drawn, rows = (
                samples[slot.part].columns[self._source(slot)],
                self.release.rows_of(layout, slot, samples),
            )
            found.append(drawn if rows is None else drawn.take(rows))
        return found

    def _slot(self, name: Any, user: str) -> Slot:
        slots = [
            slot
            for slot in self.release.layouts[0].slots
            if not isinstance(slot.source, Identifier)
        ]
        return slots[position(name, [str(slot.label) for slot in slots], user)]

    def _source(self, slot: Slot) -> int:
        assert not isinstance(slot.source, Identifier)
        return slot.source

    def _codec(self, slot: Slot) -> Codec:
        return self.release.parts[slot.part].codecs[self._source(slot)]

    def _batches(self, n: int | None, seed: int | None, given: Any) -> Batches:
        check_whole("n", n, 0, 10**13)
        if given is None or isinstance(given, Mapping):
            conditions: list[dict[int, Selection]] = [{} for _ in self.release.parts]
            for name, condition in (given or {}).items():
                slot = self._slot(name, "given")
                selection = conditions[slot.part][self._source(slot)] = Selection.of(
                    self._codec(slot), condition
                )
                if not selection.chances.any():
                    raise OptionError(
                        f"no row of this model has {name} = {condition!r}: see model.schema"
                    )
            return Batches(
                self.release, self.rows if n is None else int(n), entropy(seed), conditions
            )
        if len(self.release.parts) > 1:
            raise OptionError(
                "a model of people takes given= as a dict of conditions, not as a frame"
            )
        table = open_table(given)
        pieces = [batch for partition in table.partitions for batch in partition.batches()]
        rows = sum(map(len, pieces))
        if n not in (None, rows):
            raise OptionError("a frame in given= sets the number of rows: leave n out")
        slots = [self._slot(name, "given") for name in table.names]
        fixed = {self._source(slot): self._fixed(slot, pieces) for slot in slots} if rows else {}
        return Batches(self.release, rows, entropy(seed), fixed=fixed)

    def _fixed(self, slot: Slot, pieces: list[pa.Table]) -> Drawn:
        values = pa.concat_tables(pieces)[str(slot.label)].combine_chunks()
        codec = self._codec(slot)
        cells = Cells(values.dictionary_decode() if pa.types.is_dictionary(values.type) else values)
        unlisted, blank = (codec.classify(cells) == codec.other_class + step for step in (0, 1))
        is_placeholder = np.isin(cells.text.filter(unlisted), codec.words()[len(codec.labels) :])
        if not is_placeholder.all() or (blank.any() and not codec.missing):
            raise OptionError(
                f"given= has a value of {slot.label!r} that this model lacks: see model.schema"
            )
        return Drawn(codec.encode(cells), codec.bins.scale.read(cells) if codec.bins else None)

    def __repr__(self) -> str:
        columns = len(self.release.layouts[0].slots)
        return (
            f"<Model of {columns} columns and about {self.rows:,} rows: {self.receipt.guarantee}>"
        )
