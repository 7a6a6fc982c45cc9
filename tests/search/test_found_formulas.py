"""Formulas are found with no schema, in many units and shapes, and hold in the synthetic rows."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht

ROWS = 16_000


def money(rng, size=40):
    return rng.gamma(3, size, ROWS).round(2)


def dates(rng, start="2019-01-01", span=1_500, unit="D"):
    return pd.Series(pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, span, ROWS), unit))


def years_between(born, on):
    is_early = on.dt.month * 32 + on.dt.day < born.dt.month * 32 + born.dt.day
    return on.dt.year - born.dt.year - is_early


# Each is the sources, and how the last column follows from them.
FORMULAS = {
    "copy": (lambda r: {"a": money(r)}, lambda t: t.a),
    "difference": (
        lambda r: {"a": money(r, 900), "b": money(r, 80)},
        lambda t: (t.a - t.b).round(2),
    ),
    "five parts": (
        lambda r: {k: money(r) for k in "abcde"},
        lambda t: t[[*"abcde"]].sum(axis=1).round(2),
    ),
    "small counts": (lambda r: {k: r.poisson(2, ROWS) for k in "ab"}, lambda t: t.a + t.b),
    "speed": (
        lambda r: {"km": money(r), "hours": r.uniform(1, 6, ROWS).round(1)},
        lambda t: (t.km / t.hours).round(3),
    ),
    "pounds": (
        lambda r: {"kg": r.normal(75, 14, ROWS).round(1)},
        lambda t: (t.kg * 2.2046).round(1),
    ),
    "percent": (
        lambda r: {"a": money(r, 700), "rate": r.integers(2, 30, ROWS)},
        lambda t: (t.a * t.rate / 100).round(2),
    ),
    "discount": (
        lambda r: {"a": money(r), "off": r.choice([0, 0.1, 0.25], ROWS)},
        lambda t: (t.a * (1 - t.off)).round(2),
    ),
    "product and fee": (
        lambda r: {"a": money(r), "n": r.integers(1, 7, ROWS), "fee": money(r, 2)},
        lambda t: (t.a * t.n + t.fee).round(2),
    ),
    "year of birth": (lambda r: {"age": r.integers(18, 90, ROWS)}, lambda t: 2024 - t.age),
    "age at a visit": (
        lambda r: {"born": dates(r, "1935-01-01", 25_000), "seen": dates(r)},
        lambda t: years_between(t.born, t.seen),
    ),
    "age on one day": (
        lambda r: {"born": dates(r, "1935-01-01", 25_000)},
        lambda t: years_between(t.born, pd.Series(pd.Timestamp("2023-07-01"), t.index)),
    ),
    "due date": (lambda r: {"sent": dates(r)}, lambda t: t.sent + pd.Timedelta("30D")),
    "end of a call": (
        lambda r: {
            "start": dates(r, span=500_000, unit="min"),
            "minutes": r.integers(1, 200, ROWS),
        },
        lambda t: t.start + pd.to_timedelta(t.minutes, "min"),
    ),
    "month": (lambda r: {"seen": dates(r)}, lambda t: t.seen.dt.month),
    "day of a timestamp": (
        lambda r: {"at": dates(r, span=10**8, unit="s")},
        lambda t: t["at"].dt.floor("D"),
    ),
}


def agreement(made, wanted):
    if made.dtype.kind == "M":
        return (made == wanted).mean()
    return np.isclose(made, wanted, rtol=1e-3, atol=0.011).mean()


@pytest.mark.parametrize("kind", FORMULAS)
def test_a_formula_is_found_and_holds(fit, rng, kind):
    sources, formula = FORMULAS[kind]
    real = pd.DataFrame(sources(rng))
    real["result"] = formula(real)
    rows = fit(real).sample(seed=0)
    assert agreement(rows["result"], formula(rows)) > 0.97
    for name in real:
        assert abs(rows[name].mean() - real[name].mean()) < 0.1 * real[name].std()
        assert 0.85 < rows[name].std() / real[name].std() < 1.15


@pytest.mark.parametrize("method", ["auto", "aim", "mst", "mwem", "privbayes"])
def test_a_stay_far_shorter_than_a_bin_follows_its_cause(fit, rng, method):
    came, is_surgery = dates(rng, span=40_000, unit="h"), rng.random(ROWS) < 0.3
    went = came + pd.to_timedelta(np.where(is_surgery, 6, 1) + rng.integers(0, 3, ROWS), "h")
    model = fit({"went": went, "came": came, "is_surgery": is_surgery}, 3, method=method)
    rows = model.sample(seed=0)
    hours = (rows["went"] - rows["came"]) / pd.Timedelta("1h")
    assert hours.groupby(rows["is_surgery"]).mean().tolist() == pytest.approx([2, 7], abs=0.25)
    assert ht.Ordered("came", "went", strict=True) in model.schema.rules


@pytest.mark.parametrize("share", [0.4, 0.95])
def test_exceptions_keep_their_rate_and_their_cause(fit, rng, share):
    billed, is_settled = money(rng), rng.random(ROWS) < share
    paid = np.where(is_settled, billed, (billed * rng.uniform(0, 0.5, ROWS)).round(2))
    model = fit({"billed": billed, "paid": paid, "is_settled": is_settled})
    rows = model.sample(seed=0)
    in_full = rows["paid"] == rows["billed"]
    assert in_full.mean() == pytest.approx(share, abs=0.025)
    assert (in_full == rows["is_settled"]).mean() > 0.95
    (rule,) = (own for own in model.schema.rules if isinstance(own, ht.Computed))
    assert rule.share == pytest.approx(in_full.mean(), abs=0.015)


@pytest.mark.parametrize("shares", [(0, 1), (0.15, 0.2)])
def test_a_part_stays_within_its_whole(fit, rng, shares):
    whole = rng.lognormal(5, 0.8, ROWS).round(2)
    rows = fit({"whole": whole, "part": (whole * rng.uniform(*shares, ROWS)).round(2)}).sample(
        seed=0
    )
    ratios = rows["part"] / rows["whole"]
    assert ratios.between(shares[0] - 0.01, shares[1] + 0.01).mean() > 0.99
    assert ratios.mean() == pytest.approx(np.mean(shares), rel=0.1)


@pytest.mark.parametrize("cells", [(False, True), (0, 1), ("N", "Y")])
@pytest.mark.parametrize("has_none", [False, True])
def test_one_flag_is_set(fit, rng, cells, has_none):
    chosen = rng.choice(8, ROWS, p=np.arange(3, 11) / 52)
    flags = {f"by_{k}": np.take(cells, chosen == k) for k in range(has_none, 8)}
    rows = fit({**flags, "fare": money(rng) + 30 * chosen}).sample(seed=0)
    is_set = rows[list(flags)] == cells[1]
    assert is_set.sum(axis=1).between(not has_none, 1).all()
    assert is_set.mean().tolist() == pytest.approx(np.arange(3, 11)[has_none:] / 52, abs=0.015)
    assert rows["fare"][is_set["by_7"]].mean() > rows["fare"][is_set["by_1"]].mean() + 120


def test_a_formula_is_missing_with_its_source(fit, rng):
    a, b = np.where(rng.random(ROWS) < 0.2, np.nan, money(rng)), money(rng)
    rows = fit({"a": a, "b": b, "sum": (a + b).round(2)}).sample(seed=0)
    assert (rows["sum"].isna() == rows["a"].isna()).mean() > 0.995
    assert rows["a"].isna().mean() == pytest.approx(0.2, abs=0.02)


def test_formulas_are_found_with_delta_zero(fit, rng):
    a, b = money(rng), money(rng)
    rows = fit({"a": a, "b": b, "sum": (a + b).round(2)}, 2, delta=0).sample(seed=0)
    assert agreement(rows["sum"], rows["a"] + rows["b"]) > 0.99


def test_formulas_are_found_among_a_persons_rows(fit, rng):
    who, count = np.arange(ROWS) // 2, rng.integers(1, 9, ROWS)
    rate = money(rng)[who]
    real = {"who": who, "rate": rate, "count": count, "pay": (rate * count).round(2)}
    rows = fit(real, 3, person="who").sample(seed=0)
    assert agreement(rows["pay"], rows["rate"] * rows["count"]) > 0.99
    assert rows.groupby("who")["rate"].nunique().max() == 1


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_plain_columns_give_nothing_for_little(fit, rng, delta):
    hidden = rng.normal(size=ROWS)
    real = {k: (100 + 15 * (hidden + rng.normal(size=ROWS))).round(1) for k in "abcd"}
    model = fit(
        {**real, "day": dates(rng), "is_high": hidden + rng.normal(size=ROWS) > 1}, delta=delta
    )
    assert not model.schema.rules
    spent = {
        own: share for own, share in model.receipt.shares().items() if own.startswith("finding")
    }
    assert 0 < sum(spent.values()) < 0.05


def test_exceptions_spread_thinly_over_a_wide_table_stay(fit, rng):
    is_known, months = rng.random(ROWS) < 0.15, rng.integers(0, 120, ROWS)
    later = np.where(rng.random(ROWS) < 0.6, months, rng.integers(0, 120, ROWS))
    real = {"first": np.where(is_known, months, np.nan), "later": np.where(is_known, later, np.nan)}
    real |= {f"n{place}": rng.integers(0, 5, ROWS) for place in range(40)}
    for seed in range(4):
        model = fit(real, method="mst", insecure_seed=seed)
        rows = model.sample(seed=0).dropna()
        assert 0.3 < (rows["first"] == rows["later"]).mean() < 0.8
