"""The (ε, δ) of several releases whose costs were fixed in advance."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from hushtable.accounting.cost import check_budget
from hushtable.accounting.search import DOWN, UP, last_safe
from hushtable.base.options import probability, whole
from hushtable.errors import OptionError

_LARGEST_EXPONENT = 700


class Guarantee(NamedTuple):
    """An (ε, δ) pair, as the composition functions return it.

    Args:
        epsilon: The bound on the privacy loss.
        delta: The chance that the bound fails.

    Example:
        >>> ht.accounting.Guarantee(1.0, 1e-9).epsilon
        1.0
    """

    epsilon: float
    delta: float


def sequential_composition(steps: Iterable[tuple[float, float]]) -> Guarantee:
    """Releases about the same people, each given as (ε, δ): both add up.

    Args:
        steps: The (ε, δ) of each release.

    Example:
        >>> round(ht.accounting.sequential_composition([(1, 0), (0.5, 1e-9)]).epsilon, 3)
        1.5
    """
    return Guarantee(*map(_sum_up, _columns(steps)))


def parallel_composition(steps: Iterable[tuple[float, float]]) -> Guarantee:
    """Releases about disjoint groups of people, each given as (ε, δ): the largest counts.

    Args:
        steps: The (ε, δ) of each release.

    Example:
        >>> round(ht.accounting.parallel_composition([(1, 0), (0.5, 1e-9)]).epsilon, 3)
        1.0
    """
    return Guarantee(*map(max, _columns(steps)))


def advanced_composition(epsilon: float, delta: float, count: int, slack: float) -> Guarantee:
    """The Dwork-Rothblum-Vadhan bound on `count` steps of (ε, δ), for an extra δ of `slack`.

    It can be worse than `sequential_composition`, and never beats `optimal_composition`.

    Args:
        epsilon: The ε of each step.
        delta: The δ of each step.
        count: The number of steps.
        slack: The δ added to the total, in return for a smaller ε.

    Example:
        >>> round(ht.accounting.advanced_composition(0.1, 0, 100, 1e-6).epsilon, 3)
        6.308
    """
    check_budget(epsilon, delta)
    count, slack = whole("count", count), probability("slack", slack)
    drift = count * math.expm1(epsilon) if epsilon < _LARGEST_EXPONENT else math.inf
    spread = math.sqrt(-2 * count * math.log(slack))
    return Guarantee(epsilon * (spread + drift) * UP, (count * delta + slack) * UP)


def optimal_composition(epsilon: float, delta: float, count: int, total_delta: float) -> Guarantee:
    """The least ε of `count` steps of (ε, δ) at `total_delta` (Kairouz, Oh and Viswanath).

    Args:
        epsilon: The ε of each step.
        delta: The δ of each step.
        count: The number of steps.
        total_delta: The δ of all the steps together.

    Example:
        >>> round(ht.accounting.optimal_composition(0.1, 0, 100, 1e-6).epsilon, 3)
        4.775
    """
    check_budget(epsilon, delta)
    count = whole("count", count)
    total_delta = probability("total_delta", total_delta, or_zero=True)
    own_delta = -math.expm1(count * math.log1p(-delta))
    if total_delta < own_delta * DOWN:
        raise OptionError(f"the steps' own δs come to {own_delta:g}; raise total_delta above that")
    spare = (total_delta - own_delta * UP) / (1 - own_delta)
    summed = count * epsilon * UP
    if spare <= 0:
        return Guarantee(summed, total_delta)
    losses = _losses(epsilon, count)
    least = last_safe(lambda total: _delta_at(total, losses) <= spare, summed, summed * 1e-30)
    return Guarantee(least, total_delta)


def epsilon_per_query(epsilon: float, delta: float, count: int) -> float:
    """The largest ε that each of `count` pure queries may have, for (ε, δ) in all.

    Args:
        epsilon: The ε of all the queries together.
        delta: Their δ together.
        count: The number of queries.

    Example:
        >>> round(ht.accounting.epsilon_per_query(1, 1e-6, 100), 3)
        0.024
    """
    check_budget(epsilon, delta)
    even = epsilon / whole("count", count) * DOWN
    if delta == 0:
        return even
    # At the unsafe end one query alone is past the budget.
    unsafe = epsilon + 2 * math.atanh(delta) + 1
    return DOWN * last_safe(
        lambda each: _delta_at(epsilon, _losses(each, count)) <= delta, even, unsafe
    )


def amplify(epsilon: float, delta: float, rate: float) -> Guarantee:
    """An (ε, δ) release run on a secret sample that takes each person with probability `rate`.

    Args:
        epsilon: The release's ε on the sample.
        delta: Its δ on the sample.
        rate: The chance that each person is in the sample.

    Example:
        >>> round(ht.accounting.amplify(1, 0, 0.1).epsilon, 3)
        0.159
    """
    check_budget(epsilon, delta)
    rate = probability("rate", rate, or_one=True)
    if epsilon < _LARGEST_EXPONENT:
        amplified = math.log1p(rate * math.expm1(epsilon))
    else:
        amplified = epsilon + math.log(rate + math.exp(-_LARGEST_EXPONENT))
    return Guarantee(min(epsilon, amplified * UP), min(delta, rate * delta * UP))


def _columns(steps: Iterable[tuple[float, float]]) -> tuple[list[float], list[float]]:
    try:
        pairs = [(epsilon, delta) for epsilon, delta in steps]
    except (TypeError, ValueError):
        raise OptionError("steps must be (ε, δ) pairs, as in [(0.5, 0), (1, 1e-9)]") from None
    for pair in pairs:
        check_budget(*pair)
    return [0.0, *(float(pair[0]) for pair in pairs)], [0.0, *(float(pair[1]) for pair in pairs)]


def _sum_up(values: list[float]) -> float:
    total = math.fsum(values)
    return total if total >= sum(map(Fraction, values)) else math.nextafter(total, math.inf)


def _losses(epsilon: float, count: int) -> list[tuple[float, float]]:
    """Each positive privacy loss of `count` randomised responses, and its probability."""
    log_truth = -math.log1p(math.exp(-epsilon))
    usual_lies = count * math.exp(log_truth - epsilon)
    # By Hoeffding's bound, what lies further out is too rare for a float.
    reach = 20 * math.sqrt(count)
    first, last = max(0, int(usual_lies - reach)), min(count // 2, int(usual_lies + reach))
    # The logarithms are as large as ln(count!), and so is their rounding error.
    log_scale = count * log_truth + 1e-14 * (1 + math.lgamma(count + 1))
    return [
        (
            (count - 2 * lies) * epsilon,
            math.exp(log_scale + log_choose(count, lies) - lies * epsilon),
        )
        for lies in range(first, last + 1)
    ]


def _delta_at(epsilon: float, losses: list[tuple[float, float]]) -> float:
    return sum(-math.expm1(epsilon - loss) * chance for loss, chance in losses if loss > epsilon)


def log_choose(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
