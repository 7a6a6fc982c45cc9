"""What can be odd about a row. A fault costs at most that row, and never raises."""

from enum import IntEnum

import numpy as np
import pyarrow as pa

from hushtable.base.arrays import Booleans

# The column that carries each row's fault. No header can have this name.
FAULTS = "\0faults"


class Fault(IntEnum):
    """Those up to LONG are described in src/records/fault.rs, and share its order."""

    SOUND = 0
    NAMESAKE = 1
    SHORT = 2
    UNSPLIT = 3
    STRAY_QUOTE = 4
    UNDECODED = 5
    TOTAL = 6
    HEADER = 7
    LONG = 8
    UNLISTED_KEY = 9  # not in the public table that it refers to
    ORPHAN = 10  # its key is empty, or names no row of the parent table


def are_kept(faults: pa.ChunkedArray | np.ndarray) -> Booleans:
    return np.asarray(faults) < Fault.TOTAL
