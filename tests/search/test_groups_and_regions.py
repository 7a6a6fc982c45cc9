"""A range or a value for each label, and combinations that no real row has."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht

ROWS = 30_000


@pytest.mark.parametrize("tests", [2, 3, 15])
def test_each_test_has_its_own_range(fit, rng, tests):
    test, centres = rng.integers(0, tests, ROWS), np.geomspace(0.5, 90_000, tests)
    is_ill = rng.random(ROWS) < 0.3
    value = (centres[test] * rng.lognormal(0.1 * is_ill, 0.06)).round(3)
    model = fit({"test": [f"t{own}" for own in test], "value": value, "is_ill": is_ill})
    rows = model.sample(seed=0)
    off = np.log(rows["value"] / centres[rows["test"].str[1:].astype(int)])
    assert (off.abs() < 0.4).mean() > 0.99
    assert off.groupby(rows["is_ill"]).mean().tolist() == pytest.approx([0, 0.1], abs=0.025)
    assert "value has its own range for each test" in repr(model.schema)


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_one_fare_for_each_pair_of_stops(fit, rng, delta):
    start, end = rng.integers(0, 6, ROWS), rng.integers(0, 5, ROWS)
    real = pd.DataFrame({"start": [f"s{n}" for n in start], "end": [f"e{n}" for n in end]})
    declared = {name: ht.Categorical(sorted(set(real[name]))) for name in real}
    real["metres"] = rng.integers(200, 7_000, (6, 5))[start, end]
    rows = fit(real, 2, declared=declared, delta=delta).sample(seed=0)
    assert len(rows.merge(real.drop_duplicates())) > (0.97 if delta else 0.9) * len(rows)


@pytest.mark.parametrize("skipped", [np.nan, 0.0])
def test_no_wage_under_an_age_that_lies_within_a_bin(fit, rng, skipped):
    age = rng.integers(0, 95, ROWS)
    wage = np.where(age < 17, skipped, rng.lognormal(7, 0.5, ROWS).round(2))
    model = fit({"age": age, "wage": wage})
    rows = model.sample(seed=0)
    assert ((rows["wage"] > 0) == (rows["age"] >= 17)).all()
    assert rows["age"].value_counts()[[15, 16, 17, 18]].between(200, 450).all()
    assert "age up to 16" in repr(model.schema)


@pytest.mark.parametrize("rate", [0, 0.04])
def test_real_exceptions_stay(fit, rng, rate):
    is_male = rng.random(ROWS) < 0.5
    is_asked = rng.random(ROWS) < np.where(is_male, rate, 0.6)
    births = np.where(is_asked, rng.poisson(2, ROWS), np.nan)
    rows = fit({"sex": np.where(is_male, "m", "f"), "births": births}).sample(seed=0)
    made = rows["births"].notna().groupby(rows["sex"]).mean()
    assert made["m"] == pytest.approx(rate, abs=0.01 if rate else 0)
    assert made["f"] == pytest.approx(0.6, abs=0.02)


def test_a_found_rule_gives_way_to_given_values(fit, rng):
    is_male = rng.random(ROWS) < 0.5
    births = np.where(is_male, np.nan, rng.poisson(2, ROWS))
    model = fit({"sex": np.where(is_male, "m", "f"), "births": births})
    assert any(isinstance(rule, ht.Forbidden) for rule in model.schema.rules)
    given = pd.DataFrame({"sex": ["m", "f"], "births": [2.0, 1.0]})
    assert model.sample(given=given)["births"].tolist() == [2, 1]
    assert model.count({"sex": "m", "births": ht.Range(0)}) == 0


@pytest.mark.parametrize("movers", [0, 0.04])
def test_each_town_is_in_one_region_unless_real_rows_are_not(fit, rng, movers):
    town = rng.integers(0, 30, ROWS)
    region = np.where(rng.random(ROWS) < movers, (town + 1) % 5, town % 5)
    real = {"town": [f"t{own}" for own in town], "region": np.take(list("NESWC"), region)}
    rows = fit(real).sample(seed=0).query("town != '(other)'")
    is_home = rows["region"] == np.take(list("NESWC"), rows["town"].str[1:].astype(int) % 5)
    assert 1 - is_home.mean() == pytest.approx(movers, abs=0.02 if movers else 0)
