"""Gaussian DP and the analytic Gaussian mechanism.

These describe continuous Gaussian noise. The discrete Gaussian that hushtable draws is not
(Δ/σ)-GDP, so it is accounted in zCDP.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist

from hushtable.accounting.search import DOWN, UP, last_safe
from hushtable.base.options import positive, probability

_TINY, _HUGE = 1e-150, 1e150
_FAR_TAIL = 30


def gdp_delta(mu: float, epsilon: float) -> float:
    """The δ at which μ-GDP gives ε.

    Args:
        mu: The μ of Gaussian differential privacy (GDP).
        epsilon: The ε of the guarantee.

    Example:
        >>> round(ht.accounting.gdp_delta(1, 1), 3)
        0.127
    """
    return _delta(positive("mu", mu), positive("epsilon", epsilon, or_zero=True))


def gdp_epsilon(mu: float, delta: float) -> float:
    """The least ε that μ-GDP gives at δ.

    Args:
        mu: The μ of Gaussian differential privacy (GDP).
        delta: The δ of the guarantee.

    Example:
        >>> round(ht.accounting.gdp_epsilon(1, 1e-6), 3)
        4.887
    """
    mu, delta = positive("mu", mu), probability("delta", delta)
    if _delta(mu, 0) <= delta:
        return 0.0
    return last_safe(lambda epsilon: _delta(mu, epsilon) <= delta, mu * (mu + 40), _TINY) * UP


def gdp_mu(epsilon: float, delta: float) -> float:
    """The largest μ for which μ-GDP implies (ε, δ)-DP.

    Args:
        epsilon: The ε of the guarantee.
        delta: The δ of the guarantee.

    Example:
        >>> round(ht.accounting.gdp_mu(1, 1e-6), 3)
        0.237
    """
    epsilon, delta = positive("epsilon", epsilon), probability("delta", delta)
    return last_safe(lambda mu: _delta(mu, epsilon) <= delta, min(_TINY, delta), _HUGE) * DOWN


def gdp_composition(mus: Iterable[float]) -> float:
    """The μ of several releases about the same people.

    Args:
        mus: The μ of each release.

    Example:
        >>> round(ht.accounting.gdp_composition([0.3, 0.4]), 3)
        0.5
    """
    return math.hypot(*(positive("mu", mu) for mu in mus)) * UP


def analytic_gaussian_sigma(epsilon: float, delta: float, sensitivity: float = 1.0) -> float:
    """The least σ of continuous Gaussian noise that is (ε, δ)-DP at this L2 sensitivity.

    Args:
        epsilon: The ε of the guarantee.
        delta: The δ of the guarantee.
        sensitivity: The most that one person moves the answer, as a Euclidean length.

    Example:
        >>> round(ht.accounting.analytic_gaussian_sigma(1, 1e-6), 3)
        4.225
    """
    return positive("sensitivity", sensitivity) / gdp_mu(epsilon, delta)


def pure_mu(epsilon: float) -> float:
    """The μ of any ε-DP release.

    Args:
        epsilon: The release's ε.

    Example:
        >>> round(ht.accounting.pure_mu(1), 3)
        1.232
    """
    epsilon = positive("epsilon", epsilon)
    if epsilon < 1e-5:
        # The tangent at 0 lies above the curve, and does not cancel as the formula does.
        return epsilon * math.sqrt(math.pi / 2) * UP
    if epsilon > 700:
        return math.sqrt(8 * epsilon)
    lie = 1 / (1 + math.exp(epsilon))
    return -2 * NormalDist().inv_cdf(lie * (1 - 1e-15)) * UP


def selection_mu(epsilon: float) -> float:
    """The μ of the exponential mechanism at ε.

    Args:
        epsilon: The selection's ε.

    Example:
        >>> round(ht.accounting.selection_mu(1), 3)
        0.624
    """
    return pure_mu(positive("epsilon", epsilon) / 2)


def _upper_tail(x: float) -> float:
    return math.erfc(x / math.sqrt(2)) / 2


def _density(x: float) -> float:
    return math.exp(-x * x / 2) / math.sqrt(math.tau)


def _mills_ratio(x: float) -> float:
    if x < _FAR_TAIL:
        return _upper_tail(x) / _density(x)
    # Cut after a negative term, the series is a lower bound.
    s = 1 / (x * x)
    return (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s))))) / x


def _delta(mu: float, epsilon: float) -> float:
    near, far = epsilon / mu - mu / 2, epsilon / mu + mu / 2
    # e^ε·φ(far) = φ(near), which keeps e^ε from overflowing. The two terms nearly cancel, so
    # the first is raised by the rounding error of both.
    rounding = 1e-15 * (4 + min(far, 2 * _FAR_TAIL) ** 2)
    delta = _upper_tail(near) * (1 + rounding) - _density(near) * _mills_ratio(far)
    return min(1.0, max(delta, math.ulp(0)))
