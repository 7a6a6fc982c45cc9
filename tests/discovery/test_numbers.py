import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.demo import residents


def distance(real, synthetic):
    """The earth mover's distance, in standard deviations of the real values."""
    levels = np.linspace(0.005, 0.995, 100)
    real, synthetic = (pd.to_numeric(pd.Series(own)).astype(float) for own in (real, synthetic))
    return np.abs(real.quantile(levels) - synthetic.quantile(levels)).mean() / real.std()


def test_zeros_come_back_exactly_and_the_rest_vary(fit, rng):
    values = np.where(rng.random(10_000) < 0.85, 0, rng.integers(1, 10_000, 10_000))
    rows = fit({"x": values}).sample()["x"]
    assert (rows == 0).mean() == pytest.approx(0.85, abs=0.015)
    assert rows.nunique() > 1_000
    assert rows.mean() == pytest.approx(values.mean(), rel=0.1)


@pytest.mark.parametrize("spike", [-1, 40, 1234.56, 99_999])
def test_a_spike_keeps_its_share(fit, rng, spike):
    values = np.where(rng.random(10_000) < 0.1, spike, rng.gamma(2, 600, 10_000).round(2))
    assert (fit({"x": values}).sample()["x"] == spike).mean() == pytest.approx(0.1, abs=0.015)


def test_a_thin_far_tail_keeps_the_mean(fit, rng):
    values = np.where(rng.random(30_000) < 0.1, rng.integers(1, 16_000, 30_000), 0)
    values[:150] = 100_000
    others = {f"c{i}": rng.integers(1, 3, 30_000) for i in range(9)}
    means = [fit({"x": values} | others, insecure_seed=s).sample()["x"].mean() for s in range(5)]
    assert np.median(means) == pytest.approx(values.mean(), rel=0.15)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, n: rng.integers(1995, 2021, n),
        lambda rng, n: rng.normal(-47.6, 0.08, n).round(6),
        lambda rng, n: rng.integers(0, 5_000, n) + 1_700_000_000,
        lambda rng, n: rng.normal(3e-12, 1e-12, n),
        lambda rng, n: rng.normal(0, 1e30, n),
        lambda rng, n: rng.lognormal(10, 1, n).round(2),
        lambda rng, n: np.datetime64("2023-03-01") + rng.integers(0, 9_000, n).astype("m8[s]"),
    ],
    ids=["years", "latitudes", "epoch", "tiny", "huge", "skewed", "one afternoon"],
)
def test_values_are_found_wherever_they_lie(fit, rng, draw):
    values = draw(rng, 8_000)
    assert distance(values, fit({"x": values}).sample()["x"]) < 0.1


@pytest.mark.parametrize("as_text", [False, True])
def test_a_small_table_keeps_its_types_and_rough_shapes(fit, rng, as_text):
    table = pd.DataFrame(
        {
            "age": rng.integers(18, 80, 1_000),
            "latitude": rng.normal(47.6, 0.08, 1_000).round(7),
            "born": np.datetime64("1950-01-01") + rng.integers(0, 18_000, 1_000).astype("m8[D]"),
            "answer": rng.integers(1, 3, 1_000),
            "colour": rng.choice(["red", "green", "blue"], 1_000),
        }
    )
    models = [fit(table, as_text=as_text, insecure_seed=seed) for seed in range(5)]
    samples = [model.sample(seed=1) for model in models]
    assert {model.schema["latitude"].decimals for model in models} <= {7, None}
    assert np.median([rows["colour"].nunique() for rows in samples]) == 3
    for name in table.columns[:-1]:
        real = table[name].astype(samples[0][name].dtype)
        assert np.median([distance(real, rows[name]) for rows in samples]) < 0.35


@pytest.mark.parametrize("places", [1, 2, 5])
def test_decimal_places_are_kept(fit, rng, places):
    rows = fit({"x": rng.normal(50, 10, 3_000).round(places)}).sample()["x"]
    assert (rows == rows.round(places)).all()
    assert (rows != rows.round(places - 1)).mean() > 0.8


def test_zeros_do_not_outvote_the_decimals_of_the_rest(fit, rng):
    values = np.where(np.arange(600) < 540, 0, rng.random(600).round(4))
    for seed in range(5):
        assert fit({"x": values}, insecure_seed=seed).schema["x"].decimals in (4, None)


def test_coded_answers_gain_no_new_codes(fit, rng):
    columns = {f"q{i}": rng.choice([1, 2, 3, 9], 20_000) for i in range(10)}
    assert fit(columns).sample().isin([1, 2, 3, 9]).mean(axis=None) > 0.998


def test_a_long_thin_tail_of_dates_is_not_cut(fit):
    table = residents()
    model = fit(table)
    real, rows = (own["moved_in"].dt.year for own in (table, model.sample()))
    assert rows.quantile(0.03) == pytest.approx(real.quantile(0.03), abs=3)
    assert not model.notes


def test_loose_bounds_do_no_harm(fit, rng):
    ages = rng.integers(18, 80, 5_000)
    rows = fit({"x": ages}, schema={"x": ht.Integer(-(10**15), 10**15)}).sample()["x"]
    assert distance(ages, rows) < 0.05


def test_tight_bounds_clamp_and_hold(fit, rng):
    rows = fit({"x": rng.uniform(0, 4, 5_000)}, schema={"x": ht.Real(1, 3)}).sample()["x"]
    assert rows.between(1, 3).all()
    assert rows.isin([1, 3]).mean() == pytest.approx(0.5, abs=0.04)


def test_more_budget_buys_more_bins(fit, rng):
    columns = {"x": rng.normal(size=5_000)}
    few, many = (len(fit(columns, epsilon).marginal("x")) for epsilon in (0.3, 10))
    assert many > 2 * few


def test_discovery_leaves_most_of_the_budget_on_adult(shared):
    path = shared / "data/raw/adult.csv.gz"
    models = [ht.fit(path, 1, method="independent", insecure_seed=seed) for seed in range(5)]
    rows = pd.concat(model.sample(seed=1) for model in models)
    assert np.mean([model.receipt.shares()["measuring marginals"] for model in models]) > 0.6
    assert (rows["capital-gain"] == 0).mean() == pytest.approx(0.917, abs=0.01)
    assert (rows["hours-per-week"] == 40).mean() == pytest.approx(0.467, abs=0.01)
    assert rows.isin(["(other)"]).any(axis=1).mean() < 0.1
