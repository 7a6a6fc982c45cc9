"""Labels that are compared exactly: one spelling for each value, whatever it was stored in.

Text is quoted, and numbers, booleans and `None` are not. So 1 and 1.0 are one label, while "1" and
True are two others. A date is its ISO text.
"""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.arrays import Integers
from hushtable.features.cells import Cells, positions
from hushtable.features.dictionary import DictionaryColumn
from hushtable.io.reading import Table
from hushtable.io.reading.columns import text_column
from hushtable.io.storage import STORED_NUMBER, is_text

# The T of a time, midnight, and zeros that end a decimal.
_NEEDLESS = (
    (r"^(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)", r"\1 \2"),
    (r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1"),
    (rf"^({STORED_NUMBER}-?\d+)(?:\.|(\.\d*[1-9]))0*$", r"\1\2"),
)
_WORDS = {"None": None, "True": True, "False": False}


def as_labels(cells: Cells) -> Cells:
    """Cells whose text is each label's one spelling."""
    text = cells.values
    if pa.types.is_floating(text.type):
        # As in a fit, a float32 is its shortest decimal, and an infinity is missing.
        text = pa.array(cells.numbers(False, 0), from_pandas=True)
    if not is_text(text.type):
        text = text_column(list(map(as_object, text)))
    for pattern, plain in _NEEDLESS:
        text = pc.replace_substring_regex(text, pattern, plain)
    quote, nothing = pa.scalar('"', text.type), pa.scalar("", text.type)
    quoted = pc.binary_join_element_wise(quote, text, quote, nothing)
    return Cells(pc.if_else(pc.starts_with(text, STORED_NUMBER), text, quoted).fill_null("None"))


def label_codes(table: Table, spellings: pa.Array) -> Integers:
    """Where each label of a table's first column is among the spellings, or -1."""
    columns = (DictionaryColumn.of(batch[0]) for batch in table.batches())
    codes = (positions(as_labels(own.cells).text, spellings)[own.indices] for own in columns)
    return np.concatenate([np.zeros(0, np.int64), *codes])


def label_value(spelling: str) -> Any:
    """The way back: the text, number, boolean or `None` that is spelled so."""
    for read in (_WORDS.__getitem__, int, float):
        with suppress(KeyError, ValueError):
            return read(spelling)
    return spelling[1:-1]


def as_object(cell: pa.Scalar) -> object:
    # Arrays can store dates that Python cannot represent.
    with suppress(OverflowError, ValueError, NotImplementedError):
        return cell.as_py()
    return None
