"""Values that keep to a step: multiples of 50, prices that end in .99, quarters of an hour."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht

ROWS = 10_000


@pytest.fixture
def counts(rng):
    return rng.lognormal(4, 0.7, ROWS).astype(int)


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(
    ("step", "offset"),
    [(50, 0), (15, 0), (2, 0), (2_500, 0), (10, 9), (0.25, 0), (0.05, 0), (1.0, 0.99), (5.0, 4.95)],
)
def test_a_step_is_found_and_kept(fit, counts, step, offset, as_text, delta):
    real = np.round(counts * step + offset, 2)
    model = fit({"x": real}, as_text=as_text, delta=delta)
    assert (model.schema["x"].step, model.schema["x"].offset) == (step, offset or None)
    made = model.sample(seed=0)["x"]
    assert (made == np.round(np.round((made - offset) / step) * step + offset, 2)).all()
    assert made.mean() == pytest.approx(real.mean(), rel=0.05)


def test_exceptions_undo_a_step(fit, counts):
    is_odd = np.arange(ROWS) % 25 == 0
    schema = fit({"any": counts * 50 + is_odd * 7, "tens": counts * 50 + is_odd * 10}).schema
    assert (schema["any"].step, schema["tens"].step) == (None, 10)


def test_plain_columns_have_no_step_and_pay_little(fit, rng, counts):
    table = {
        "count": counts,
        "flag": counts % 2,
        "year": np.full(ROWS, 2020),
        "term": rng.choice([36, 60], ROWS),
        "mostly zero": counts * (rng.random(ROWS) < 0.05),
    }
    model = fit(table)
    assert all(column.step is None for column in model.schema.values())
    assert model.receipt.shares()["types"] < 0.02


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("minutes", [5, 15, 30])
def test_timestamps_keep_their_step(fit, rng, minutes, zone):
    since = pd.to_timedelta(rng.integers(0, 40_000, ROWS) * minutes, "min")
    model = fit({"x": pd.Timestamp("2023-01-01", tz=zone) + since})
    assert (model.schema["x"].grain, model.schema["x"].step) == ("minute", minutes)
    assert set(model.sample(seed=0)["x"].dt.minute) == set(range(0, 60, minutes))


def test_declared_steps(fit, rng, tmp_path):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, ROWS), "D")
    table = {"a": rng.integers(0, 128, ROWS, "int8"), "b": rng.uniform(1, 9, ROWS), "c": days}
    schema = {
        "a": ht.Integer(0, step=50),
        "b": ht.Real(step=0.5, offset=0.49),
        "c": ht.Datetime(grain="month", step=3),
    }
    model = fit(table, schema=schema)
    rows = model.sample(seed=0)
    assert set(rows["a"]) == {0, 50, 100}
    assert set((rows["b"] % 1).round(2)) == {0.49, 0.99}
    assert set(rows["c"].dt.strftime("%m-%d")) == {"01-01", "04-01", "07-01", "10-01"}
    assert model.count({"b": 2.5}) == 0 < model.count({"b": 2.49})
    model.schema.save(tmp_path / "schema.toml")
    assert fit(table, schema=tmp_path / "schema.toml").schema == model.schema


def test_a_step_of_one_is_not_searched(fit, counts):
    made = fit({"x": counts * 50}, schema={"x": ht.Integer(step=1)}, delta=0).sample(seed=0)
    assert (made["x"] % 50 > 0).any()


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        *((ht.Integer, {"step": step}) for step in (0, -5, 2.5, "5", True, 10**16)),
        *((ht.Real, {"step": step}) for step in (np.nan, np.inf, 1 / 3, 1e-12)),
        (ht.Real, {"step": 0.25, "decimals": 1}),
        (ht.Real, {"offset": 0.99}),
        (ht.Integer, {"step": 10, "offset": 10}),
    ],
)
def test_bad_steps(kind, fields):
    with pytest.raises(ht.SchemaError, match="step"):
        kind(**fields)


def test_a_step_needs_a_value_within_the_bounds(fit):
    with pytest.raises(ht.SchemaError, match="no value within its bounds"):
        fit({"x": [5]}, schema={"x": ht.Integer(1, 9, step=10)})


@pytest.mark.parametrize(("other", "shared"), [(20, 10), (1, 1)])
def test_sites_with_different_steps_combine(fit, counts, other, shared):
    is_paid = np.arange(ROWS) % 2
    model = ht.combine(fit({"x": counts * step * is_paid}) for step in (50, other))
    made = model.sample(seed=0)["x"]
    assert model.schema["x"].step == shared
    assert (made == 0).mean() == pytest.approx(0.5, abs=0.02)
    assert made.mean() == pytest.approx(counts.mean() * (50 + other) / 4, rel=0.06)
