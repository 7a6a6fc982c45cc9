"""The noisy count at which a label that was found in the data may be released.

One person touches at most `max_keys` labels and adds at most `max_count` to each. Releasing the
labels whose noisy count is at least the threshold shows one of theirs with probability at most δ.
"""

import math
from statistics import NormalDist

from hushtable.base.options import positive, probability, whole

# The samplers widen a scale by up to 2**-29, and a threshold must hold for the noise they draw.
_SCALE_MARGIN = 1 + 2**-27
_LARGEST_SUMMED_SIGMA = 50


def discrete_laplace_threshold(
    scale: float, delta: float, max_keys: int = 1, max_count: int = 1
) -> int:
    """The least safe threshold above `max_count` for discrete Laplace noise of this scale.

    Args:
        scale: The scale of the noise on each count.
        delta: The accepted chance that any key held by one person alone is released.
        max_keys: The most keys that one person adds to.
        max_count: The most that one person adds to a key's count.

    Example:
        >>> ht.accounting.discrete_laplace_threshold(1, 1e-9)
        22
    """
    scale = positive("scale", scale) * _SCALE_MARGIN
    # P[Z ≥ m] = e^(−m/scale) / (1 + e^(−1/scale))
    gap = -scale * (math.log(_tail(delta, max_keys)) + math.log1p(math.exp(-1 / scale)))
    return whole("max_count", max_count) + max(1, math.ceil(gap))


def discrete_gaussian_threshold(
    sigma: float, delta: float, max_keys: int = 1, max_count: int = 1
) -> int:
    """The least safe threshold above `max_count`; for σ over 50 it may be one higher.

    Args:
        sigma: The σ of the discrete Gaussian noise on each count.
        delta: The accepted chance that any key held by one person alone is released.
        max_keys: The most keys that one person adds to.
        max_count: The most that one person adds to a key's count.

    Example:
        >>> ht.accounting.discrete_gaussian_threshold(5, 1e-9)
        32
    """
    sigma = positive("sigma", sigma) * _SCALE_MARGIN
    tail = _tail(delta, max_keys)
    if sigma > _LARGEST_SUMMED_SIGMA:
        # The discrete tail from m is at most the continuous tail from m − ½.
        gap = max(1, math.ceil(0.5 - sigma * NormalDist().inv_cdf(tail)))
    else:
        gap = _summed_gap(sigma, tail)
    return whole("max_count", max_count) + gap


def _tail(delta: float, max_keys: int) -> float:
    return probability("delta", delta) / whole("max_keys", max_keys)


def _summed_gap(sigma: float, tail: float) -> int:
    """The least m ≥ 1 with P[Z ≥ m] ≤ tail, adding weights inward from where they vanish."""
    farthest = math.ceil(sigma * math.sqrt(2 * (40 - math.log(tail))))
    weights = [math.exp(-0.5 * (k / sigma) * (k / sigma)) for k in range(farthest, 0, -1)]
    allowed = tail * (1 + 2 * sum(weights))
    for index, weight in enumerate(weights):
        allowed -= weight
        if allowed < 0:
            return farthest - index + 1
    return 1
