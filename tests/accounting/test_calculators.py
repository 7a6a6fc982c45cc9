import itertools
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, stats

import hushtable as ht
from hushtable import accounting as ac

BUDGETS = list(itertools.product([1e-4, 0.1, 1, 30, 1e3], [1e-30, 1e-9, 1e-3]))


@pytest.mark.parametrize(("epsilon", "delta"), BUDGETS)
def test_zcdp_round_trips_are_tight_and_safe(epsilon, delta):
    rho = ac.zcdp_rho(epsilon, delta)
    assert epsilon * (1 - 1e-8) < ac.zcdp_epsilon(rho, delta) <= epsilon
    assert delta * (1 - 1e-6) < ac.zcdp_delta(rho, epsilon) <= delta
    # A continuous Gaussian has this ρ, so no conversion can promise more than its exact curve.
    assert ac.gdp_delta(math.sqrt(2 * rho), epsilon) < delta


@pytest.mark.parametrize(("epsilon", "delta"), BUDGETS)
def test_analytic_gaussian_meets_delta_by_integration(epsilon, delta):
    mu = 1 / ac.analytic_gaussian_sigma(epsilon, delta)
    start = epsilon / mu - mu / 2
    exact, _ = integrate.quad(
        lambda t: -math.expm1(-mu * t) * math.exp(-((start + t) ** 2) / 2) / math.sqrt(math.tau),
        *(0, 20),
        epsabs=0,
        epsrel=1e-12,
    )
    assert delta * (1 - 1e-5) < exact <= delta
    assert ac.gdp_epsilon(mu, delta) == pytest.approx(epsilon, rel=1e-7)


@pytest.mark.parametrize("epsilon", [1e-9, 1e-3, 1, 50, 800])
def test_pure_mu_covers_randomised_response(epsilon):
    log_lie = stats.logistic.logcdf(-epsilon)
    assert log_lie * 1.01 < stats.norm.logcdf(-ac.pure_mu(epsilon) / 2) <= log_lie + 1e-15


@pytest.mark.parametrize(("epsilon", "delta"), BUDGETS)
def test_a_fit_costs_what_it_asked(epsilon, delta):
    cost = ac.fit_cost(epsilon, delta)
    assert cost.epsilon is None
    assert cost.threshold_delta == pytest.approx(delta / 10, rel=1e-12, abs=0)
    assert 0.999 * epsilon < ac.zcdp_epsilon(cost.rho, delta - cost.threshold_delta) <= epsilon
    assert ac.fit_cost(epsilon, 0) == ac.Cost(epsilon=epsilon, rho=epsilon**2 / 2)


def test_sequential_rounds_up_and_parallel_takes_the_largest():
    total = ac.sequential_composition([(0.1, 1e-9)] * 10)
    assert 10 * Fraction(0.1) <= total.epsilon < 1 + 1e-15
    assert ac.parallel_composition([(1, 0), (0.5, 1e-9)]) == (1, 1e-9)
    assert ac.sequential_composition([]) == (0, 0)


def test_optimal_composition_matches_enumeration():
    truth = 1 / (1 + math.exp(-0.3))
    first = np.prod(list(itertools.product([truth, 1 - truth], repeat=8)), axis=1)
    epsilon = ac.optimal_composition(0.3, 0, 8, 0.01).epsilon
    assert 0.01 - 1e-9 < (first - math.exp(epsilon) * first[::-1]).clip(0).sum() <= 0.01


@pytest.mark.parametrize("count", [1, 10, 1000, 100_000])
def test_epsilon_per_query_inverts_the_best_composition(count):
    each = ac.epsilon_per_query(1, 1e-6, count)
    total = ac.optimal_composition(each, 0, count, 1e-6).epsilon
    assert 1 - 1e-8 < total <= 1 < ac.advanced_composition(each, 0, count, 1e-6).epsilon
    assert ac.epsilon_per_query(1, 0, count) == pytest.approx(1 / count)


