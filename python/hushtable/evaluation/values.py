"""A column's distinct values, read so that a file and a typed frame of the same data agree."""

from datetime import date
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.arrays import Floats
from hushtable.columns.packed import unpack
from hushtable.discovery.packed import packed_form
from hushtable.errors import InputError
from hushtable.features.cells import Cells, Form, Spelling
from hushtable.fitting.options import Conventions


class Values:
    def __init__(self, name: str, column: pa.ChunkedArray, conventions: Conventions) -> None:
        if pa.types.is_timestamp(column.type):
            # In UTC, as text with an offset is read.
            column = column.cast(pa.timestamp(column.type.unit))
        encoded = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
        self.name, self._conventions = name, conventions
        self.cells = Cells(encoded.dictionary)
        self.forms = self.cells.parsed.forms
        self.of_rows = np.asarray(encoded.indices)
        self.counts = np.bincount(self.of_rows, minlength=len(self.cells))

    def rows(self, *forms: Form) -> int:
        return int(self.counts[np.isin(self.forms, forms)].sum())

    @cached_property
    def packed_form(self) -> str | None:
        return packed_form(self.cells, self.counts)

    def read(self, kind: str, form: str | None) -> Floats:
        """Each value as a number or as seconds, or NaN. `form` is that of a packed column."""
        if form:
            return unpack(self.cells.digits(), form)
        numbers = self.numbers(kind == "datetime")
        # A typed column's times are numbers of seconds.
        return numbers if kind == "datetime" else np.fmax(numbers, self.cells.times())

    def numbers(self, is_date: bool, is_strict: bool = True) -> Floats:
        """The column's own spelling outranks the options, because the two tables may be spelled
        differently."""
        spellings = self.cells.parsed.spellings[(self.forms == Form.DATE) == is_date]
        readings = spellings[spellings % 8 > 0] % 8
        # The conventions that can read the most cells.
        support = np.array([np.count_nonzero(readings & (1 << own)) for own in range(3)])
        best = np.flatnonzero(support == support.max()).tolist()
        is_second = self._conventions[is_date]
        is_likely = (spellings & Spelling.LIKELY_FIRST.value).astype(bool).sum() == len(readings)
        if is_second is not None:
            best = [own for own in best if (own == 1) == is_second][:1] or best
        if len(best) > 1 and is_strict and not is_likely:
            option = "day_first (--day-first, --month-first)" if is_date else "decimal (--decimal)"
            raise InputError(f"column {self.name!r} can be read in two ways: pass {option}")
        numbers = self.cells.numbers(is_date, best[0], date.today().year + 1)
        return (numbers.round(3) if is_date else numbers) + 0.0

    @cached_property
    def keys(self) -> pa.Array:
        """Each value as a label: the same for 7, 7.0 and "7", and for True and "true"."""
        numbers = self.numbers(False, is_strict=False)
        is_number = np.abs(numbers) < 2**53
        keys = pa.array(numbers).cast(pa.large_string())
        return pc.if_else(is_number, keys, self.cells.text)
