"""Agreement with values that were computed independently, at high precision."""

import json
import math
from pathlib import Path

import pytest

from hushtable import accounting as ac

OWN_CASES = json.loads(Path(__file__).with_name("reference_values.json").read_text())


@pytest.mark.parametrize(("name", "inputs", "expected"), OWN_CASES)
def test_calculator_agrees_with_its_definition(name, inputs, expected):
    assert getattr(ac, name)(*inputs) == pytest.approx(expected, rel=1e-9, abs=0)


def mixed_ledger(gaussians, sigma, l2_sensitivity, selections, select_epsilon, delta):
    each = l2_sensitivity / sigma
    mu = ac.gdp_composition([each] * gaussians + [ac.selection_mu(select_epsilon)] * selections)
    rho = gaussians * each**2 / 2 + selections * ac.Cost.selection(select_epsilon).rho
    return mu, rho, ac.gdp_epsilon(mu, delta), ac.zcdp_epsilon(rho, delta)


# Each takes a case's inputs in order, and gives its leading expected values in order.
CALCULATORS = {
    "zcdp_rho": ac.zcdp_rho,
    "zcdp_epsilon": ac.zcdp_epsilon,
    "zcdp_delta": ac.zcdp_delta,
    "analytic_gaussian": lambda e, d, l2: (ac.gdp_mu(e, d), ac.analytic_gaussian_sigma(e, d, l2)),
    "gdp_delta": ac.gdp_delta,
    "gdp_epsilon": ac.gdp_epsilon,
    "bounded_range_cost": lambda e: (ac.selection_mu(e), ac.Cost.selection(e).rho),
    "pure_dp_cost": lambda e: (ac.pure_mu(e), ac.Cost.pure(e).rho),
    "basic_composition": lambda es, ds: ac.sequential_composition(zip(es, ds, strict=True)),
    "advanced_composition": ac.advanced_composition,
    "optimal_composition": lambda *inputs: ac.optimal_composition(*inputs).epsilon,
    "poisson_amplification": ac.amplify,
    "subsampled_gaussian_rdp": ac.subsampled_gaussian_divergence,
    "subsampled_gaussian_epsilon_rdp": lambda *inputs: ac.subsampled_gaussian_epsilon(*inputs[:4]),
    "threshold_discrete_laplace": ac.discrete_laplace_threshold,
    "threshold_discrete_gaussian": ac.discrete_gaussian_threshold,
    "mixed_ledger": mixed_ledger,
}


def cases(shared, kind):
    every = json.loads((shared / "accounting-reference.json").read_text())
    found = [case for case in every if case["kind"] == kind]
    assert found
    return found


@pytest.mark.parametrize("kind", CALCULATORS)
def test_calculator_agrees(shared, kind):
    for case in cases(shared, kind):
        result = CALCULATORS[kind](*case["inputs"].values())
        values = result if isinstance(result, tuple) else (result,)
        for value, expected in zip(values, case["expected"].values(), strict=False):
            assert math.isclose(value, expected, rel_tol=case["rtol"]), case


def test_renyi_accounting_is_a_little_above_the_loss_distribution(shared):
    for case in cases(shared, "subsampled_gaussian_epsilon_pld"):
        exact = case["expected"]["epsilon"]
        assert exact <= ac.subsampled_gaussian_epsilon(*case["inputs"].values()) <= 1.2 * exact
