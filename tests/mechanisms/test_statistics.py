import math
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import hushtable as ht
from hushtable.mechanisms import count, histogram, mean, most_common, quantile
from hushtable.mechanisms import sum as total

GROUPS, SIZE = 600, 300
KEYS = np.repeat(np.arange(GROUPS), SIZE)
PAY = np.random.default_rng(1).gamma(2, 10, GROUPS * SIZE).clip(0, 100)
TRUE = pd.Series(PAY).groupby(KEYS)
OPTIONS = {"by": KEYS, "keys": range(GROUPS), "confidence": 0.8, "insecure_seed": 1}


def coverage(table, truth):
    return ((table.low <= truth) & (truth <= table.high)).mean()


def test_count_and_sum_intervals_cover_at_their_stated_rate():
    assert 0.76 < coverage(count(PAY, 0.1, **OPTIONS), SIZE) < 0.86
    assert 0.76 < coverage(total(PAY, 0.5, bounds=(0, 100), **OPTIONS), TRUE.sum()) < 0.85


def test_histogram_intervals_cover_at_their_stated_rate():
    table = histogram(PAY, 0.1, bins=[0, 17, 100], **OPTIONS)
    truth = pd.crosstab(KEYS, PAY >= 17).to_numpy().ravel()
    assert 0.77 < coverage(table, truth) < 0.85


@pytest.mark.parametrize("offset", [0, -50, 1e9])
def test_mean_intervals_cover_and_do_not_widen_far_from_zero(offset):
    table = mean(PAY + offset, 1, bounds=(offset, offset + 100), **OPTIONS)
    assert 0.8 < coverage(table, TRUE.mean() + offset) < 0.99
    assert (table.high - table.low).max() < 3


@pytest.mark.parametrize("q", [0, 0.1, 0.5, 1])
def test_quantile_intervals_cover(q):
    table = quantile(PAY, q, 2, bounds=(0, 100), **OPTIONS | {"keys": range(20)})
    assert coverage(table, TRUE.quantile(q)[:20]) >= 0.9
    assert (table.high - table.low).median() < (12 if q < 1 else 70)
    assert ((table.low <= table.value) & (table.value <= table.high)).all()


def test_a_quantile_among_tied_integers_is_exact():
    ages = np.random.default_rng(1).integers(18, 91, 50_000)
    estimate = quantile(ages, 0.5, 1, bounds=(0.3, 120), insecure_seed=1)
    assert estimate.value == np.median(ages)
    assert estimate.high - estimate.low < 0.01


@pytest.mark.parametrize("size", [1, 50, 60, 200])
def test_intervals_cover_even_for_keys_that_barely_passed(size):
    keys = np.repeat(np.arange(40_000 if size == 1 else 2000), size)
    table = count(keys, 0.05, by=keys, delta=0.2, confidence=0.8, insecure_seed=1)
    assert len(table) > 200
    assert coverage(table, size) > 0.78


def test_the_interval_of_the_most_common_label_allows_for_its_lucky_noise():
    table = most_common(np.arange(GROUPS * SIZE) % 30, 0.5, labels=range(30), **OPTIONS)
    assert coverage(table, SIZE / 30) > 0.8
    assert table.value.nunique() == 30


def test_with_little_noise_each_statistic_is_the_true_one():
    values = pd.Series([1, 2, 2, 7, None, 1e9], name="x")
    assert count(values, 1e4)[:3] == (6, 6, 6)
    assert count(values.to_frame(), 1e4).value == count(pl.DataFrame({"x": range(6)}), 1e4).value
    assert total(values, 1e7, bounds=(0, 10)).value == pytest.approx(22, abs=1e-3)
    assert mean(values, 1e7, bounds=(0, 10)).value == pytest.approx(4.4, abs=1e-3)
    assert quantile(values, 0.5, 1e4, bounds=(0, 10)).value == 2
    assert most_common(values, 1e4) == (2, 1, 2, None)
    assert list(histogram(values, 1e4, bins=2, bounds=(0, 10)).value) == [3, 2]
    assert list(histogram(values, 1e4, labels=[2, None, 5]).value) == [2, 1, 0]


