"""Tables at the ends of what a fit takes: very few rows, and very many labels."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.columns.types import MAX_LABELS
from hushtable.demo import residents
from hushtable.estimation import blend, splitting
from hushtable.methods import METHODS

LONG = dict.fromkeys("ab", ht.Categorical(range(MAX_LABELS)))
MODEST_CELLS = 5_000_000


def long_table(rows):
    rng = np.random.default_rng(0)
    return pd.DataFrame({name: rng.integers(0, MAX_LABELS, rows) for name in "ab"})


def cells(model):
    return sum(n.cells for part in model.release.tables for n in part.blend.networks)


@pytest.mark.parametrize("seed", [8, 481])
def test_a_small_table_fits(seed):
    table = residents(30 + seed % 90, seed)
    assert len(ht.fit(table, 1, method="independent", insecure_seed=seed).sample(5)) == 5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("epsilon", "delta"), [(1, 1e-9), (30, 0)])
def test_two_columns_with_the_most_labels(method, epsilon, delta, tmp_path):
    model = ht.fit(long_table(50_000), epsilon, delta, schema=LONG, method=method, insecure_seed=1)
    assert cells(model) < MODEST_CELLS
    model.save(tmp_path / "m")
    rows = ht.load(tmp_path / "m").sample(2_000, 1)
    assert rows["a"].mean() == pytest.approx(MAX_LABELS / 2, rel=0.1)


@pytest.mark.parametrize(
    "method", [ht.PrivBayes(structure={"a": ["b"]}), ht.MWEM(queries=[{"a": 1, "b": [1, 2]}])]
)
def test_settings_that_pair_two_long_columns(method):
    model = ht.fit(long_table(50_000), 30, schema=LONG, method=method, insecure_seed=1)
    assert model.sample(2_000, 1)["a"].nunique() > 1_500


def test_two_long_columns_with_gaps_and_a_rule():
    table = long_table(100_000).astype("Int64")
    table[:20_000] = None
    schema = ht.Schema(LONG, [ht.FixedBy("a", by="b")])
    rows = ht.fit(table, 100, schema=schema, insecure_seed=1).sample(20_000, 1)
    assert rows.groupby("b")["a"].nunique().max() == 1
    assert rows["a"].nunique() > 5_000


def test_sites_with_long_columns_combine():
    schemas = [{"a": ht.Categorical(range(n, n + 50_000))} for n in (0, 10_000, 30_000)]
    table = long_table(5_000)[["a"]]
    models = [ht.fit(table, 9, schema=own, insecure_seed=1) for own in schemas]
    assert len(ht.combine(models[:2]).marginal("a")) >= 60_000
    with pytest.raises(ht.LimitError, match="too many bins or labels"):
        ht.combine(models)


@pytest.mark.parametrize("method", ["auto", "mst", "privbayes"])
def test_a_link_to_a_long_public_table(method, tmp_path):
    rng = np.random.default_rng(0)
    tables = {
        "users": pd.DataFrame({"id": range(10_000)}),
        "orders": pd.DataFrame(
            rng.integers(0, [10_000, 20_000], (20_000, 2)), columns=["user", "item"]
        ),
        "items": pd.DataFrame({"id": range(20_000)}),
    }
    links = [ht.Link("orders.user", "users.id"), ht.Link("orders.item", "items.id")]
    options = {"links": links, "public": ["items"], "method": method, "insecure_seed": 1}
    database = ht.fit_tables(tables, 1, person_table="users", **options)
    assert cells(database) < MODEST_CELLS
    database.save(tmp_path / "m")
    assert ht.load(tmp_path / "m").sample(500, 1)["orders"]["item"].between(0, 19_999).all()


def test_both_ways_of_splitting_codes_give_one_distribution(monkeypatch):
    rng = np.random.default_rng(0)
    tables = [([0], rng.random(2)), ([0, 1], rng.random(18)), ([1, 2], rng.random(18))]
    model = blend.Blend.of(ht._core.Network([2, 9, 2], tables))
    splits = {1: splitting.Split(np.arange(20, dtype=np.uint16) % 9, rng.random(20))}
    hidden = model.split(splits)
    monkeypatch.setattr(splitting, "_SMALL_SPLIT", 0)
    direct = model.split(splits)
    assert [len(own.networks[0].sizes) for own in (hidden, direct)] == [4, 3]
    np.testing.assert_allclose(hidden.marginal([0, 1, 2]), direct.marginal([0, 1, 2]))
