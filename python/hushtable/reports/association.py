"""How strongly two columns go together."""

import numpy as np

from hushtable.base.arrays import Floats, Integers


def cramers_v(table: Floats | Integers) -> float | None:
    """From 0 for independent columns to 1. None if either column has only one value."""
    rows, columns = table.sum(axis=1), table.sum(axis=0)
    freedom = min(np.count_nonzero(rows), np.count_nonzero(columns)) - 1
    if freedom < 1:
        return None
    across, down = (1 / np.where(sums > 0, sums, np.inf) for sums in (rows, columns))
    return float(np.sqrt(np.clip((across @ table**2 @ down - 1) / freedom, 0, 1)))
