import numpy as np
import pandas as pd
import pytest

import hushtable as ht

RULES = [
    ht.Forbidden({"age": ht.Range(high=14), "status": ["married", None]}),
    ht.FixedBy("region", by="town"),
    ht.Ordered("start", "end"),
]


def people(rows):
    rng = np.random.default_rng(0)
    age, town = rng.integers(0, 90, rows), rng.integers(0, 6, rows)
    start = np.datetime64("2020-01-01") + rng.integers(0, 900, rows).astype("timedelta64[D]")
    adult = rng.choice(np.array(["married", "single", None]), rows)
    return pd.DataFrame(
        {
            "age": age,
            "status": np.where(age < 15, "single", adult),
            "town": np.array(list("abcdef"))[town],
            "region": np.where(town < 2, "north", "south"),
            "start": start,
            "end": start + rng.integers(0, 5_000, rows).astype("timedelta64[h]"),
        }
    )


def assert_obeyed(rows):
    assert not ((rows["age"] <= 14) & (rows["status"].isna() | (rows["status"] == "married"))).any()
    assert rows.groupby("town")["region"].nunique().max() == 1
    assert not (rows["start"] > rows["end"]).any()


@pytest.fixture(scope="module")
def model():
    return ht.fit(people(8_000), 2, schema=ht.Schema(rules=RULES), method="mst", insecure_seed=1)


@pytest.mark.parametrize("method", ["auto", "privbayes", "mwem", "aim", "independent"])
def test_rules_hold_under_every_method(method):
    schema = ht.Schema(rules=RULES)
    rows = ht.synthesize(people(3_000), 1, schema=schema, method=method, insecure_seed=1)
    assert_obeyed(rows)
    assert (rows["status"] == "married").any()


def test_rules_hold_when_the_real_rows_break_them():
    table = people(4_000).assign(status="married", age=lambda own: own["age"] // 3)
    table[["start", "end"]] = table[["end", "start"]]
    schema = ht.Schema(rules=RULES)
    assert_obeyed(ht.synthesize(table, 2, schema=schema, method="mst", insecure_seed=1))


def test_rules_keep_the_shares_and_the_true_mapping(model):
    rows = model.sample(20_000, seed=1)
    assert (rows["age"] <= 14).mean() == pytest.approx(15 / 90, abs=0.025)
    assert ((rows["region"] == "north") == rows["town"].isin(["a", "b"])).all()


def test_rules_hold_in_files_after_saving_and_under_conditions(model, tmp_path):
    model.save(tmp_path / "people.model")
    loaded = ht.load(tmp_path / "people.model")
    loaded.write(tmp_path / "rows.parquet", 5_000, seed=1)
    assert_obeyed(pd.read_parquet(tmp_path / "rows.parquet"))
    rows = loaded.sample(2_000, 1, {"age": ht.Range(10, 16), "region": "north"})
    assert_obeyed(rows)
    assert set(rows["town"]) == {"a", "b"}
    assert_obeyed(loaded.sample(seed=1, given=people(500)[["age"]]))


def test_counts_know_the_rules(model):
    assert model.count({"age": (0, 14), "status": "married"}) == 0
    assert model.marginal(["town", "region"])["a", "south"] == 0


@pytest.mark.parametrize(
    "given",
    [
        {"age": 3, "status": "married"},
        {"town": "a", "region": "south"},
        pd.DataFrame({"age": [40, 3], "status": "married"}),
    ],
)
def test_a_condition_against_the_rules_is_an_error(model, given):
    with pytest.raises(ht.OptionError, match=r"no rows? "):
        model.sample(2, 1, given)


def test_a_rule_that_matches_nothing_is_noted():
    schema = ht.Schema(rules=[ht.Forbidden({"status": "maried", "town": ht.Range(1, 2)})])
    model = ht.fit(people(4_000), 2, schema=schema, method="independent", insecure_seed=1)
    assert sum("check its spelling" in note for note in model.notes) == 2


def test_order_holds_across_time_zones(tmp_path):
    start = pd.date_range("2024-01-01", periods=4_000, freq="min", tz="Asia/Tokyo")
    table = pd.DataFrame({0: start, 1: (start + pd.Timedelta("3h")).tz_convert("America/Lima")})
    schema = ht.Schema(rules=[ht.Ordered(0, 1)])
    ht.fit(table, 3, schema=schema, method="mst", insecure_seed=1).save(tmp_path / "m")
    rows = ht.load(tmp_path / "m").sample(seed=1)
    assert (rows[0] <= rows[1]).all()
    assert (rows[1] - rows[0]).median() < pd.Timedelta("8h")
