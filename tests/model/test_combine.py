import numpy as np
import pandas as pd
import pytest

import hushtable as ht

SCHEMA = {"age": ht.Integer(0, 120), "ward": ht.Categorical(["a", "b", "c"])}


def site(rows, ages, ward, epsilon=1, schema=SCHEMA, **options):
    table = pd.DataFrame({"age": np.random.default_rng(0).integers(*ages, rows), "ward": ward})
    return ht.fit(table, epsilon, schema=schema, method="mst", **{"insecure_seed": 1} | options)


def test_sites_are_weighted_by_size_and_keep_their_links(tmp_path):
    sites = [site(3_000, (0, 18), "a"), site(9_000, (50, 90), "b")]
    ht.combine(sites).save(tmp_path / "pooled.model")
    pooled = ht.load(tmp_path / "pooled.model")
    rows = pooled.sample(seed=1)
    assert pooled.rows == pytest.approx(12_000, abs=150)
    assert (rows["ward"] == "a").mean() == pytest.approx(0.25, abs=0.02)
    assert ((rows["age"] < 30) == (rows["ward"] == "a")).mean() > 0.97
    for condition in ({"age": (10, 60)}, {"ward": "b", "age": 70}):
        assert pooled.count(condition) == pytest.approx(
            sum(s.count(condition) for s in sites), 0.01
        )
    assert pooled.sample(500, 1, {"ward": "a"})["age"].median() < 18


def test_discovered_labels_and_bounds_are_pooled():
    pooled = ht.combine([site(4_000, (0, 18), "a", 2, None), site(4_000, (50, 90), "z", 2, None)])
    assert pooled.schema["ward"].labels == ("a", "z")
    assert pooled.schema["age"].low < 5 < 85 < pooled.schema["age"].high


def test_the_receipt_covers_shared_and_separate_people():
    sites = [site(500, (0, 9), "a", epsilon, insecure_seed=None) for epsilon in (1, 2, 0.5)]
    receipt = ht.combine([ht.combine(sites[:2]), sites[2]]).receipt
    assert (receipt.epsilon, len(receipt.sites)) == (3.5, 3)
    assert "(ε=2, δ=1e-09) if the sites share no people" in str(receipt)
    assert not ht.combine([sites[0], site(500, (0, 9), "a")]).receipt.private


def test_models_that_do_not_match_are_refused(model):
    first = site(500, (0, 9), "a")
    with pytest.raises(ht.OptionError, match="different columns"):
        ht.combine([first, model])
    with pytest.raises(ht.OptionError, match="disagree on column 'age'"):
        ht.combine([first, site(500, (0, 9), "a", schema=SCHEMA | {"age": ht.Real(0, 9)})])
    for bad in ([], first, ["people.model"]):
        with pytest.raises(ht.OptionError, match="list of models"):
            ht.combine(bad)
