"""One row adds at most one different value, and has at most one prefix, whatever it holds."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from hushtable.features.bucketizers import Keys
from hushtable.features.cells import Cells
from hushtable.features.codec import Codec
from hushtable.features.quantities import Cell
from hushtable.features.scale import Scale
from hushtable.privacy.blocks import Block
from hushtable.privacy.value_counts import CellCounts, _hashes

texts = st.none() | st.text(max_size=20) | st.from_regex(r"[E4]7[0-9x. ]{0,18}", fullmatch=True)
columns = st.one_of(
    st.lists(texts, min_size=1).map(lambda cells: pa.array(cells, pa.string())),
    st.lists(st.floats(), min_size=1).map(pa.array),
    st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1).map(pa.array),
)


@given(columns, st.sampled_from([1, 0.01, 0]), st.integers(1, 3))
def test_a_row_adds_at_most_one_different_number(column, step, one_in):
    def seen(values):
        block = Block(len(values), {Cell("v"): CellCounts(Cells(values), np.ones(len(values)))})
        return set(_hashes({Cell("v"): Scale("real", step)}, one_in, block)[0])

    assert seen(column[1:]) <= seen(column)
    assert len(seen(column) - seen(column[1:])) <= 1


@given(columns, st.integers(1, 6))
def test_a_cell_alone_decides_its_prefix(column, stem):
    codec = Codec(labels=(4711, "47xx", "4xxx", "E7x"), prefixes=True)
    prefixes, numbers = Keys(codec, stem=stem).keys(Cells(column))
    assert numbers.null_count == len(column)
    for row in range(len(column)):
        alone = Cells(column[row : row + 1])
        assert Keys(codec, stem=stem).keys(alone)[0].to_pylist() == [prefixes[row].as_py()]
        assert codec.classify(alone)[0] == codec.classify(Cells(column))[row]
