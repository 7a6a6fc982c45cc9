"""Privacy arithmetic and the accountant. Nothing here reads a row or draws noise."""

from hushtable.accounting.accountant import Accountant
from hushtable.accounting.cap import Entry
from hushtable.accounting.checks import check_budget
from hushtable.accounting.cost import Cost, fit_cost
from hushtable.accounting.thresholds import discrete_gaussian_threshold, discrete_laplace_threshold
from hushtable.accounting.zcdp import zcdp_delta, zcdp_epsilon, zcdp_rho

__all__ = [
    "Accountant",
    "Cost",
    "Entry",
    "check_budget",
    "discrete_gaussian_threshold",
    "discrete_laplace_threshold",
    "fit_cost",
    "zcdp_delta",
    "zcdp_epsilon",
    "zcdp_rho",
]
