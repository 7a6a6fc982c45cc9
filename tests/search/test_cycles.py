"""The calendar and round endings are kept, and are linked to other columns."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.features.derived.phases import _index, cycle_of
from hushtable.features.scale import DAY, Scale

ROWS = 16_000


def days(rng, start="2005-01-01", span=6_000):
    return pd.Series(pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, span, ROWS), "D"))


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata", "America/Chicago"])
def test_hours_and_weekdays_are_those_of_the_columns_own_zone(fit, rng, zone):
    day = pd.Series(rng.choice(pd.bdate_range("2022-01-03", periods=300), ROWS))
    at = (day + pd.to_timedelta(rng.integers(18 * 3_600, 24 * 3_600, ROWS), "s")).dt.tz_localize(
        zone
    )
    model = fit({"at": at})
    made = model.sample(seed=0)["at"]
    assert made.dt.tz == at.dt.tz
    assert ((made.dt.hour >= 18) & (made.dt.day_of_week < 5)).mean() > 0.999
    assert model.schema.rules == (ht.Cycle("at", ["hour", "weekday"]),)


@pytest.mark.parametrize(
    "anchor",
    [pd.offsets.MonthEnd, pd.offsets.QuarterEnd, pd.offsets.BMonthEnd, pd.offsets.MonthBegin],
)
@pytest.mark.parametrize("delta", [0, 1e-9])
def test_starts_and_ends_of_months(fit, rng, anchor, delta):
    real = days(rng, "1960-01-01", 22_000) + anchor(0)
    made = fit({"due": real}, 2, delta=delta).sample(seed=0)["due"]
    assert (made + anchor(0) == made).mean() > 0.95
    assert abs(made.mean() - real.mean()) < pd.Timedelta("200D")


def test_a_weekday_with_no_pattern_of_its_own_keeps_its_link(fit, rng):
    day = days(rng)
    amount = rng.normal(np.where(day.dt.day_of_week > 4, 80, 50), 10).round(2)
    rows = fit({"day": day, "amount": amount}).sample(seed=0)
    means = rows["amount"].groupby(rows["day"].dt.day_of_week > 4).mean()
    assert means.tolist() == pytest.approx([50, 80], abs=3)


def test_a_season_keeps_its_link(fit, rng):
    day = days(rng)
    is_flu = rng.random(ROWS) < np.where(day.dt.month.isin([12, 1, 2]), 0.5, 0.05)
    rows = fit({"day": day, "is_flu": is_flu}).sample(seed=0)
    rates = rows["is_flu"].groupby(rows["day"].dt.month.isin([12, 1, 2])).mean()
    assert rates.tolist() == pytest.approx([0.05, 0.5], abs=0.05)


def test_a_few_weekends_stay(fit, rng):
    day = days(rng, span=900)
    day = day.where((day.dt.day_of_week < 5) | (rng.random(ROWS) < 0.2), day - pd.Timedelta("3D"))
    made = fit({"day": day}).sample(seed=0)["day"]
    assert (made.dt.day_of_week > 4).mean() == pytest.approx(
        (day.dt.day_of_week > 4).mean(), abs=0.015
    )


def test_prices_that_often_end_in_99(fit, rng):
    price = rng.lognormal(5.5, 0.8, ROWS).round(2)
    price = np.where(rng.random(ROWS) < 0.6, np.floor(price) + 0.99, price).round(2)
    made = fit({"price": price}).sample(seed=0)["price"]
    assert ((made * 100).round() % 100 == 99).mean() == pytest.approx(0.6, abs=0.04)
    assert made.mean() == pytest.approx(price.mean(), rel=0.05)


def test_a_given_time_brings_its_hours_links(fit, rng):
    at = days(rng, span=400) + pd.to_timedelta(rng.integers(0, 1_440, ROWS), "min")
    model = fit({"at": at, "is_night": at.dt.hour < 6})
    rows = model.sample(given=pd.DataFrame({"at": at[:2_000]}), seed=0)
    assert (rows["at"] == at[:2_000]).all()
    assert (rows["is_night"] == (rows["at"].dt.hour < 6)).mean() > 0.95


@pytest.mark.parametrize("names", [("weekday",), ("day",), ("weekday", "month", "day")])
def test_the_index_counts_and_finds_units_on_both_sides_of_zero(names):
    scale = Scale("datetime", DAY)
    index, units = _index(names, scale), np.arange(-3_000, 3_000)
    keys = index.keys[units % len(index.keys)]
    assert (index.unit_at(keys, index.rank(keys, units)) == units).all()
    assert (cycle_of(names[0], scale).of(units.astype(float)) == keys % 64).all()