def test_amplification_at_its_ends():
    assert ac.amplify(2, 1e-6, 1) == (2, 1e-6)
    assert ac.amplify(1e-6, 0, 0.01).epsilon == pytest.approx(1e-8, rel=1e-5)
    assert ac.amplify(1000, 0, 0.01).epsilon == pytest.approx(1000 + math.log(0.01))


def test_subsampled_divergence_matches_integration():
    def moment(x):
        return stats.norm.pdf(x, 0, 2) * (0.9 + 0.1 * math.exp((2 * x - 1) / 8)) ** 6

    exact = math.log(integrate.quad(moment, -40, 40)[0]) / 5
    assert ac.subsampled_gaussian_divergence(0.1, 2, 6) == pytest.approx(exact, rel=1e-8)


@pytest.mark.parametrize(("rate", "epsilon"), [(0.01, 1), (1, 0.1), (0.2, 500)])
def test_noise_for_a_target_epsilon_is_the_least(rate, epsilon):
    noise = ac.subsampled_gaussian_noise(rate, epsilon, 200, 1e-6)
    assert ac.subsampled_gaussian_epsilon(rate, noise, 200, 1e-6) <= epsilon
    assert ac.subsampled_gaussian_epsilon(rate, noise * 0.9999, 200, 1e-6) > epsilon


@pytest.mark.parametrize("delta", [1e-30, 1e-9, 0.05])
@pytest.mark.parametrize("scale", [0.1, 1 / 3, 1.5, 7, 50, 51, 3000])
def test_thresholds_are_the_least_safe_ones(scale, delta):
    def tail(weights, gap):
        return 3 * weights[gap:].sum() / (2 * weights.sum() - 1)

    distance = np.arange(400_000) / scale
    laplace, gaussian = np.exp(-distance), np.exp(-(distance**2) / 2)
    gap = ac.discrete_laplace_threshold(scale, delta, max_keys=3, max_count=2) - 2
    assert tail(laplace, gap) <= delta < tail(laplace, gap - 1)
    gap = ac.discrete_gaussian_threshold(scale, delta, max_keys=3, max_count=2) - 2
    assert tail(gaussian, gap) <= delta < tail(gaussian, gap - (1 if scale <= 50 else 2))


def test_thresholds_allow_for_the_samplers_rounding():
    widest = 1e9 * (1 + 2**-29)
    assert stats.norm.sf((ac.discrete_gaussian_threshold(1e9, 1e-30) - 1.5) / widest) <= 1e-30
    assert math.exp(-(ac.discrete_laplace_threshold(1e9, 1e-30) - 1.5) / widest) / 2 <= 1e-30


@pytest.mark.parametrize(
    ("epsilon", "delta"),
    [(bad, 0) for bad in (0, -1, math.nan, math.inf, "1", None, True, 10**400, np.ones(2))]
    + [(1, bad) for bad in (-1e-9, 1, 2, math.nan, "0", None)],
    ids=lambda value: str(value)[:8],
)
def test_bad_budgets_are_refused(epsilon, delta):
    for call in (ac.check_budget, ac.fit_cost, ht.Accountant):
        with pytest.raises(ht.OptionError, match="must be a"):
            call(epsilon, delta)


@pytest.mark.parametrize(
    ("call", "arguments", "cause"),
    [
        (ac.sequential_composition, ([0.1, 0.2],), "pairs"),
        (ac.optimal_composition, (0.1, 1e-6, 100, 1e-6), "raise total_delta"),
        (ac.epsilon_per_query, (1, 1e-6, 2.5), "whole number"),
        (ac.amplify, (1, 0, 1.5), "rate"),
        (ac.zcdp_rho, (1, 0), "delta"),
        (ac.renyi_epsilon, ({1: 0.5}, 1e-6), "orders above 1"),
        (ac.subsampled_gaussian_noise, (0.1, 1e-6, 10, 1e-9), "raise epsilon"),
        (ac.discrete_gaussian_threshold, (0, 1e-9), "sigma"),
    ],
)
def test_calculators_name_what_is_wrong(call, arguments, cause):
    with pytest.raises(ht.OptionError, match=cause):
        call(*arguments)


def test_accounting_needs_only_the_standard_library():
    code = (
        "import sys, hushtable.accounting; print({'numpy', 'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
