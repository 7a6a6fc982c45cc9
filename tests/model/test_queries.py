from datetime import date

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.demo import residents

CONDITIONS = [
    ({"housing": "owned"}, "housing == 'owned'"),
    ({"housing": ("owned", "shared"), "pets": [0, 2]}, "housing != 'rented' and pets in [0, 2]"),
    ({"age": 30}, "age == 30"),
    ({"age": range(30, 41), "income": 0}, "30 <= age <= 40 and income == 0"),
    ({"income": (20_000.5, 31_234.56)}, "20_000.5 <= income <= 31_234.56"),
    ({"income": [None, ht.Range(low=70_000)]}, "income != income or income >= 70_000"),
    ({"income": np.nan, "age": ht.Range(high=24.5)}, "income != income and age < 25"),
    ({"age": pd.Interval(30, 40)}, "30 < age <= 40"),
    ({"moved_in": ("2020-02-03", date(2022, 1, 1))}, "'2020-02-03' <= moved_in <= '2022-01-01'"),
]


def summary(rows):
    numbers = rows[["age", "income", "pets"]].fillna(0) / [15, 25_000, 1]
    return [*numbers.mean(), (rows["housing"] == "owned").mean(), rows["moved_in"].isna().mean()]


@pytest.mark.parametrize(("conditions", "query"), CONDITIONS)
def test_conditions_agree_with_filtering(model, many, conditions, query):
    expected, rows = many.query(query), model.sample(20_000, 1, conditions)
    assert len(rows.query(query)) == 20_000
    assert summary(rows) == pytest.approx(summary(expected), abs=0.05)
    share = model.count(conditions) / model.rows
    assert share * len(many) == pytest.approx(len(expected), abs=5 * len(expected) ** 0.5)


def test_a_frame_is_completed_row_by_row(model, many):
    given = pd.DataFrame({"housing": ["owned", "shared"] * 5_000, "age": [60, 22] * 5_000})
    given.index += 100
    rows = model.sample(seed=1, given=given)
    pd.testing.assert_frame_equal(rows[given.columns], given)
    for query in ("housing == 'owned' and age == 60", "housing == 'shared' and age == 22"):
        assert summary(rows.query(query)) == pytest.approx(summary(many.query(query)), abs=0.08)


def test_given_cells_come_back_as_they_were(model):
    given = residents(300, seed=5)[["income", "moved_in"]]
    given.loc[0, "income"] = 9e9
    pd.testing.assert_frame_equal(model.sample(given=given)[given.columns], given)
    assert model.sample(given=given.iloc[:0]).shape == (0, 7)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"housing": "castle"}, "no row of this model has housing"),
        ({"age": 500}, "no row"),
        ({"age": 30.5}, "no row"),
        ({"age": 10**400}, "no row"),
        ({"age": (40, 30)}, "no row"),
        ({"age": None}, "no row"),
        ({"age": []}, "no row"),
        ({"agee": 30}, "did you mean 'age'"),
        ({"age": ht.Range(low="old")}, "not a number"),
        ({"housing": ht.Range(1, 2)}, "does not apply to labels"),
        ({"moved_in": 2020}, "not a date"),
        (pd.DataFrame({"housing": ["castle"] * 3}), "value of 'housing' that this model lacks"),
        (pd.DataFrame({"age": [1, 2, 1e30]}), "lacks"),
        (pd.DataFrame({"age": [1, 2, None]}), "lacks"),
        (pd.DataFrame({"age": [30]}), "leave n out"),
    ],
)
def test_an_impossible_condition_is_a_clear_error(model, given, message):
    with pytest.raises(ht.Error, match=message):
        model.sample(3, given=given)


def test_a_marginal_agrees_with_counting_rows_and_with_count(model, many):
    counts = model.marginal(["housing", "age"])
    assert counts.sum() == pytest.approx(model.rows)
    assert model.count({}) == pytest.approx(model.rows)
    for (housing, ages), count in counts.iloc[::7].items():
        assert model.count({"housing": housing, "age": ages}) == pytest.approx(count)
        low, high = (ages.left, ages.right) if isinstance(ages, pd.Interval) else (ages, ages)
        share = ((many["housing"] == housing) & many["age"].between(low, high)).mean()
        assert share * model.rows == pytest.approx(count, abs=20)


@pytest.mark.parametrize("columns", [[], ["age", "age"], "height", None])
def test_a_marginal_needs_different_known_columns(model, columns):
    with pytest.raises(ht.OptionError):
        model.marginal(columns)


def test_measurements_are_labelled_and_as_noisy_as_they_say(model):
    real = residents()["housing"].value_counts()
    frames = [frame for frame in model.measurements if frame.index.names == ["housing"]]
    assert frames
    for frame in frames:
        assert ((frame["count"] - real).abs() < 5 * frame["sigma"]).all()
    # A spanning tree, over all the features but the one that a formula gives.
    features = len(model.release.tables[0].features)
    assert sum(frame.index.nlevels == 2 for frame in model.measurements) in (
        features - 2,
        features - 1,
    )


def test_the_structure_lists_parents_before_their_children(model):
    order = list(model.structure)
    assert sorted(order) == sorted(residents(1).columns)
    for column, parents in model.structure.items():
        assert set(parents) <= set(order[: order.index(column)])


def test_a_seed_repeats_a_sample_in_frames_and_files(model, tmp_path):
    rows = model.sample(500, seed=3)
    model.write(tmp_path / "rows.parquet", 500, seed=3)
    assert pd.read_parquet(tmp_path / "rows.parquet").astype(rows.dtypes).equals(rows)
    assert not rows.equals(model.sample(500))


def test_a_sample_of_the_usual_size_is_balanced_and_in_random_order(model):
    rows = model.sample(seed=1)
    assert len(rows) == model.rows
    assert (rows["housing"].value_counts() - model.marginal("housing")).abs().max() < 25
    assert abs(rows["age"].autocorr()) < 0.04


@pytest.mark.parametrize("options", [{"n": -1}, {"n": 1.5}, {"seed": -1}, {"n": 10**12}])
def test_bad_sizes_and_seeds_are_refused(model, options):
    with pytest.raises((ht.OptionError, ht.LimitError)):
        model.sample(**options)
