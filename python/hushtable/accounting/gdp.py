"""Gaussian DP and the analytic Gaussian mechanism.

These describe continuous Gaussian noise. The discrete Gaussian that hushtable draws is not
(Δ/σ)-GDP, so it is accounted in zCDP.
"""

import math
from collections.abc import Iterable
from statistics import NormalDist

from hushtable.accounting.checks import positive, probability
from hushtable.accounting.search import DOWN, UP, last_safe

_TINY, _HUGE = 1e-150, 1e150
_FAR_TAIL = 30


def gdp_delta(mu: float, epsilon: float) -> float:
    """The δ at which μ-GDP gives ε."""
    return _delta(positive("mu", mu), positive("epsilon", epsilon, or_zero=True))


def gdp_epsilon(mu: float, delta: float) -> float:
    """The least ε that μ-GDP gives at δ."""
    mu, delta = positive("mu", mu), probability("delta", delta)
    if _delta(mu, 0) <= delta:
        return 0.0
    return last_safe(lambda epsilon: _delta(mu, epsilon) <= delta, mu * (mu + 40), _TINY) * UP


def gdp_mu(epsilon: float, delta: float) -> float:
    """The largest μ for which μ-GDP implies (ε, δ)-DP."""
    epsilon, delta = positive("epsilon", epsilon), probability("delta", delta)
    return last_safe(lambda mu: _delta(mu, epsilon) <= delta, min(_TINY, delta), _HUGE) * DOWN


def gdp_composition(mus: Iterable[float]) -> float:
    """The μ of several releases about the same people."""
    return math.hypot(*(positive("mu", mu) for mu in mus)) * UP


def analytic_gaussian_sigma(epsilon: float, delta: float, sensitivity: float = 1.0) -> float:
    """The least σ of continuous Gaussian noise that is (ε, δ)-DP at this L2 sensitivity."""
    return positive("sensitivity", sensitivity) / gdp_mu(epsilon, delta)


def pure_mu(epsilon: float) -> float:
    """The μ of any ε-DP release."""
    epsilon = positive("epsilon", epsilon)
    if epsilon < 1e-5:
        # The tangent at 0 lies above the curve, and does not cancel as the formula does.
        return epsilon * math.sqrt(math.pi / 2) * UP
    if epsilon > 700:
        return math.sqrt(8 * epsilon)
    lie = 1 / (1 + math.exp(epsilon))
    return -2 * NormalDist().inv_cdf(lie * (1 - 1e-15)) * UP


def selection_mu(epsilon: float) -> float:
    """The μ of the exponential mechanism at ε."""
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
