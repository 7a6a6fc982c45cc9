"""Turns a privacy cost and a sensitivity into exact noise. Every release passes through here."""

import math
from fractions import Fraction

from hushtable import _core
from hushtable.base.arrays import Integers
from hushtable.base.options import check_whole

Exact = Fraction | int | float


class Noise:
    """The samplers. Without a seed, each call is keyed afresh by the operating system."""

    def __init__(self, insecure_seed: int | None = None) -> None:
        check_whole("insecure_seed", insecure_seed, 0, 2**64 - 1)
        self._sampler = _core.Sampler(insecure_seed)

    def laplace(self, values: Integers, sensitivity: Exact, epsilon: Exact) -> Integers:
        """Add discrete Laplace noise: ε-DP for a flat vector with this L1 sensitivity."""
        return self._sampler.laplace(values, _below(Fraction(epsilon) / Fraction(sensitivity)))

    def gaussian(self, values: Integers, sensitivity: Exact, rho: Exact) -> Integers:
        """Add discrete Gaussian noise: ρ-zCDP for a flat vector with this L2 sensitivity."""
        return self._sampler.gaussian(values, _below(Fraction(rho) / Fraction(sensitivity) ** 2))

    def choose(self, scores: Integers, sensitivity: Exact, epsilon: Exact) -> int:
        """The exponential mechanism: ε-DP and ε²/8-zCDP."""
        return self._sampler.choose(scores, _below(Fraction(epsilon) / Fraction(sensitivity) / 2))

    def respond(self, codes: Integers, size: int, epsilon: Exact) -> Integers:
        """Randomised response on 0..size-1: the truth is e^ε times as likely as each other code."""
        return self._sampler.respond(codes, size, _below(Fraction(epsilon)))


def _below(rate: Fraction) -> float:
    """The largest float at most `rate`: a lower rate is more noise, which is the safe side."""
    rate = min(rate, Fraction(_core.MAX_RATE))
    nearest = float(rate)
    return nearest if nearest <= rate else math.nextafter(nearest, 0)
