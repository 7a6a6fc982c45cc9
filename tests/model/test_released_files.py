"""Files saved by released versions open, whole, in every later one. Never regenerate them."""

from pathlib import Path

import pytest

import hushtable as ht

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_model_of_format_1_opens_whole():
    model = ht.load(FIXTURES / "model-format-1.model")
    assert (model.rows, model.receipt.epsilon, model.receipt.delta) == (6_006, 1, 1e-9)
    assert (len(model.receipt.steps), len(model.measurements)) == (26, 15)
    assert model.schema["age"] == ht.Integer(16, 87, missing=False)
    assert model.schema["moved_in"] == ht.Datetime("1997-01-01", "2025-12-31", True, grain="day")
    assert model.schema.rules == (ht.Forbidden({"age": ht.Range(high=20), "housing": "owned"}),)
    expected = {"owned": 3_166, "rented": 2_158, "shared": 682}
    assert model.marginal("housing").to_dict() == pytest.approx(expected, abs=20)
    rows = model.sample(seed=0)
    assert list(rows) == ["age", "income", "housing", "pets", "moved_in", "id"]
    assert rows["housing"].dtype == "category"
    assert rows["id"].is_unique


def test_a_mixture_of_format_1_opens_whole():
    model = ht.load(FIXTURES / "mixture-format-1.model")
    assert 256 in model.release.tables[0].blend.networks[-1].sizes
    assert model.count({"a": 0, "f": 0}) == pytest.approx(3_089.60, abs=0.01)
    assert (model.sample(9_000, given={"a": 0}, seed=0)["f"] == 0).mean() > 0.4


def test_a_database_of_format_1_opens_whole():
    database = ht.load(FIXTURES / "database-format-1.model")
    assert (database.people, database.receipt.unit) == (
        3_001,
        "each person, using at most 3 of orders",
    )
    tables = database.sample(seed=0)
    assert tables["products"].to_dict("list") == {"id": [10, 20], "name": ["tea", "jam"]}
    assert tables["orders"]["user"].isin(tables["users"]["id"]).all()
    assert len(tables["orders"]) == pytest.approx(4_500, rel=0.05)


def test_public_decimals_that_format_1_rounded_still_open():
    prices = ht.load(FIXTURES / "decimals-format-1.model").sample(1)["b"]["p"]
    assert prices.dropna().tolist() == pytest.approx([0.1, 12345678901234567890.25, 1e30])


def test_a_model_of_format_2_opens_whole():
    model = ht.load(FIXTURES / "model-format-2.model")
    assert (model.rows, len(model.receipt.steps), len(model.measurements)) == (5_997, 25, 26)
    assert model.schema["moved_in"] == ht.Datetime("1989-12-31", "2025-12-31", True, grain="day")
    assert (model.schema.rules, model.schema.constant) == ((ht.Ordered("pets", "age"),), ("sex",))
    expected = {"owned": 3_183, "rented": 2_143, "shared": 671}
    assert model.marginal("housing").to_dict() == pytest.approx(expected, abs=20)
    assert model.sample(seed=0).groupby("patient_id")["sex"].nunique().max() == 1


def test_a_softmax_of_format_3_opens_whole():
    model = ht.load(FIXTURES / "model-format-3.model")
    assert (model.rows, len(model.measurements)) == (1_504, 8)
    assert len(model.release.tables[0].blend.networks[0].terms()) == 7
    rows = model.sample(20_000, seed=0)
    assert rows["age"].corr(rows["income"]) == pytest.approx(0.07, abs=0.02)


def test_a_database_of_format_2_opens_whole():
    database = ht.load(FIXTURES / "database-format-2.model")
    assert database.people == 3_001
    assert database.receipt.unit == "each person, using at most 2 of orders, 2 of items"
    assert database.count({"items.gift": True}) == pytest.approx(3_000, abs=30)
    tables = database.sample(seed=0)
    assert tables["products"].to_dict("list") == {"id": [10, 20], "name": ["tea", "jam"]}
    assert tables["items"]["order"].isin(tables["orders"]["id"]).all()
