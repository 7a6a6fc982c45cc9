import functools
import math
import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hushtable as ht
from hushtable.accounting import Cost, fit_cost, gdp_delta, optimal_composition


@pytest.fixture(params=["memory", "file"])
def create(request, tmp_path):
    path = tmp_path / "ledger.db" if request.param == "file" else None
    return lambda epsilon, delta=0: ht.Accountant(epsilon, delta, path)


def admitted(accountant, cost):
    try:
        accountant.charge(cost, "step")
    except ht.BudgetExceeded:
        return False
    return True


def fill(accountant, cost):
    return next(count for count in range(1000) if not admitted(accountant, cost))


@pytest.mark.parametrize("epsilon", [1e-4, 1, 1e3])
@pytest.mark.parametrize("delta", [1e-6, 9e-7, 0])
def test_admits_exactly_one_fit_at_its_own_epsilon(create, epsilon, delta):
    accountant = create(epsilon, 1e-6)
    assert fill(accountant, fit_cost(epsilon, delta)) == 1
    assert [entry.cost for entry in accountant.entries] == [fit_cost(epsilon, delta)]


@pytest.mark.parametrize(("cap", "count"), [(1, 10), (0.3, 3), (1, 11), (0.3, 7), (0.7, 40)])
def test_even_shares_fill_a_pure_cap_exactly(cap, count):
    accountant = ht.Accountant(cap)
    assert fill(accountant, Cost.pure(cap / count)) == count
    assert accountant.remaining.epsilon == 0
    assert not admitted(accountant, Cost.pure(1e-12))


def test_many_small_steps_beat_the_plain_sum_but_not_the_exact_bound():
    count = fill(ht.Accountant(1, 1e-6), Cost.pure(0.02))
    assert count > 100
    assert optimal_composition(0.02, 0, count, 1e-6).epsilon <= 1


def test_gaussian_steps_stay_within_their_exact_curve():
    count = fill(ht.Accountant(1, 1e-6), Cost(rho=0.0005))
    assert 1e-7 < gdp_delta(math.sqrt(2 * count * 0.0005), 1) <= 0.9e-6


def test_an_adaptive_analyst_stays_within_delta():
    """Tries every order of some pure steps, and after each answer the one that leaks most."""

    @functools.cache
    def worst_delta(steps, loss):
        best = max(0, -math.expm1(1 - loss))
        for epsilon in (0.25, 0.5, 1.0):
            accountant = ht.Accountant(1, 0.1)
            if all(admitted(accountant, Cost.pure(each)) for each in (*steps, epsilon)):
                truth = 1 / (1 + math.exp(-epsilon))
                taken = tuple(sorted((*steps, epsilon)))
                up, down = worst_delta(taken, loss + epsilon), worst_delta(taken, loss - epsilon)
                best = max(best, truth * up + (1 - truth) * down)
        return best

    assert 0.01 < worst_delta((), 0) <= 0.09


def test_a_full_pure_spend_leaves_nothing_for_a_gaussian(create):
    accountant = create(1, 1e-6)
    accountant.charge(Cost.pure(1), "fit")
    assert not admitted(accountant, Cost(rho=1e-9))


def test_the_threshold_share_is_a_cap_of_its_own(create):
    accountant = create(10, 1e-6)
    assert fill(accountant, Cost.pure(0.1, 2.5e-7)) == 4
    with pytest.raises(ht.BudgetExceeded, match=r"thresholds need δ=1e-10 and only δ=0 is left"):
        accountant.charge(fit_cost(0.1, 1e-9), "fit")
    assert admitted(accountant, Cost.pure(0.1))


def test_a_pure_cap_names_the_remedy_for_a_gaussian(create):
    with pytest.raises(ht.BudgetExceeded, match=r"ε=1 left; ask for a pure release \(delta=0\)"):
        create(1).charge(fit_cost(0.1, 1e-9), "fit")


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_a_refusal_says_what_was_asked_and_what_would_pass(create, delta):
    accountant = create(1, 1e-6)
    accountant.charge(fit_cost(0.8, 1e-9), "first")
    with pytest.raises(ht.BudgetExceeded, match="'second' asks for ε=2") as refusal:
        accountant.charge(fit_cost(2, delta), "second")
    left = float(re.search(r"only ε=([\d.]+)", str(refusal.value))[1])
    assert [entry.label for entry in accountant.entries] == ["first"]
    assert not admitted(accountant, fit_cost(left * 1.01, delta))
    assert admitted(accountant, fit_cost(left, delta))


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize("first", [Cost.pure(0.1), Cost.selection(0.2), Cost(rho=0.01)])
def test_what_is_affordable_is_admitted_and_no_more(first, delta):
    accountant = ht.Accountant(1, 1e-6)
    accountant.charge(first, "first")
    epsilon = accountant.affordable(delta)
    assert not admitted(accountant, fit_cost(epsilon * 1.000001, delta))
    assert admitted(accountant, fit_cost(epsilon, delta))


def test_disjoint_groups_pay_their_maximum(create):
    accountant = create(1)
    north, south = (accountant.parallel("region", name) for name in ("north", "south"))
    accountant.charge(Cost.pure(np.float32(0.25)), "everyone")
    north.charge(Cost.pure(0.5), "north")
    south.charge(Cost.pure(0.25), "south")
    assert accountant.spent.epsilon == 0.75
    assert (north.remaining.epsilon, south.remaining.epsilon) == (0.25, 0.5)
    assert not admitted(north, Cost.pure(0.5))
    # Another partition overlaps the regions, so it adds to the worst of them.
    assert not admitted(accountant.parallel("age", "young"), Cost.pure(0.5))
    assert admitted(south, Cost.pure(0.5))
    assert accountant.entries[-1].group == ("region", "south")
    with pytest.raises(ht.OptionError, match="do not nest"):
        north.parallel("age", "young")


def test_threads_cannot_overspend_together(create):
    accountant = create(1)
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: admitted(accountant, Cost.pure(0.1)), range(24))) == 10


def test_an_accountant_in_memory_cannot_be_copied():
    with pytest.raises(ht.LedgerError, match="path="):
        pickle.dumps(ht.Accountant(1))


@pytest.mark.parametrize("fields", [{"rho": -1}, {"rho": math.nan}, {"rho": 1, "epsilon": -1}])
def test_no_cost_can_refund(fields):
    with pytest.raises(ht.OptionError):
        Cost(**fields)