def test_declared_keys_are_all_reported_and_others_dropped():
    region = pd.Series(["north", "north", "mars", None], name="region")
    table = total([1, 2, 4, 8], 1e7, bounds=(0, 10), by=region, keys=["south", "north"])
    assert table.value.round().to_dict() == {"south": 0, "north": 3}
    assert (table.index.name, table.attrs["bounds"]) == ("region", (0, 10))


def test_dates_match_keys_however_they_are_written():
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-02", None]))
    table = count(days, 1e4, by=days, keys=["2020-01-01", date(2020, 1, 2), None])
    assert list(table.value) == [1, 2, 1]


def test_found_keys_and_labels_make_a_full_table():
    frame = pd.DataFrame({"sex": ["M", "F"] * 1000, "smokes": [True, False] * 1000})
    table = histogram(frame.smokes, 1, by=frame.sex, insecure_seed=1)
    assert table.index.names == ["sex", "smokes"]
    assert list(table.index) == [("F", False), ("F", True), ("M", False), ("M", True)]
    np.testing.assert_allclose(table.value, [1000, 0, 0, 1000], atol=15)
    assert list(most_common(frame.smokes, 1, by=frame.sex, insecure_seed=1).value) == [False, True]


@pytest.mark.parametrize("sign", [1, -1])
def test_found_bounds_hold_the_bulk_and_hide_an_outlier(sign):
    values = sign * np.append(np.arange(2000) % 10, 7777)
    estimate = mean(values, 1, insecure_seed=1)
    assert sorted(estimate.bounds) == sorted([0, sign * 16])
    assert estimate.value == pytest.approx(sign * 4.5, abs=0.1)


def test_found_bounds_follow_a_thinning_tail():
    values = np.repeat([3, 6, 12, 0], [5000, 40, 40, 1])
    assert total(values, 1, insecure_seed=1).bounds == (0, 16)


@pytest.mark.parametrize("values", [[], [5.0], [None, "abc"]])
def test_too_few_rows_give_a_warning_and_an_empty_answer(values):
    with pytest.warns(ht.QualityWarning, match="give bounds="):
        value, low, high, _ = mean(values, 1, insecure_seed=1)
    assert (math.isnan(value), low, high) == (True, -math.inf, math.inf)
    with pytest.warns(ht.QualityWarning, match="give bounds="):
        assert len(histogram(values, 1, bins=5, insecure_seed=1)) == 1
    with pytest.warns(ht.QualityWarning, match="declare them"):
        assert most_common(values, 1, insecure_seed=1).value is None
    with pytest.warns(ht.QualityWarning, match="declare them"):
        assert quantile(values, 0.5, 1, bounds=(0, 9), by=values, insecure_seed=1).empty
    assert 0 <= mean(values, 1, bounds=(0, 9)).value <= 9


def test_labels_are_equal_by_value_and_text_is_matched_exactly():
    cells = [True, 1, 1.0, "1", 2.5, Decimal("2.50"), "a", "A", " a", "", "None", None, np.nan]
    labels = [True, 1, 2.5, "", " a", "1", "A", "None", "a", None]
    for table in (histogram(cells * 2, 1e4), histogram(cells * 2, 1e4, labels=labels)):
        assert repr(list(table.index)) == repr(labels)
        assert list(table.value) == [2, 4, 4, 2, 2, 2, 2, 2, 2, 4]


def test_infinity_is_missing_as_it_is_in_a_fit():
    assert mean([1, 3, np.inf], 1e7, bounds=(0, 10)).value == pytest.approx(2, abs=1e-3)


def test_a_quantile_of_many_digits_can_be_drawn_at_a_tiny_epsilon():
    assert 0 <= quantile([1] * 99, 0.123457, 1e-7, bounds=(0, 1)).value <= 1
