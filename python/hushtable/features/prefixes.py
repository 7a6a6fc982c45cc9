"""Labels such as `47xxx`, each of which stands for the rare codes that start so."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hushtable.base.arrays import Integers
from hushtable.columns.types import Label
from hushtable.features.cells import Cells, keys_of, positions

_MASK = "x"
_LONGEST = 16
# A code has a digit, and at most one space after it, as in `SW1A 1AA`.
_CODE = r"^\S*\d\S*( \S+)?$"


def masked(cells: Cells, stem: int) -> pa.Array:
    """Each code with an x for every character after its first `stem`. Null for any other cell."""
    text = keys_of(cells)
    lengths = np.asarray(pc.utf8_length(text).fill_null(0))
    is_code = np.asarray(pc.match_substring_regex(text, _CODE).fill_null(False))
    is_code = is_code & (stem < lengths) & (lengths <= _LONGEST)
    masks = pa.array([_MASK * length for length in range(_LONGEST)], text.type)
    ends = masks.take(pa.array(lengths - stem, mask=~is_code))
    starts = pc.utf8_slice_codeunits(text, 0, stem)
    return pc.binary_join_element_wise(starts, ends, pa.scalar("", text.type))


def with_prefixes(found: Integers, cells: Cells, labels: Sequence[Label]) -> Integers:
    """`found` is each cell's place among the labels, or -1. Those get their longest prefix's."""
    prefixes = [own if isinstance(own, str) and own.endswith(_MASK) else "" for own in labels]
    found, among = found.copy(), pa.array(prefixes, pa.large_string())
    for stem in sorted({len(own.rstrip(_MASK)) for own in prefixes} - {0}, reverse=True):
        left = np.flatnonzero(found < 0)
        found[left] = positions(masked(cells.take(left), stem), among)
    return found
