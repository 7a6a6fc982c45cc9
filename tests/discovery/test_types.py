import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hushtable as ht
from hushtable.accounting.cost import fit_cost

both_ways = pytest.mark.parametrize("as_text", [False, True])


@both_ways
def test_labels_that_look_like_numbers_or_gaps_stay_labels(fit, as_text):
    labels = ["007", "070", "7", "NA", "None"]
    assert set(fit({"code": labels * 600}, as_text=as_text).sample()["code"]) == set(labels)


def test_stray_case_and_spaces_fold_onto_the_usual_spelling(fit):
    cells = ["New York"] * 1_500 + ["new  york ", "NEW YORK"] * 300 + ["mW", "MW", "東京"] * 600
    counts = fit({"x": cells}).marginal("x")
    assert set(counts.index) == {"New York", "mW", "MW", "東京"}
    assert counts["New York"] == pytest.approx(2_100, abs=50)


def test_rare_labels_share_a_placeholder_at_their_rate(fit):
    model = fit({"x": ["common"] * 4_000 + [f"rare {i // 2}" for i in range(1_000)]})
    shares = model.sample()["x"].value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"common": 0.8, "(other)": 0.2}, abs=0.01)
    assert "column 'x' has labels that are too rare" in model.notes[0]


@pytest.mark.parametrize(("other", "expected"), [(None, {"a", "(other)"}), (False, {"a"})])
def test_labels_left_out_of_a_declaration_are_never_released(fit, other, expected):
    model = fit({"x": ["a", "a", "b"] * 1_000}, schema={"x": ht.Categorical(["a"], other=other)})
    assert set(model.sample()["x"]) == expected
    assert re.match("About 3.% of column 'x'", model.notes[0])


@both_ways
def test_dates_come_back_as_dates(fit, as_text):
    days = pd.to_datetime(["2001-02-03", "1961-12-31", None] * 1_500)
    rows = fit({"day": days, "x": 1}, as_text=as_text).sample()["day"]
    assert rows.dtype.kind == "M"
    assert rows.isna().mean() == pytest.approx(1 / 3, abs=0.02)
    assert rows.isin(days).mean() > 0.98


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"])
def test_date_spellings_give_the_same_dates(fit, spelling):
    days = pd.date_range("2021-03-01", "2021-04-30").repeat(60)
    rows = fit({"day": days.strftime(spelling)}, as_text=True).sample()["day"]
    assert rows.isin(days).mean() > 0.9


@pytest.mark.parametrize(
    ("cells", "option", "expected"),
    [
        (["01/02/2024"], {"day_first": True}, pd.Timestamp("2024-02-01")),
        (["1,250"], {"decimal": ","}, 1.25),
        (["1,250"], {"decimal": "."}, 1250),
        (["1.250", "1.250", "980"], {"decimal": ","}, 1250),
    ],
)
def test_an_ambiguous_spelling_names_the_option_that_settles_it(fit, cells, option, expected):
    with pytest.raises(ht.InputError, match=f"column 'x' .* pass {next(iter(option))}="):
        fit({"x": cells * 4_000}, as_text=True)
    assert fit({"x": cells * 4_000}, as_text=True, **option).sample()["x"].mode()[0] == expected


def test_separators_of_thousands_leave_integers(fit, rng):
    cells = [f"{value:,}" for value in rng.integers(1, 3_000_000, 4_000)]
    rows = fit({"x": cells}, as_text=True).sample()["x"]
    assert rows.dtype == np.int64
    assert rows.mean() == pytest.approx(1.5e6, rel=0.05)


@pytest.mark.parametrize("marker", ["?", "N", "90+"])
def test_a_numeric_column_keeps_its_marker_and_its_numbers(fit, rng, marker):
    cells = np.where(rng.random(5_000) < 0.2, marker, rng.integers(20, 80, 5_000).astype(str))
    rows = fit({"x": cells}, as_text=True).sample()["x"]
    assert (rows == marker).mean() == pytest.approx(0.2, abs=0.02)
    assert rows[rows != marker].astype(int).mean() == pytest.approx(49.5, abs=1.5)


def test_cells_that_do_not_parse_are_noted(fit):
    model = fit({"x": ["1", "2", "3", "?"] * 1_000}, as_text=True, schema={"x": ht.Integer(0, 5)})
    assert re.match(r"About 2\d.\d% of column 'x' does not parse", model.notes[0])


def test_timestamps_keep_their_grain_and_zone(fit):
    hours = pd.date_range("2013-01-01", periods=8_000, freq="h", tz="Asia/Kolkata")
    rows = fit({"at": hours}).sample()["at"]
    assert rows.dtype == hours.dtype
    assert (rows.dt.minute == 0).all()
    assert rows.nunique() > 3_000
    assert (rows.dt.year == 2013).mean() > 0.98


@both_ways
def test_keys_are_fresh_and_unique(fit, as_text):
    columns = {"k": [f"k{i:03}" for i in range(1, 5_001)], "user_id": np.arange(5_000) + 10**6}
    rows = fit(columns, as_text=as_text).sample(7_000)
    for name, keys in columns.items():
        assert rows[name].is_unique
        assert not rows[name].isin(keys).any()


def test_free_text_is_never_copied(fit):
    model = fit({"story": [f"person {i} said a number of things" for i in range(3_000)]})
    assert set(model.sample()["story"]) == {"(other)"}
    assert "free text" in model.notes[0]


