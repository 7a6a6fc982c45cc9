"""`Computed`, `Near` and `Ordered` as users declare them, and the parser of formulas."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.features.formula import MAX_LENGTH, parse

ROWS = 3_000
VALUES = {"a": 7.0, "b": 2.0, "net pay": 10.0, "µg": 3.0, "day": 19_782.75}  # 2024-02-29 18:00


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a - b - 1", 4),
        ("-a ** 2 / b", -24.5),
        ("a // b + a % b", 4),
        ("'net pay' * µg", 30),
        ("round(a / 3, 1) + min(a, b)", 4.3),
        ("a >= 7", 1),
        ("year(day) + month(day) + day(day) + weekday(day) + hour(day)", 2024 + 2 + 29 + 3 + 18),
        ("age(date(2000, 3, 1), day)", 23),
        ("a / (b - 2)", np.nan),
        ("exp(day) + year(exp(day)) + date(day ** 9, 1, 1)", np.nan),
    ],
)
@pytest.mark.filterwarnings("error")
def test_arithmetic(text, value):
    np.testing.assert_allclose(parse(text).evaluate(lambda name: np.array([VALUES[name]])), value)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "a.real",
        "a[0]",
        "lambda: a",
        "open(a)",
        "a if b else 1",
        "a < b < 3",
        "3",
        "a +",
        "",
        "a\0",
        "(" * 900 + "a",
        "a + 1e999",
    ],
)
def test_anything_else_is_refused(text, tmp_path):
    with pytest.raises(ht.SchemaError):
        ht.Computed("x", text)


def test_a_formula_works_up_to_its_limit():
    text = "a" + " + a" * (MAX_LENGTH // 4 - 1)
    assert parse(text).evaluate(lambda _: np.ones(1)) == MAX_LENGTH // 4
    with pytest.raises(ht.SchemaError, match="at most 4,000"):
        parse(text + " + a")


def test_a_schema_file_cannot_run_code(tmp_path):
    formula = f"open({str(tmp_path / 'ran')!r}, 'w')"
    (tmp_path / "s.toml").write_text(
        f"[[rules]]\ntype = 'computed'\ncolumn = 'a'\nformula = '''{formula}'''"
    )
    with pytest.raises(ht.SchemaError, match="cannot hold"):
        ht.Schema.load(tmp_path / "s.toml")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("rules", "problem"),
    [
        ([ht.Computed("a", "b"), ht.Computed("b", "a + 1")], "follow from each other"),
        ([ht.Computed("a", "b"), ht.Near("a", "b")], "two rules give"),
        ([ht.Computed("a", "a + b")], "twice"),
        ([ht.Computed("a", "c")], "'c'"),
        ([ht.Computed("a", "ward")], "needs numbers"),
    ],
)
def test_rules_that_cannot_work_are_refused_free(fit, rules, problem):
    accountant = ht.Accountant(1, 1e-6)
    with pytest.raises(ht.SchemaError, match=problem):
        fit({"a": [1, 2], "b": [3, 4]}, rules=rules, accountant=accountant)
    assert not accountant.entries


@pytest.mark.parametrize("method", ["auto", "mst", "independent"])
def test_declared_formulas_hold_though_the_real_rows_break_them(fit, rng, method):
    came = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D"))
    real = {"came": came, "went": came + pd.Timedelta("4D"), "age": rng.integers(0, 90, ROWS)}
    real |= {
        "nights": rng.integers(1, 9, ROWS),
        "is_old": rng.random(ROWS) < 0.5,
        "bill": rng.gamma(3, 200, ROWS).round(2),
    }
    rules = [
        ht.Computed("went", "came + nights"),
        ht.Computed("is_old", "age >= 65"),
        ht.Computed("bill", "(went - came) * 99.5"),
    ]
    rows = fit(real, 2, rules, method=method).sample(seed=0)
    assert ((rows["went"] - rows["came"]).dt.days == rows["nights"]).all()
    assert (rows["is_old"] == (rows["age"] >= 65)).all()
    assert (rows["bill"] == rows["nights"] * 99.5).all()


def test_a_formula_keeps_to_declared_bounds_and_other_rules(fit, rng):
    a, b = rng.integers(0, 100, (2, ROWS))
    rules = [ht.Computed("sum", "a + b"), ht.Forbidden({"sum": (90, 110)})]
    model = fit({"a": a, "b": b, "sum": a + b}, 2, rules, {"sum": ht.Integer(20, 150)})
    rows = model.sample(seed=0)
    assert (rows["sum"] == rows["a"] + rows["b"]).all()
    assert (rows["sum"].between(20, 89) | rows["sum"].between(111, 150)).all()
    with pytest.raises(ht.OptionError, match="no rows"):
        model.sample(given=pd.DataFrame({"a": [10], "b": [20], "sum": [70]}))


@pytest.mark.parametrize("strict", [False, True])
def test_an_order_keeps_a_short_stay_short(fit, rng, strict):
    came = pd.Series(
        pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 20_000, ROWS), "h")
    )
    real = {"came": came, "went": came + pd.to_timedelta(rng.poisson(3, ROWS), "h")}
    rows = fit(real, rules=[ht.Ordered("came", "went", strict)]).sample(seed=0)
    hours = (rows["went"] - rows["came"]) / pd.Timedelta("1h")
    assert hours.min() == strict
    assert hours.mean() == pytest.approx(3, abs=0.4)


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_many_declared_features_stay_within_a_small_budget(fit, rng, delta):
    real = {f"v{place}": rng.normal(50, 9, 600).round(1) for place in range(60)}
    rules = [ht.PerLabel(f"v{place}", by="ward") for place in range(30)]
    rules += [ht.Near(f"v{place}", f"v{place - 30}") for place in range(30, 60)]
    assert len(fit(real, 0.3, rules, delta=delta, method="mst").sample(50, seed=0)) == 50
