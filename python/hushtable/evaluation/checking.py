"""An exact account of how a table is read. It bypasses the curator, so it is NOT private."""

from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa

from hushtable.base.terminal import printable
from hushtable.columns.moments import clock_text
from hushtable.discovery.packed import packed_form
from hushtable.features.cells import Cells, Form, Spelling
from hushtable.features.scale import Scale
from hushtable.fitting.person_key import named_as_person
from hushtable.io.reading import ReadOptions, open_exactly
from hushtable.io.reading.faults import FAULTS, Fault, are_kept

BANNER = "NOT PRIVATE: this shows real cells and exact counts. Do not share it."
_FORMS = (
    "blank",
    "NA or the like",
    "true or false",
    "integer",
    "decimal",
    "date",
    "time of day",
    "code",
    "words",
    "free text",
)
_FAULTS = {
    Fault.NAMESAKE: "with a cell that equals its column's name",
    Fault.SHORT: "with too few cells, read as missing",
    Fault.UNSPLIT: "with a single cell",
    Fault.STRAY_QUOTE: "with a quote that never closes, read as text",
    Fault.UNDECODED: "with bytes that do not decode (see --encoding)",
    Fault.TOTAL: "dropped as totals",
    Fault.HEADER: "dropped as the header again",
    Fault.LONG: "dropped for too many cells (see --delimiter)",
}


class _Column:
    """One column's counts, with the first cell of each form and the first that is ambiguous."""

    def __init__(self) -> None:
        self.forms = np.zeros(len(Form), np.int64)
        self.support = np.zeros(3, np.int64)  # cells that each convention reads, where they differ
        self.examples: dict[int, Cells] = {}
        self.ambiguous = ""
        self.packed_form: str | None = None

    def add(self, values: pa.ChunkedArray) -> None:
        cells = Cells.of(values)
        forms, spellings, _ = cells.parsed
        if not self.forms[Form.INTEGER :].any():
            self.packed_form = packed_form(cells, np.ones(len(cells), np.int64))
        self.forms += np.bincount(forms, minlength=len(Form))
        self.support += [np.count_nonzero(spellings & (1 << own)) for own in range(3)]
        for form in np.flatnonzero(self.forms).tolist():
            if form not in self.examples:
                self.examples[form] = Cells(cells.values.take([int(np.argmax(forms == form))]))
        is_ambiguous = (np.bitwise_count(spellings % 8) > 1) & (spellings < Spelling.LIKELY_FIRST)
        if not self.ambiguous and is_ambiguous.any():
            self.ambiguous = cells.text[int(is_ambiguous.argmax())].as_py()

    def lines(self, decimal: str | None, day_first: bool | None) -> list[str]:
        is_date = bool(self.forms[Form.DATE])
        choice = day_first if is_date else None if decimal is None else decimal == ","
        allowed = [own for own in range(2 + is_date) if choice in (None, own == 1)]
        best: Any = [own for own in allowed if self.support[own] == self.support[allowed].max()]
        lines = []
        for form, cell in sorted(self.examples.items()):
            example = f", such as {cell.text[0].as_py()[:60]!r}" * (form != Form.BLANK)
            if form in (Form.DECIMAL, Form.DATE):
                scale = Scale("real", 0, 1 if best[0] == 1 else 0)
                if form == Form.DATE:
                    scale = Scale("datetime", 1, best[0], last_year=date.today().year + 1)
                example += f", read as {scale.shown(scale.read(cell))[0]}"
            elif form == Form.TIME:
                example += f", read as {clock_text(cell.times()[0])}"
            lines.append(f"  {self.forms[form]:>12,} {_FORMS[form]}{example}")
        if self.packed_form:
            kind = "dates" if self.packed_form.startswith("%Y") else "times of day"
            lines.append(f"  the digits look like {kind}, in the format {self.packed_form}")
        if choice is None and self.ambiguous and len(best) > 1:
            option = "--day-first or --month-first" if is_date else "--decimal"
            lines.append(f"  {self.ambiguous!r} can be read in two ways: pass {option}")
        return lines


class _Faults:
    """How many lines have each fault, and the first of them."""

    def __init__(self) -> None:
        self.counts = np.zeros(len(Fault), np.int64)
        self.examples: dict[Fault, str] = {}

    def add(self, lines: pa.Table, faults: Any) -> None:
        for fault in _FAULTS.keys() - self.examples.keys():
            if len(places := np.flatnonzero(faults == fault)):
                cells = (column[int(places[0])].as_py().strip() for column in lines.columns[:4])
                number = self.counts.sum() + places[0] + 1
                self.examples[fault] = f"row {number:,}, which starts {' | '.join(cells)[:60]!r}"
        self.counts += np.bincount(faults, minlength=len(Fault))

    def lines(self) -> list[str]:
        return [
            f"  {self.counts[fault]:>12,} {_FAULTS[fault]}, such as {example}"
            for fault, example in sorted(self.examples.items())
        ]


def describe(
    table: Any, decimal: str | None = None, day_first: bool | None = None, **options: Any
) -> str:
    source = open_exactly(table, ReadOptions(**options))
    columns, faults, rows = [_Column() for _ in source.names], _Faults(), 0
    for batch in source.batches(with_faults=True):
        if FAULTS in batch.column_names:
            own, batch = np.asarray(batch[FAULTS]), batch.drop_columns(FAULTS)
            faults.add(batch, own)
            batch = batch.filter(are_kept(own))
        rows += len(batch)
        for column, values in zip(columns, batch.columns, strict=True):
            column.add(values)
    lines = [BANNER, "", f"{rows:,} rows and {len(columns)} columns", *faults.lines()]
    if (key := named_as_person(source.names)) is not None:
        lines.append(f"{source.names[key]!r} is taken for a person's key, unless --no-person")
    for name, storage, column in zip(source.names, source.storages, columns, strict=True):
        stored = f" (stored as {storage.kind})" * (storage.kind != "untyped")
        lines += ["", f"{printable(name)}{stored}", *column.lines(decimal, day_first)]
    return "\n".join(lines)
