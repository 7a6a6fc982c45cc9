"""Every method, for every unit of privacy, passes record and replay and keeps to its receipt."""

from functools import partial
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.features.quantities import Cell
from hushtable.methods import METHODS, auto
from privacy.audit import check_neighbour, check_spend, record, saved
from privacy.neighbours import PLACES, STRANGERS, fit_of, linked, named_key, person, rows, wide

deltas = pytest.mark.parametrize("delta", [1e-6, 0])


def audit(unit, method, neighbours, is_declared, delta, place=0.5):
    run = record(fit_of(unit, [], method, is_declared, delta))
    check_spend(run)
    for strangers in neighbours:
        other = check_neighbour(run, fit_of(unit, strangers, method, is_declared, delta, place))
        pairs = zip(run.calls, other.calls, strict=True)
        assert not all(np.array_equal(a.values, b.values) for a, b in pairs), "no one was added"


@deltas
@pytest.mark.parametrize("is_declared", [False, True], ids=["discovered", "declared"])
@pytest.mark.parametrize("unit", [rows, person, linked])
@pytest.mark.parametrize("method", METHODS)
def test_one_person_reaches_the_model_only_through_paid_noise(method, unit, is_declared, delta):
    if unit is rows:
        neighbours = [[stranger] for stranger in STRANGERS]
    else:
        # Equal rows all share a cell, which is the worst case for a count.
        neighbours = [STRANGERS[:1], STRANGERS[1:]]
    audit(unit, method, neighbours, is_declared, delta)


@deltas
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("unit", [rows, person, named_key, wide, linked])
def test_wherever_the_person_stands(unit, place, delta):
    audit(unit, "mst", [STRANGERS[:1], STRANGERS[1:]], False, delta, PLACES[place])


def test_the_order_of_a_persons_rows_changes_nothing():
    fit = fit_of(person, [], "mst", is_declared=False)
    reverse = partial(fit.func, fit.args[0][::-1], *fit.args[1:], **fit.keywords)
    assert saved(fit(max_rows=1)) == saved(reverse(max_rows=1))


@deltas
@pytest.mark.parametrize("unit", [rows, person])
@pytest.mark.parametrize(
    "method",
    [
        ht.PrivBayes(score="F"),
        ht.PrivBayes(score="I"),
        ht.PrivBayes(structure={"amount": ["colour"]}),
        ht.MWEM(queries=[{"colour": "red", "amount": ht.Range(0, 5)}, {"colour": "blue"}]),
        ht.MWEM(average=True),
        ht.AIM(workload={("colour", "amount"): 5, ("colour",): 1}, rounds=3),
    ],
    ids=["F", "I", "structure", "queries", "average", "workload"],
)
def test_settings_that_take_other_paths(method, unit, delta):
    audit(unit, method, [STRANGERS[:1], STRANGERS[1:]], False, delta)


@deltas
@pytest.mark.parametrize("unit", [rows, person, linked])
def test_moments_and_the_rounds_of_a_softmax(monkeypatch, unit, delta):
    """These tables are so small that they would get neither."""
    forced = {"tree_cells": (9, 9), "tree_tables": 0.5, "moment_shares": (0.2,) * 4}
    monkeypatch.setattr(auto, "SETTINGS", auto.SETTINGS._replace(table_factors=(2, 2), **forced))
    monkeypatch.setattr(auto, "refine", refine := Mock(wraps=auto.refine))
    audit(unit, "auto", [STRANGERS[:1], STRANGERS[1:]], True, delta)
    assert refine.called
    assert "measuring moments" in fit_of(unit, [], "auto", True, delta)().receipt.shares()


@pytest.mark.parametrize("method", METHODS)
def test_rules_and_a_target(method):
    def fit(strangers):
        rules = [ht.Forbidden({"colour": "green", "amount": ht.Range(0, 9)})]
        schema = ht.Schema(rules=[*rules, ht.FixedBy("colour", by="amount")])
        return lambda: fit_of(rows, strangers, method)(schema=schema, target="colour")

    check_spend(run := record(fit([])))
    check_neighbour(run, fit([("green", 3)]))


def test_labels_under_a_floor_are_left_out_safely(monkeypatch):
    """Large tables count only labels above a floor, and distinct cells only in a hashed share."""
    monkeypatch.setattr("hushtable.privacy.curator._MAX_KEYS", 300)

    def fit(extra):
        fit = fit_of(rows, [("mauve", 1)] * extra, "independent")
        fit.args[0].loc[0, "colour"] = "mauve"
        return fit

    check_spend(run := record(fit(0)))
    other = check_neighbour(run, fit(1))
    first, second = (next(call for call in r.calls if call.keys) for r in (run, other))
    assert first.floor == 2
    assert set(second.keys) - set(first.keys) == {(Cell("colour"), "mauve")}


@deltas
@pytest.mark.parametrize("stranger", [(77_777, 3), (np.nan, 5_000), (12_347, np.inf)])
def test_lists_prefixes_and_unique_numbers(delta, stranger):
    rng = np.random.default_rng(0)
    codes, shares = rng.choice(np.arange(10_000, 99_999), 300), 1 / np.arange(2, 302)
    cells = [*zip(rng.choice(codes, 3_000, p=shares / shares.sum()), range(3_000), strict=True)]

    def fit(*added):
        table = pd.DataFrame([*cells, *added], columns=["area", "place"], dtype=float)
        return partial(ht.fit, table, 4, delta, method="independent", insecure_seed=1)

    check_spend(run := record(fit()))
    check_neighbour(run, fit(stranger))
    assert run.model.schema["place"].unique
    assert not delta or run.model.schema["area"].prefixes
