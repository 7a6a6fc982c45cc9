"""One-dimensional searches whose results err on the safe side."""

import math
from collections.abc import Callable

# Both margins outweigh the rounding error of a formula. DOWN is the wider one, so that an
# allowance converted back to a cost never comes out above the cost that it was derived from.
UP = 1 + 1e-12
DOWN = 1 - 1e-11

_GOLDEN = (math.sqrt(5) - 1) / 2


def last_safe(is_safe: Callable[[float], bool], safe: float, unsafe: float) -> float:
    """Bisect between two positive numbers, in either order, and return the safe end."""
    while abs(safe - unsafe) > 1e-13 * safe:
        middle = math.sqrt(safe) * math.sqrt(unsafe)
        safe, unsafe = (middle, unsafe) if is_safe(middle) else (safe, middle)
    return safe


def best_order(loss: Callable[[float], float]) -> float:
    """The Rényi order above 1 that minimises a unimodal loss, by golden section on ln(α − 1)."""
    low, high = -30.0, 100.0
    inner = high - _GOLDEN * (high - low)
    least = loss(1 + math.exp(inner))
    for _ in range(50):
        # `inner` is always nearer to `low`, so the ends swap when the probe loses.
        probe = low + _GOLDEN * (high - low)
        value = loss(1 + math.exp(probe))
        if value < least:
            low, inner, least = inner, probe, value
        else:
            low, high = probe, low
    return 1 + math.exp(inner)
