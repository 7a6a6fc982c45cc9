from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable import _core
from hushtable.estimation.measurement import Measurement

METHODS = ["auto", "privbayes", "mwem", "mst", "aim"]


def noisy_copy(rng, values):
    return np.where(rng.random(len(values)) < 0.7, values, rng.integers(0, 3, len(values)))


def assert_sample_matches_model(model):
    rows = model.sample(40_000, seed=1)
    for pair in combinations(rows.columns, 2):
        expected = model.marginal(pair) / model.rows
        found = rows.value_counts(list(pair), normalize=True).reindex(expected.index, fill_value=0)
        assert np.abs(found - expected).max() < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_columns_linked_through_a_third_stay_linked(method):
    rng = np.random.default_rng(0)
    c = rng.integers(0, 3, 10_000)
    table = pd.DataFrame({"a": noisy_copy(rng, c), "b": noisy_copy(rng, c), "c": c})
    schema = dict.fromkeys(table, ht.Integer(0, 2))
    model = ht.fit(table, 3, schema=schema, method=method, insecure_seed=1)
    assert_sample_matches_model(model)
    agreement = np.trace(model.marginal(["a", "b"]).unstack()) / model.rows
    assert agreement == pytest.approx((table["a"] == table["b"]).mean(), abs=0.02)


def test_a_cycle_of_measured_pairs_is_sampled_faithfully():
    rng = np.random.default_rng(0)
    cycle = ["ab", "bc", "cd", "da"]
    table = pd.DataFrame(rng.integers(0, 3, (200_000, 4)), columns=list("abcd"))
    agreements = sum(table[first] == table[second] for first, second in cycle)
    table = table[rng.random(len(table)) < 3.0 ** (agreements - 4)]
    method = ht.AIM(workload=list(map(tuple, cycle)))
    schema = dict.fromkeys(table, ht.Integer(0, 2))
    model = ht.fit(table, 10, schema=schema, method=method, insecure_seed=1)
    assert_sample_matches_model(model)
    for pair in map(list, combinations("abcd", 2)):
        error = model.marginal(pair).to_numpy() - table.groupby(pair).size().to_numpy()
        assert np.abs(error).max() < 0.01 * len(table)


def test_measurements_are_weighted_by_their_precision():
    precise = Measurement.of((0,), np.array([100.0, 900]), 1)
    rough = Measurement.of((0,), np.array([200.0, 800]), 10)
    assert precise.averaged(rough).counts[0] == pytest.approx(101, abs=0.1)
    estimator = _core.Graphical([2])
    for measurement in (precise, rough):
        estimator.add(measurement, 1.0)
    estimator.fit(1_000, 500, 0.0)
    assert estimator.network().marginal([0])[0] * 1_000 == pytest.approx(101, abs=0.5)


@pytest.mark.parametrize("method", ["auto", "privbayes", "mwem", "mst", "aim", "independent"])
def test_unused_labels_get_almost_no_rows(method):
    table = pd.DataFrame({"x": [5, 250] * 2_500, "y": [True, False] * 2_500})
    schema = {"x": ht.Categorical(range(300))}
    rows = ht.synthesize(table, 1, schema=schema, method=method, insecure_seed=1)
    assert rows["x"].isin([5, 250]).mean() > 0.96


@pytest.mark.parametrize("method", METHODS)
def test_a_correlation_between_reals_survives(method):
    x = np.random.default_rng(0).random(5_000)
    rows = ht.synthesize(pd.DataFrame({"x": x, "y": x}), 1, method=method, insecure_seed=1)
    assert rows["x"].corr(rows["y"]) > 0.8


@pytest.mark.parametrize("method", ["auto", "mst"])
def test_missing_keeps_its_rate_and_its_links(method):
    rng = np.random.default_rng(0)
    is_ill = rng.random(20_000) < 0.05
    dose = np.where(is_ill, rng.integers(1, 500, 20_000), np.nan)
    table = pd.DataFrame({"ill": is_ill, "dose": dose, "days": dose // 50})
    rows = ht.synthesize(table, 1, method=method, insecure_seed=1)
    assert rows["dose"].isna().mean() == pytest.approx(0.95, abs=0.01)
    assert rows["dose"][rows["ill"]].notna().mean() > 0.85
    assert rows["days"][rows["dose"].isna()].notna().mean() < 0.01


@pytest.mark.parametrize(("shape", "epsilon"), [((50, 3), 0.01), ((150, 60), 0.1)])
@pytest.mark.parametrize("method", ["auto", "privbayes"])
def test_when_noise_dominates_rows_are_valid_and_the_user_is_told(shape, epsilon, method):
    table = pd.DataFrame(np.random.default_rng(0).integers(0, 3, shape))
    schema = dict.fromkeys(table, ht.Integer(0, 2))
    with pytest.warns(ht.QualityWarning, match="Noise dominates.* larger epsilon would help"):
        rows = ht.synthesize(table, epsilon, n=200, schema=schema, method=method, insecure_seed=1)
    assert rows.shape == (200, shape[1])
    assert rows.isin([0, 1, 2]).all(axis=None)
