"""What every derived feature does, and how the curator reads one."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from hushtable.base.arrays import Booleans, Codes, Floats
from hushtable.features.cells import Cells
from hushtable.features.codec import Codec, Drawn
from hushtable.features.derived.columns import Columns
from hushtable.features.dictionary import DictionaryColumn
from hushtable.features.quantities import Quantity, Rows


class Restored(NamedTuple):
    """New values of some columns, for `rows`. The others keep the values that were drawn."""

    columns: dict[str, Drawn]
    rows: Booleans
    failed: Booleans | bool = False  # rows whose code asks for something impossible


class Derived(Quantity, frozen=True):
    """It reads one row's columns. Its placeholder code, if it has one, restores nothing."""

    # Whether the columns that it writes need no model of their own.
    replaces: ClassVar[bool] = True

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def writes(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def sources(self) -> tuple[str, ...]:
        return ()

    @property
    def columns(self) -> tuple[str, ...]:
        return *self.writes, *self.sources

    def fits(self, codec: Codec, plain: Mapping[str, Codec]) -> bool:
        """Whether it can work with these codecs, for itself and its columns. A file may lie."""
        return all(plain[name].bins for name in self.writes)

    def amounts(self, columns: Columns) -> Floats:
        """The numbers that its bins are of, if those have to be discovered."""
        raise NotImplementedError

    def encode(self, columns: Columns, codec: Codec) -> Codes:
        raise NotImplementedError

    def restore(
        self, columns: Columns, own: Drawn, codec: Codec, rng: np.random.Generator
    ) -> Restored:
        raise NotImplementedError


def binned(codec: Codec, amounts: Floats) -> Codes:
    """The bin of each amount, which is in ticks of the bins."""
    assert codec.bins is not None
    return codec.bins.codes_of(amounts)


def borrowed(own: Drawn, codec: Codec, applies: Booleans, rng: np.random.Generator) -> Drawn:
    """Missing says that a feature does not apply. Where it does, take another row's code."""
    is_missing = own.codes == codec.size - 1
    lacking, lenders = np.flatnonzero(applies & is_missing), np.flatnonzero(applies & ~is_missing)
    lenders = lenders[own.codes[lenders] < codec.other_class]
    if not (codec.missing and len(lacking) and len(lenders)):
        return own
    rows = np.arange(len(own.codes))
    rows[lacking] = rng.choice(lenders, len(lacking))
    return own.take(rows)


class Reading(Quantity, frozen=True):
    """A derived feature on real rows: its codes under `codec`, or without one, its amounts."""

    derived: Derived
    inputs: tuple[tuple[str, Quantity, Codec], ...]
    codec: Codec | None = None

    def read(self, rows: Rows) -> DictionaryColumn:
        codecs = {name: codec for name, _, codec in self.inputs}
        columns = Columns.read(codecs, ((name, own.read(rows)) for name, own, _ in self.inputs))
        # A warning would tell of the values.
        with np.errstate(all="ignore"):
            if self.codec is None:
                return DictionaryColumn.of(pa.array(self.derived.amounts(columns) + 0.0))
            codes = self.derived.encode(columns, self.codec)
        return DictionaryColumn.indexed(Cells(pa.array(range(self.codec.size))), codes)
