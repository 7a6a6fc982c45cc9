"""Privacy arithmetic and the accountant. Nothing here reads a row or draws noise."""

from hushtable.accounting.accountant import Accountant
from hushtable.accounting.cap import Entry
from hushtable.accounting.composition import (
    Guarantee,
    advanced_composition,
    amplify,
    epsilon_per_query,
    optimal_composition,
    parallel_composition,
    sequential_composition,
)
from hushtable.accounting.cost import Cost, check_budget, fit_cost
from hushtable.accounting.gdp import (
    analytic_gaussian_sigma,
    gdp_composition,
    gdp_delta,
    gdp_epsilon,
    gdp_mu,
    pure_mu,
    selection_mu,
)
from hushtable.accounting.renyi import (
    renyi_epsilon,
    subsampled_gaussian_divergence,
    subsampled_gaussian_epsilon,
    subsampled_gaussian_noise,
)
from hushtable.accounting.thresholds import discrete_gaussian_threshold, discrete_laplace_threshold
from hushtable.accounting.zcdp import zcdp_delta, zcdp_epsilon, zcdp_rho

__all__ = [
    "Accountant",
    "Cost",
    "Entry",
    "Guarantee",
    "advanced_composition",
    "amplify",
    "analytic_gaussian_sigma",
    "check_budget",
    "discrete_gaussian_threshold",
    "discrete_laplace_threshold",
    "epsilon_per_query",
    "fit_cost",
    "gdp_composition",
    "gdp_delta",
    "gdp_epsilon",
    "gdp_mu",
    "optimal_composition",
    "parallel_composition",
    "pure_mu",
    "renyi_epsilon",
    "selection_mu",
    "sequential_composition",
    "subsampled_gaussian_divergence",
    "subsampled_gaussian_epsilon",
    "subsampled_gaussian_noise",
    "zcdp_delta",
    "zcdp_epsilon",
    "zcdp_rho",
]
