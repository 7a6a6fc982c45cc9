"""The core's split records as an Arrow table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from hushtable.io.reading.faults import FAULTS


def to_table(names: Sequence[str], columns: Sequence[Any], faults: Any) -> pa.Table:
    def array(offsets: Any, text: Any, indices: Any) -> pa.Array:
        cells = pa.LargeStringArray.from_buffers(
            len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text)
        )
        return pa.DictionaryArray.from_arrays(indices, cells, safe=False)

    return pa.table([*(array(*column) for column in columns), faults], [*names, FAULTS])
