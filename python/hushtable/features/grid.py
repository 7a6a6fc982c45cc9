"""Real numbers as whole multiples of a power of two, so that noise can be added in integers."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from hushtable.base.arrays import Floats, Integers

_FARTHEST = 2.0**62


@dataclass(frozen=True)
class Grid:
    """The points that lie a multiple of 2**exponent from the origin."""

    exponent: int
    origin: float = 0.0

    @classmethod
    def dividing(cls, length: float, bits: int, origin: float = 0.0) -> "Grid":
        """The finest grid on which `length` is under 2**bits steps."""
        return cls(math.frexp(length)[1] - bits, origin)

    def steps(self, values: ArrayLike) -> Integers:
        """Round to the nearest step. NaN becomes 0, and what is out of reach is clamped."""
        # An overflow warning would tell of the values.
        with np.errstate(all="ignore"):
            scaled = np.asarray(np.asarray(values, float) - self.origin)
            np.rint(np.ldexp(scaled, -self.exponent, out=scaled), out=scaled)
        scaled[np.isnan(scaled)] = 0
        return scaled.clip(-_FARTHEST, _FARTHEST, out=scaled).astype(np.int64)

    def exact_steps(self, value: Fraction) -> int:
        """As `steps`, for a number that a float cannot hold."""
        steps = round((value - Fraction(self.origin)) / Fraction(2) ** self.exponent)
        return int(min(max(steps, -_FARTHEST), _FARTHEST))

    def values(self, steps: ArrayLike) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(np.ldexp(np.asarray(steps, float), self.exponent) + self.origin)