def test_names_order_and_kinds_of_dtype_come_back(fit):
    dtypes = {
        1: ([1, None], "Int32"),
        0: ([0.5, 1.25], "float32"),
        "flag": ([True, None], "boolean"),
        "small": ([3, 200], "uint8"),
        "arrow": ([1, None], "int64[pyarrow]"),
        "text": (["a", None], "string"),
        "object": (["a", "b"], object),
        "day": ([0, 400], pd.ArrowDtype(pa.date32())),
        "time": (["2020-01-01 10:00", None], "datetime64[ns]"),
        "wait": ([60, 90], "timedelta64[s]"),
        "level": (["low", "high"], pd.CategoricalDtype(["high", "low"])),
    }
    table = pd.DataFrame({name: pd.Series(v * 2_000, dtype=d) for name, (v, d) in dtypes.items()})
    rows = fit(table, 5).sample()
    assert list(rows.dtypes.items()) == list(table.dtypes.items())
    assert rows.isin(table.to_dict("list")).drop(columns=["day", "time"]).mean().min() > 0.4


@both_ways
def test_an_empty_and_a_constant_column(fit, as_text):
    rows = fit({"gone": np.nan, "same": [7] * 3_000, "word": "a"}, as_text=as_text).sample()
    assert rows["gone"].isna().all()
    assert set(rows["same"]) == {7}
    assert set(rows["word"]) == {"a"}


@both_ways
@pytest.mark.parametrize("method", ["auto", "privbayes", "mwem", "mst", "aim", "independent"])
def test_a_table_with_no_rows(fit, as_text, method):
    table = pd.DataFrame({"a": [1], "b": ["x"], "c": [pd.Timestamp(0)]}).iloc[:0]
    model = fit(table, as_text=as_text, method=method)
    assert model.sample(5).shape == (5, 3)
    assert "Noise dominates" in model.notes[-1]


def test_a_declared_label_that_never_occurs(fit):
    model = fit({"x": ["a"] * 2_000}, schema={"x": ht.Categorical(["a", "b"])})
    assert model.marginal("x")["b"] < 30


def test_pure_privacy_finds_numbers_but_needs_labels_declared(fit, rng):
    columns = {"x": rng.integers(100, 200, 8_000), "kind": ["a", "b"] * 4_000}
    with pytest.raises(ht.SchemaError, match="labels of column 'kind' cannot be discovered"):
        fit(columns, as_text=True, delta=0)
    model = fit(columns, as_text=True, delta=0, schema={"kind": ht.Categorical(["a", "b"])})
    assert model.sample()["x"].mean() == pytest.approx(149.5, abs=4)


def test_many_distinct_floats_get_few_bins(fit, rng):
    model = fit(rng.normal(size=(5_000, 3)), method="mwem")
    assert len(model.marginal([0, 1, 2])) < 40**3
    assert model.sample().nunique().min() > 4_000


def test_mwem_on_a_domain_too_large_to_list(fit, rng):
    schema = dict.fromkeys(range(12), ht.Categorical(range(50)))
    rows = fit(rng.integers(0, 50, (2_000, 12)), schema=schema, method="mwem").sample(100)
    assert rows.isin(range(50)).all(axis=None)


@pytest.mark.parametrize("method", ["privbayes", "independent"])
def test_a_very_wide_table(fit, rng, method):
    model = fit(rng.random((100, 1_200)) < 0.5, method=method)
    assert model.sample(3).shape == (3, 1_200)
    with pytest.raises(ht.LimitError, match="fewer columns"):
        model.marginal(range(1_200))


def test_too_many_columns_are_refused(fit):
    with pytest.raises(ht.LimitError, match="at most 2,000 columns"):
        fit(np.zeros((1, 2_001)))


@pytest.mark.parametrize("epsilon", [1e-4, 1e-2, 10, 1e3])
def test_extreme_budgets_are_spent_in_full(fit, epsilon):
    model = fit({"x": [1.5, 2.5] * 50, "y": "a"}, epsilon)
    spent = sum(step.cost for step in model.receipt.steps)
    assert spent == pytest.approx(fit_cost(epsilon, 1e-9).rho, rel=1e-6)
    assert len(model.sample(5)) == 5


def test_amounts_with_a_currency_sign_are_numbers_and_not_keys(fit, rng):
    cells = [f"${value:,.2f}" for value in rng.uniform(0, 5_000, 4_000)]
    assert fit({"x": cells}, as_text=True).sample()["x"].mean() == pytest.approx(2_500, rel=0.05)


def test_true_and_false_are_booleans_in_a_file_and_keep_their_spelling_in_text(fit):
    cells = {"x": pd.Series(["True", "False"] * 1_000, dtype="string")}
    assert fit(cells, as_text=True).sample()["x"].dtype == bool
    assert set(fit(cells).sample()["x"]) == {"True", "False"}


def test_the_date_that_stands_for_never_is_kept(fit):
    rows = fit({"until": ["9999-12-31", "2020-05-17"] * 2_000}, as_text=True).sample()["until"]
    assert (rows == pd.Timestamp("9999-12-31")).mean() == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("value", [2**63 - 1, -(2**63), 1.7e308, 5e-324, pd.Timestamp.max])
def test_the_ends_of_a_type_fit_and_sample(fit, value):
    table = pd.DataFrame({"x": [value] * 2_000})
    rows = fit(table).sample()
    assert rows.dtypes.equals(table.dtypes)
    assert rows["x"].notna().all()
