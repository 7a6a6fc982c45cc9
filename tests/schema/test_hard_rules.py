"""Rules that meet the placeholder, come in thousands, or leave little room."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.discovery.declared import MAX_ENDS

REGIONS = np.array(list("NESW"))


def fit(table, rules, columns=None, epsilon=1, **options):
    schema = ht.Schema(columns or {}, rules)
    return ht.fit(pd.DataFrame(table), epsilon, schema=schema, insecure_seed=1, **options)


@pytest.fixture(scope="module")
def towns():
    rng = np.random.default_rng(0)
    town = np.where(rng.random(20_000) < 0.5, rng.integers(0, 8, 20_000), np.arange(20_000) + 8)
    names = np.where(rng.random(20_000) < 0.2, None, [f"town {n}" for n in town])
    table = {"town": names, "region": REGIONS[town % 4], "is_cold": town % 4 == 0}
    return fit(table, [ht.FixedBy("region", by="town")], epsilon=2)


def test_the_placeholder_and_missing_fix_nothing(towns):
    rows = towns.sample(seed=1)
    is_free = rows["town"].isna() | (rows["town"] == "(other)")
    assert rows[~is_free].groupby("town")["region"].nunique().max() == 1
    for own in (rows, rows[rows["town"].isna()], rows[rows["town"] == "(other)"]):
        assert own["region"].value_counts(normalize=True).max() < 0.28
    assert ((rows["region"] == "N") == rows["is_cold"])[is_free].mean() > 0.97


@pytest.mark.parametrize("region", ["N", "W"])
def test_conditions_frames_and_counts_agree_about_the_placeholder(towns, region):
    both = {"town": "(other)", "region": region}
    assert towns.marginal(["town", "region"])["(other)", region] == pytest.approx(towns.count(both))
    share = towns.count(both) / towns.count({"region": region})
    assert share == pytest.approx(0.4, abs=0.03)
    for given in ({"region": region}, pd.DataFrame({"region": [region] * 8_000})):
        rows = towns.sample(8_000, 1, given)
        assert (rows["town"] == "(other)").mean() == pytest.approx(share, abs=0.015)
    for given in (both, pd.DataFrame([both] * 5)):
        assert list(towns.sample(5, 1, given)["region"]) == [region] * 5


def test_labels_too_rare_to_learn_are_dealt_out_evenly():
    town = np.random.default_rng(0).integers(0, 2_000, 6_000)
    table = {"town": town, "region": REGIONS[town % 4]}
    model = fit(table, [ht.FixedBy("region", by="town")], {"town": ht.Categorical(range(2_000))})
    rows = model.sample(seed=1)
    assert rows.groupby("town")["region"].nunique().max() == 1
    assert rows["region"].value_counts(normalize=True).max() < 0.32


def test_a_fixed_value_is_one_that_other_rules_allow():
    table = {"town": ["a", "b"] * 2_000, "region": ["N", "S"] * 2_000}
    rules = [ht.FixedBy("region", by="town"), ht.Forbidden({"region": "N", "town": "a"})]
    assert set(fit(table, rules, epsilon=50).sample(9, 1, {"town": "a"})["region"]) == {"S"}


def test_thousands_of_range_rules(tmp_path):
    values = np.random.default_rng(0).integers(0, 2_100, 20_000) * 10 + 7
    rules = [ht.Forbidden({"x": ht.Range(10 * n, 10 * n + 4)}) for n in range(2_100)]
    fit({"x": values}, rules).save(tmp_path / "m")
    rows = ht.load(tmp_path / "m").sample(seed=1)
    assert (rows["x"] % 10 > 4).all()
    assert rows["x"].mean() == pytest.approx(values.mean(), rel=0.1)


def test_ranges_work_up_to_their_limit_and_are_refused_free_past_it():
    table, columns = {"x": np.arange(0, 60_000, 10) + 7}, {"x": ht.Integer(0, 49_999)}
    ranges = [ht.Range(10 * n, 10 * n + 4) for n in range(MAX_ENDS // 2 + 1)]
    rows = fit(table, [ht.Forbidden({"x": ranges[:-1]})], columns).sample(500, 1)
    assert (rows["x"] % 10 > 4).all()
    accountant = ht.Accountant(1, 1e-6)
    with pytest.raises(ht.LimitError, match="10,000 different ends"):
        fit(table, [ht.Forbidden({"x": ranges})], columns, accountant=accountant)
    assert not accountant.entries


@pytest.mark.parametrize("method", ["auto", "privbayes", "mwem", "independent"])
def test_one_legal_row_in_a_trillion_is_found(method):
    table = np.random.default_rng(0).integers(0, 100, (2_000, 6))
    rules = [ht.Forbidden({c: [ht.Range(high=6), ht.Range(low=8)]}) for c in range(6)]
    model = fit(table, rules, dict.fromkeys(range(6), ht.Integer(0, 99)), method=method)
    assert (model.sample(300, 1) == 7).all(axis=None)


@pytest.mark.parametrize("dtype", ["uint8", "int64", "float64"])
def test_the_legal_values_may_be_ones_that_no_row_had(dtype):
    table = {"x": (np.arange(4_000) % 3).astype(dtype)}
    rules = [ht.Forbidden({"x": ht.Range(high=197)})]
    assert set(fit(table, rules, {"x": ht.Integer(0, 200)}, 9).sample(99, 1)["x"]) == {
        198,
        199,
        200,
    }


def test_a_small_legal_region_keeps_the_models_links():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 10, (8_000, 8))).add_prefix("c")
    table["kind"] = table["twin"] = rng.choice(["a", "b"], 8_000, p=[0.7, 0.3])
    pairs = pairwise(table.columns[:8])
    rules = [
        ht.Forbidden({a: n, b: [*range(n), *range(n + 1, 10)]}) for a, b in pairs for n in range(10)
    ]
    model = fit(table, rules, dict.fromkeys(table.columns[:8], ht.Integer(0, 9)), 5, method="mst")
    rows = model.sample(3_000, 1)
    assert (rows.iloc[:, :8].nunique(axis=1) == 1).all()
    assert rows["c0"].nunique() == 10
    assert (rows["kind"] == rows["twin"]).mean() > 0.97
    assert (rows["kind"] == "a").mean() == pytest.approx(0.7, abs=0.04)
    given = pd.DataFrame({"c3": range(10)})
    assert list(model.sample(seed=1, given=given)["c7"]) == list(range(10))


def test_a_rule_too_wide_for_one_table():
    table = np.zeros((4_000, 24), bool)
    rules = [ht.Forbidden(dict.fromkeys(range(24), False))]
    assert fit(table, rules, epsilon=1e4, method="independent").sample(500, 1).any(axis=1).all()


@pytest.mark.parametrize("kind", [ht.Integer, ht.Real])
def test_ordered_columns_that_barely_overlap(kind):
    rng = np.random.default_rng(0)
    table = {"a": rng.uniform(10**8, 10**9, 4_000), "b": rng.uniform(0, 10**8, 4_000)}
    columns = {"a": kind(10**8 - 2, 10**9), "b": kind(0, 10**8)}
    model = fit(pd.DataFrame(table)[:0], [ht.Ordered("a", "b")], columns, method="independent")
    rows = model.sample(500, 1)
    assert (rows["a"] <= rows["b"]).all()


def test_a_long_chain_of_ordered_columns():
    table = np.random.default_rng(0).random((3_000, 10))
    rules = [ht.Ordered(a, b) for a, b in pairwise(range(10))]
    rows = fit(table, rules, method="independent").sample(500, 1)
    assert (np.diff(rows, axis=1) >= 0).all()


def test_rules_that_contradict_each_other_are_an_error():
    table = np.random.default_rng(0).random((2_000, 3)) < 0.5
    rules = [
        ht.Forbidden({a: v, b: v}) for a, b in combinations(range(3), 2) for v in (False, True)
    ]
    with pytest.raises(ht.OptionError, match="rules leave no rows"):
        fit(table, rules).sample(5)
