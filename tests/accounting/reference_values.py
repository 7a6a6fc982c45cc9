"""Prints reference_values.json from the definitions, at 40 digits. Needs mpmath.

It shares no code with hushtable, and integrates or sums where hushtable has a closed form.
"""

import json

from mpmath import binomial, diff, exp, findroot, inf, log, mp, mpf, ncdf, npdf, quad, sqrt

mp.dps = 40


def solve(rising, low, high):
    low, high = mpf(low), mpf(high)
    for _ in range(70):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return low


def zcdp_delta(rho, epsilon):
    """Canonne, Kamath and Steinke's bound at its best order."""

    def log_bound(order):
        return (order - 1) * (order * rho - epsilon) + order * log(1 - 1 / order) - log(order - 1)

    return exp(log_bound(solve(lambda order: diff(log_bound, order), 1.001, 1e5)))


def gdp_delta(mu, epsilon):
    """The mass by which N(μ, 1) passes e^ε times N(0, 1)."""
    start = mpf(epsilon) / mu + mpf(mu) / 2
    return quad(lambda x: npdf(x, mu) - exp(epsilon) * npdf(x), [start, start + 4, inf])


def pure_mu(epsilon):
    return findroot(lambda mu: ncdf(-mu / 2) - 1 / (1 + exp(epsilon)), epsilon)


def optimal_composition(epsilon, delta, count, total_delta):
    """From the outcomes of `count` randomised responses."""
    truth = exp(epsilon) / (1 + exp(epsilon))
    chances = [binomial(count, k) * truth**k * (1 - truth) ** (count - k) for k in range(count + 1)]

    def delta_at(total):
        excess = sum(
            max(0, p - exp(total) * q) for p, q in zip(chances, chances[::-1], strict=True)
        )
        return 1 - (1 - mpf(delta)) ** count * (1 - excess)

    return solve(lambda total: total_delta - delta_at(total), 0, count * epsilon), total_delta


def subsampled_gaussian_divergence(rate, sigma, order):
    def moment(x):
        return (
            npdf(x, 0, sigma)
            * (1 - mpf(rate) + rate * npdf(x, 1, sigma) / npdf(x, 0, sigma)) ** order
        )

    return log(quad(moment, [-inf, *range(-5, order + 6), inf])) / (order - 1)


def threshold(weight, delta, max_keys, max_count):
    """The least count that one person's labels reach with a chance of at most δ in all."""
    weights = [weight(mpf(k)) for k in range(4000)]
    total, gap = 2 * sum(weights) - weights[0], 1
    while max_keys * sum(weights[gap:]) / total > delta:
        gap += 1
    return max_count + gap


CASES = {
    "zcdp_delta": (zcdp_delta, [(0.5, 3), (0.01, 1), (2, 12)]),
    "zcdp_rho": (
        lambda e, d: solve(lambda rho: zcdp_delta(rho, e) - d, 1e-5, e),
        [(1, 1e-9), (0.1, 1e-6), (10, 1e-5)],
    ),
    "zcdp_epsilon": (
        lambda rho, d: solve(lambda e: d - zcdp_delta(rho, e), rho, 50),
        [(0.5, 1e-6), (0.002, 1e-9)],
    ),
    "gdp_delta": (gdp_delta, [(1, 1), (0.2, 1), (4, 20)]),
    "gdp_epsilon": (
        lambda mu, d: solve(lambda e: d - gdp_delta(mu, e), 0, 30),
        [(1, 1e-6), (0.25, 1e-9)],
    ),
    "analytic_gaussian_sigma": (
        lambda e, d, l2: l2 / solve(lambda mu: gdp_delta(mu, e) - d, 0.01, 10),
        [(1, 1e-5, 1), (0.3, 1e-9, 4)],
    ),
    "pure_mu": (pure_mu, [(0.1,), (2,)]),
    "selection_mu": (lambda e: pure_mu(mpf(e) / 2), [(1,)]),
    "advanced_composition": (
        lambda e, d, k, s: (e * sqrt(2 * k * log(1 / mpf(s))) + k * e * (exp(e) - 1), k * d + s),
        [(0.1, 1e-8, 50, 1e-6)],
    ),
    "optimal_composition": (optimal_composition, [(0.1, 0, 100, 1e-6), (0.5, 1e-8, 30, 1e-5)]),
    "amplify": (
        lambda e, d, rate: (log(1 + rate * (exp(e) - 1)), rate * d),
        [(1, 1e-6, 0.01), (5, 0, 0.5)],
    ),
    "subsampled_gaussian_divergence": (
        subsampled_gaussian_divergence,
        [(0.01, 1, 8), (0.2, 3, 20)],
    ),
    "discrete_laplace_threshold": (
        lambda scale, *rest: threshold(lambda k: exp(-k / scale), *rest),
        [(1, 1e-6, 1, 1), (12.5, 1e-10, 20, 3)],
    ),
    "discrete_gaussian_threshold": (
        lambda sigma, *rest: threshold(lambda k: exp(-((k / sigma) ** 2) / 2), *rest),
        [(0.8, 1e-6, 1, 1), (30, 1e-10, 20, 3)],
    ),
}

if __name__ == "__main__":
    lines = [
        json.dumps([name, inputs, function(*inputs)], default=float)
        for name, (function, cases) in CASES.items()
        for inputs in cases
    ]
    print("[\n" + ",\n".join(lines) + "\n]")
