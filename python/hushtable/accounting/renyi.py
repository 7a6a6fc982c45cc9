"""Rényi (moments) accounting, and continuous Gaussian noise on Poisson samples of people."""

import math
from collections.abc import Mapping

from hushtable.accounting.composition import log_choose
from hushtable.accounting.search import UP, last_safe
from hushtable.accounting.zcdp import conversion_gap
from hushtable.base.options import positive, probability, whole
from hushtable.errors import OptionError

_ORDERS = (*range(2, 64), *(round(2 ** (eighth / 8)) for eighth in range(48, 113)))
_LEAST_NOISE, _MOST_NOISE = 1e-6, 1e12


def renyi_epsilon(divergences: Mapping[float, float], delta: float) -> float:
    """The ε at δ, given the summed Rényi divergence at each of some orders above 1.

    Args:
        divergences: A dict from order to divergence.
        delta: The δ of the guarantee.

    Example:
        >>> round(ht.accounting.renyi_epsilon({8: 0.25, 32: 1.0}, 1e-6), 3)
        1.302
    """
    delta = probability("delta", delta)
    if not divergences or any(positive("order", order) <= 1 for order in divergences):
        raise OptionError("divergences must map orders above 1 to numbers, as in {8: 0.25}")
    least = min(
        positive("divergence", divergence, or_zero=True) + conversion_gap(order, delta)
        for order, divergence in divergences.items()
    )
    return max(0.0, least * UP)


def subsampled_gaussian_divergence(rate: float, noise_multiplier: float, order: int) -> float:
    """The Rényi divergence of one round with noise of σ = `noise_multiplier` × sensitivity.

    Args:
        rate: The chance that each person is in the sample.
        noise_multiplier: The noise's standard deviation, divided by the sensitivity.
        order: The Rényi order: a whole number, 2 or more.

    Example:
        >>> round(ht.accounting.subsampled_gaussian_divergence(0.1, 2, 8), 3)
        0.014
    """
    rate, order = probability("rate", rate, or_one=True), whole("order", order, least=2)
    if not _LEAST_NOISE <= positive("noise_multiplier", noise_multiplier) <= _MOST_NOISE:
        raise OptionError(f"noise_multiplier must be from {_LEAST_NOISE:g} to {_MOST_NOISE:g}")
    rho = 0.5 / float(noise_multiplier) ** 2
    if rate == 1:
        return order * rho * UP
    # The binomial weights add up to 1. Summing only the excess over that keeps small rates exact.
    logs = [
        log_choose(order, hits)
        + (order - hits) * math.log1p(-rate)
        + hits * math.log(rate)
        + _log_expm1(hits * (hits - 1) * rho)
        for hits in range(2, order + 1)
    ]
    top = max(logs)
    excess = top + math.log(sum(math.exp(log - top) for log in logs)) + order * 1e-13
    return (max(excess, 0) + math.log1p(math.exp(-abs(excess)))) / (order - 1) * UP


def subsampled_gaussian_epsilon(
    rate: float, noise_multiplier: float, rounds: int, delta: float
) -> float:
    """The ε of `rounds` Gaussian releases, each on a fresh secret sample taken at `rate`.

    Args:
        rate: The chance that each person is in the sample.
        noise_multiplier: The noise's standard deviation, divided by the sensitivity.
        rounds: The number of releases.
        delta: The δ of the guarantee.

    Example:
        >>> round(ht.accounting.subsampled_gaussian_epsilon(0.01, 1, 1_000, 1e-6), 3)
        2.437
    """
    rounds, least = whole("rounds", rounds), math.inf
    for order in _ORDERS:
        divergence = rounds * subsampled_gaussian_divergence(rate, noise_multiplier, order)
        epsilon = renyi_epsilon({order: divergence}, delta)
        # ε falls with the order and then rises, so the first rise ends the search.
        if epsilon >= least:
            break
        least = epsilon
    return least


def subsampled_gaussian_noise(rate: float, epsilon: float, rounds: int, delta: float) -> float:
    """The least noise multiplier at which `rounds` such releases are (ε, δ)-DP together.

    Args:
        rate: The chance that each person is in the sample.
        epsilon: The ε of the guarantee.
        rounds: The number of releases.
        delta: The δ of the guarantee.

    Example:
        >>> round(ht.accounting.subsampled_gaussian_noise(0.01, 1, 1_000, 1e-6), 2)
        1.66
    """
    floor = renyi_epsilon(dict.fromkeys(_ORDERS, 0.0), delta)
    if positive("epsilon", epsilon) <= floor * 1.001:
        raise OptionError(f"Rényi accounting cannot show an ε below {floor:.2g}; raise epsilon")

    def is_safe(noise: float) -> bool:
        return subsampled_gaussian_epsilon(rate, noise, rounds, delta) <= epsilon

    # Climbing from below keeps clear of the high orders, which are slow to sum.
    noise = 1.0
    while not is_safe(noise):
        noise *= 4
    return last_safe(is_safe, noise, _LEAST_NOISE)


def _log_expm1(x: float) -> float:
    return x + math.log(-math.expm1(-x))
