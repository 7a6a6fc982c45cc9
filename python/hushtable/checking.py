"""An exact account of how a table is read. It bypasses the curator, so it is NOT private."""

from typing import Any, Literal

import numpy as np
import pyarrow as pa

from hushtable.encoding.cells import Cells, Form, Spelling
from hushtable.encoding.scale import Scale
from hushtable.reading import ReadOptions, open_table

BANNER = "NOT PRIVATE: this shows real cells and exact counts. Do not share it."
_FORMS = (
    "blank",
    "NA or the like",
    "true or false",
    "integer",
    "decimal",
    "date",
    "code",
    "words",
    "free text",
)


class _Account:
    """One column's counts, with the first cell of each form and the first that is ambiguous."""

    def __init__(self) -> None:
        self.forms = np.zeros(len(Form), np.int64)
        self.spellings = np.zeros(len(Spelling), np.int64)
        self.examples: dict[int, Cells] = {}
        self.ambiguous = ""

    def add(self, values: pa.ChunkedArray) -> None:
        cells = Cells.of(values)
        forms, spellings, _ = cells.parsed
        self.forms += np.bincount(forms, minlength=len(Form))
        self.spellings += np.bincount(spellings, minlength=len(Spelling))
        for form in np.flatnonzero(self.forms).tolist():
            if form not in self.examples:
                self.examples[form] = Cells(cells.values.take([int(np.argmax(forms == form))]))
        if not self.ambiguous and self.spellings[Spelling.AMBIGUOUS]:
            self.ambiguous = cells.text[int(np.argmax(spellings == Spelling.AMBIGUOUS))].as_py()

    def lines(self, decimal: str | None, day_first: bool | None) -> list[str]:
        first, second = self.spellings[[Spelling.ONLY_FIRST, Spelling.ONLY_SECOND]]
        choice = day_first if self.forms[Form.DATE] else None if decimal is None else decimal == ","
        lines = []
        for form, cell in sorted(self.examples.items()):
            example = f", such as {cell.text[0].as_py()[:60]!r}" * (form != Form.BLANK)
            if form in (Form.DECIMAL, Form.DATE):
                is_second = second > first if choice is None else choice
                kind: Literal["datetime", "real"] = "datetime" if form == Form.DATE else "real"
                scale = Scale(kind, int(form == Form.DATE), 1 if is_second else 0)
                example += f", read as {scale.shown(scale.read(cell))[0]}"
            lines.append(f"  {self.forms[form]:>12,} {_FORMS[form]}{example}")
        if choice is None and self.ambiguous and bool(first) == bool(second):
            option = "--day-first or --month-first" if self.forms[Form.DATE] else "--decimal"
            lines.append(f"  {self.ambiguous!r} can be read in two ways: pass {option}")
        return lines


def describe(
    table: Any, decimal: str | None = None, day_first: bool | None = None, **options: Any
) -> str:
    source = open_table(table, ReadOptions(**options))
    accounts, rows, last = [_Account() for _ in source.names], 0, ""
    for batch in (batch for partition in source.partitions for batch in partition.batches()):
        rows += len(batch)
        last = Cells.of(batch.column(0)[-1:]).text[0].as_py() if len(batch) else last
        for account, values in zip(accounts, batch.columns, strict=True):
            account.add(values)
    lines = [BANNER, "", f"{rows:,} rows and {len(accounts)} columns"]
    if last.strip().lower().startswith(("total", "sum", "grand total")):
        lines.append(
            f"The last row starts with {last!r}. A row of totals is not one person's: remove it."
        )
    for name, storage, account in zip(source.names, source.storages, accounts, strict=True):
        stored = f" (stored as {storage.kind})" * (storage.kind != "untyped")
        lines += ["", f"{name}{stored}", *account.lines(decimal, day_first)]
    return "\n".join(lines)
