"""Evenly spaced decimals, such as 0.99, 1.99, 2.99, as exact whole numbers."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from hushtable.columns.types import decimal_places


class Lattice(NamedTuple):
    """The numbers (tick * stride + shift) / per."""

    per: int  # a power of ten
    stride: int
    shift: int

    @staticmethod
    @lru_cache(1024)
    def of(step: float, offset: float) -> "Lattice":
        per = 10 ** max(decimal_places(step), decimal_places(offset))
        return Lattice(per, round(step * per), round(offset * per))

    @staticmethod
    def holding(lattices: Iterable["Lattice"]) -> "Lattice":
        """The coarsest that holds every point of these."""
        lattices = list(lattices)
        per = max(own.per for own in lattices)
        shifts = [own.shift * per // own.per for own in lattices]
        strides = (own.stride * per // own.per for own in lattices)
        stride = math.gcd(*strides, *(shift - shifts[0] for shift in shifts))
        return Lattice(per, stride, shifts[0] % stride)

    def every(self, count: int, first: int) -> "Lattice":
        """One tick in each `count`, from the tick `first`."""
        return Lattice(self.per, self.stride * count, self.shift + self.stride * first)

    @property
    def step(self) -> float:
        return self.stride / self.per

    @property
    def offset(self) -> float:
        return self.shift / self.per
