"""Columns that sit on a list of values, and columns that never repeat one."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.features.bins import Bins
from hushtable.features.scale import Scale
from hushtable.features.uniqueness import set_apart

N = 24_000


def listed(rng, values, skew=1.0):
    shares = 1 / np.arange(3, len(values) + 3) ** skew
    return rng.choice(values, N, p=shares / shares.sum())


def scattered(rng, low, high, count):
    return rng.choice(np.arange(low, high), count, replace=False)


def numbers_of(column):
    return pd.to_numeric(column.astype(object), errors="coerce").dropna()


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("stored", ["integers", "floats with gaps", "text"])
@pytest.mark.parametrize(("low", "high"), [(1_000, 9_999), (200_000, 899_999)])
def test_codes_are_labels_and_never_invented(fit, rng, low, high, stored, as_text):
    real = pd.Series(listed(rng, scattered(rng, low, high, 400)))
    codes, gaps = set(real), 0.1 * (stored == "floats with gaps")
    real = real.astype(str) if stored == "text" else real.mask(rng.random(N) < gaps)
    model = fit({"q7": real, "side": rng.integers(2, size=N)}, as_text=as_text)
    out = model.sample(seed=0).q7
    assert isinstance(model.schema["q7"], ht.Categorical)
    assert set(numbers_of(out)) <= codes
    assert len(numbers_of(out)) > 0.5 * N
    assert out.isna().mean() == pytest.approx(gaps, abs=0.02)
    assert (out == "(other)").mean() < 0.05


def test_the_postcodes_of_a_few_towns(fit, rng):
    real = listed(rng, np.concatenate([town + np.arange(25) for town in (20_095, 22_041, 80_331)]))
    model = fit({"area": real})
    assert isinstance(model.schema["area"], ht.Categorical)
    assert set(numbers_of(model.sample(seed=0).area)) <= set(real)


@pytest.mark.parametrize("form", ["{}{}.{}", "{}{} {}QZ"])
def test_a_rare_code_of_text_falls_back_on_its_prefix(fit, rng, form):
    stems = [(letter, number) for letter in "EIJK" for number in (11, 25, 40)]
    codes = [form.format(*stem, end) for stem in stems for end in range(10, 90)]
    real = pd.Series(listed(rng, rng.permutation(codes), skew=0.7))
    out = fit({"v": real}).sample(seed=0).v.astype(str)
    prefixes = out[out.str.endswith("x")].str.rstrip("x")
    assert len(prefixes) > 0.3 * N
    assert prefixes.str.len().median() >= 2
    assert all(real.str.startswith(prefix).any() for prefix in set(prefixes))
    assert (out == "(other)").mean() < 0.03
    assert out.str.startswith("E").mean() == pytest.approx(real.str[0].eq("E").mean(), abs=0.03)


def test_prefixes_can_be_saved_declared_counted_and_combined(fit, rng, tmp_path):
    real = {"area": listed(rng, scattered(rng, 10_000, 99_999, 600))}
    model = fit(real)
    model.schema.save(tmp_path / "schema.toml")
    model.save(tmp_path / "model")
    again = fit(real, schema=tmp_path / "schema.toml", delta=0)
    assert again.schema == ht.load(tmp_path / "model").schema == model.schema
    common, *_, prefix = model.schema["area"].labels
    rows = model.marginal("area")[prefix]
    assert again.count({"area": prefix}) == pytest.approx(rows, rel=0.2)
    assert ht.combine([model, again]).count({"area": prefix}) == pytest.approx(2 * rows, rel=0.2)
    assert ht.combine([model, again]).schema["area"].prefixes
    assert set(model.sample(9, given={"area": prefix}).area) == {prefix}
    assert set(model.sample(9, given={"area": common}).area) == {str(common)}
    assert model.count({"area": int(prefix.replace("x", "0"))}) == 0


def test_a_label_that_ends_in_x_is_a_prefix_only_if_declared_so(fit):
    real = {"v": ["A1x", "A12", "B77"] * 2_000}
    for prefixes, rows in ((None, 2_000), (True, 4_000)):
        model = fit(real, schema={"v": ht.Categorical(["A1x"], prefixes=prefixes)})
        assert model.count({"v": "A1x"}) == pytest.approx(rows, abs=100)


@pytest.mark.parametrize(
    "values",
    [
        lambda rng: rng.lognormal(6.8, 0.7, 120).astype(int),
        lambda rng: rng.normal(52_000, 9_000, 120).astype(int),
        lambda rng: scattered(rng, 10, 99, 60) * 100 + 99,
        lambda rng: rng.uniform(4, 30, 80).round(2),
        lambda rng: rng.lognormal(9, 1, 80),
        lambda rng: scattered(rng, 100, 999, 90),
    ],
    ids=["routes", "pay points", "prices", "rates", "full precision", "three digits"],
)
def test_amounts_on_a_list_stay_numbers_and_keep_to_it(fit, rng, values):
    real = listed(rng, values(rng), skew=0.5)
    out = fit({"v": real}).sample(seed=0).v
    assert out.dtype == real.dtype
    assert out.isin(real).mean() > 0.95
    assert out.mean() == pytest.approx(real.mean(), rel=0.03)


@pytest.mark.parametrize(
    "values", [np.arange(1900, 2021, 10), (np.arange(70, 160) * 28.35).round()]
)
def test_evenly_spaced_values_are_no_codes(fit, rng, values):
    assert isinstance(fit({"v": rng.choice(values, N).astype(int)}).schema["v"], ht.Integer)


def test_a_long_list_keeps_every_released_value(fit, rng):
    real = rng.choice(rng.lognormal(8, 1, 300).round(2), N)
    assert len(set(fit({"v": real}, epsilon=8).sample(seed=0).v) & set(real)) > 280


def test_heaped_amounts_keep_the_values_between(fit, rng):
    real = rng.lognormal(8, 0.5, N).astype(int)
    real = np.where(rng.random(N) < 0.7, real // 500 * 500, real)
    assert (fit({"v": real}).sample(seed=0).v % 500 > 0).mean() == pytest.approx(0.3, abs=0.06)


def test_codes_that_are_declared_or_named_as_amounts_stay_numbers(fit, rng):
    real = listed(rng, scattered(rng, 10_000, 99_999, 300))
    out = fit({"a": real, "salary": real}, schema={"a": ht.Integer()}).sample(seed=0)
    assert list(out.dtypes) == [real.dtype] * 2


def test_with_no_delta_common_codes_are_still_found(fit, rng):
    real = rng.choice(scattered(rng, 10_000, 99_999, 15), N)
    assert fit({"v": real}, delta=0).sample(seed=0).v.isin(real).mean() > 0.98


@pytest.mark.parametrize("delta", [1e-9, 0])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: np.arange(N),
        lambda rng: 700_000 + rng.permutation(N),
        lambda rng: scattered(rng, 0, 2 * N, N),
        lambda rng: scattered(rng, 1_000_000, 2_000_000, N),
    ],
    ids=["row numbers", "shuffled", "with holes", "accounts"],
)
def test_unique_integers_stay_unique(fit, rng, draw, delta):
    real = draw(rng)
    model = fit({"v": real, "side": rng.integers(2, size=N)}, delta=delta)
    assert model.sample(seed=0).v.median() == pytest.approx(np.median(real), abs=0.1 * np.ptp(real))
    assert model.sample(seed=0).v.is_unique
    assert model.sample(3 * N, seed=0).v.is_unique
    low = int(np.median(real))
    part = model.sample(2_000, seed=0, given={"v": ht.Range(low)}).v
    assert part.is_unique
    assert part.min() >= low
    assert set(model.sample(given=pd.DataFrame({"v": [low] * 5})).v) == {low}


def test_amounts_that_happen_to_differ_keep_their_shape_and_links(fit, rng):
    level = rng.integers(4, size=N)
    real = rng.lognormal(14 + 0.4 * level, 0.3).astype(int)
    model = fit({"v": real, "level": level}, method="auto")
    assert model.schema["v"].unique
    out = model.sample(20 * N, seed=0)
    assert out.v.mean() == pytest.approx(real.mean(), rel=0.02)
    assert out.v.corr(out.level) == pytest.approx(np.corrcoef(real, level)[0, 1], abs=0.04)


def test_numbers_that_repeat_by_chance_are_not_made_unique(fit, rng):
    assert not fit({"v": rng.integers(N, size=N)}).schema["v"].unique


def test_batches_share_no_value_and_a_full_piece_keeps_its_repeats(rng):
    bins = Bins(Scale("integer"), (-3.0, 0.0, 900.0, 1e6), (1.0, 1.0, 1.0), (0,))
    drawn = [np.r_[[-2.0] * 9, np.nan, rng.integers(900, size=250)] for _ in range(3)]
    moved = np.array([set_apart(bins, own, [], 100, batch, 3) for batch, own in enumerate(drawn)])
    assert (moved[:, :9] == -2).all()
    assert np.isnan(moved[:, 9]).all()
    assert len(set(moved[:, 10:].ravel()) & set(range(900))) == 750
