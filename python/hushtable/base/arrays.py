"""Names for the arrays that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Booleans = NDArray[np.bool_]
Codes = NDArray[np.uint16]
Estimates = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.uint8 | np.uint16 | np.uint32]
Integers = NDArray[np.int64]
Marginal = tuple[int, ...]
