"""Real numbers as whole multiples of a power of two, so that noise can be added in integers."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushtable.base.arrays import Integers

_FARTHEST = 2.0**62


@dataclass(frozen=True)
class Grid:
    """The multiples of 2**exponent."""

    exponent: int

    @classmethod
    def dividing(cls, length: float, bits: int) -> "Grid":
        """The finest grid on which `length` is under 2**bits steps."""
        return cls(math.frexp(length)[1] - bits)

    def steps(self, values: ArrayLike) -> Integers:
        """Round to the nearest step. NaN becomes 0, and what is out of reach is clamped."""
        # An overflow warning would tell of the values.
        with np.errstate(all="ignore"):
            scaled = np.rint(np.ldexp(np.asarray(values, float), -self.exponent))
            return np.asarray(np.nan_to_num(scaled).clip(-_FARTHEST, _FARTHEST), np.int64)

    def values(self, steps: ArrayLike, origin: float = 0.0) -> NDArray[np.float64]:
        with np.errstate(all="ignore"):
            return np.asarray(np.ldexp(np.asarray(steps, float), self.exponent) + origin)
