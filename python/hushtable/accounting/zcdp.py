"""Zero-concentrated DP, and the tight conversion of Canonne, Kamath and Steinke."""

import math

from hushtable.accounting.search import DOWN, UP, best_order
from hushtable.base.options import positive, probability
from hushtable.errors import OptionError


def conversion_gap(order: float, delta: float) -> float:
    """What to add to a Rényi divergence of this order to get the ε that holds at δ."""
    return -math.log1p(1 / (order - 1)) - (math.log(order) + math.log(delta)) / (order - 1)


def rho_at_order(epsilon: float, delta: float, order: float) -> float:
    """The ρ that converts to (ε, δ) at one order. Every order is sound."""
    return (epsilon - conversion_gap(order, delta)) / order * DOWN


def order_for(epsilon: float, delta: float) -> float:
    """The order at which (ε, δ) allows the most ρ."""
    order = best_order(lambda order: -rho_at_order(epsilon, delta, order))
    if rho_at_order(epsilon, delta, order) <= 0:
        raise OptionError(f"epsilon={epsilon:g} is too small to account for; raise it")
    return order


def zcdp_rho(epsilon: float, delta: float) -> float:
    """The largest ρ for which ρ-zCDP implies (ε, δ)-DP.

    Args:
        epsilon: The ε of the guarantee.
        delta: The δ of the guarantee.

    Example:
        >>> round(ht.accounting.zcdp_rho(1, 1e-9), 3)
        0.015
    """
    epsilon, delta = positive("epsilon", epsilon), probability("delta", delta)
    return rho_at_order(epsilon, delta, order_for(epsilon, delta))


def zcdp_epsilon(rho: float, delta: float) -> float:
    """The least ε for which ρ-zCDP implies (ε, δ)-DP.

    Args:
        rho: The ρ of zero-concentrated differential privacy (zCDP).
        delta: The δ of the guarantee.

    Example:
        >>> round(ht.accounting.zcdp_epsilon(0.015, 1e-9), 3)
        1.001
    """
    rho, delta = positive("rho", rho, or_zero=True), probability("delta", delta)

    def epsilon(order: float) -> float:
        return order * rho + conversion_gap(order, delta)

    return max(0.0, epsilon(best_order(epsilon)) * UP)


def zcdp_delta(rho: float, epsilon: float) -> float:
    """The least δ for which ρ-zCDP implies (ε, δ)-DP.

    Args:
        rho: The ρ of zero-concentrated differential privacy (zCDP).
        epsilon: The ε of the guarantee.

    Example:
        >>> round(ht.accounting.zcdp_delta(0.5, 1), 3)
        0.247
    """
    rho, epsilon = positive("rho", rho), positive("epsilon", epsilon, or_zero=True)

    def log_delta(order: float) -> float:
        excess = order - 1
        return excess * (order * rho - epsilon - math.log1p(1 / excess)) - math.log(order)

    return delta_from_log(log_delta(best_order(log_delta)))


def delta_from_log(log_delta: float) -> float:
    """Round up, and never to the 0 that would claim pure DP."""
    return min(1.0, max(math.exp(min(0.0, log_delta)) * UP, math.ulp(0)))
