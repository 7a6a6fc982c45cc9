"""Statistics of numbers that are written as text, far inside their bounds, or outside them."""

import datetime
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hushtable as ht
from hushtable import mechanisms as m

pytestmark = pytest.mark.filterwarnings("error::hushtable.errors.QualityWarning")

PAY = np.random.default_rng(0).gamma(2, 600, 10_000).round(2)
POINTS = [f"{value:,.2f}" for value in PAY]
COMMAS = [text.translate(str.maketrans(".,", ",.")) for text in POINTS]
OPTIONS = {"epsilon": 1, "bounds": (0, 10_000), "insecure_seed": 1}
NOISE = np.random.default_rng(1).normal(size=4_000)


@pytest.mark.parametrize("dtype", [object, "category", "string[pyarrow]"])
@pytest.mark.parametrize(("cells", "decimal"), [(POINTS, None), (COMMAS, ",")])
def test_text_is_read_as_a_fit_reads_it(cells, decimal, dtype):
    text, options = pd.Series([*cells, None, "NA"], dtype=dtype), OPTIONS | {"decimal": decimal}
    assert m.mean(text, **options).value == pytest.approx(PAY.mean(), rel=0.01)
    assert m.sum(text, **options).value == pytest.approx(PAY.sum(), rel=0.01)
    assert m.quantile(text, 0.5, **options).value == pytest.approx(np.median(PAY), rel=0.01)
    assert m.histogram(text, bins=10, **options).value.sum() == pytest.approx(len(PAY), abs=30)


def test_true_numbers_among_text_have_no_decimal_mark():
    estimate = m.mean([1.125, "1,125"] * 2_000, 1, bounds=(0, 2), decimal=",", insecure_seed=1)
    assert estimate.value == pytest.approx(1.125, abs=0.01)


@pytest.mark.parametrize("statistic", [m.mean, partial(m.histogram, bins=5)])
@pytest.mark.parametrize(
    ("cells", "decimal", "remedy"),
    [
        (COMMAS, None, "give decimal=','"),
        (POINTS, ",", r"give decimal='\.'"),
        (["1,250", "2,125"] * 500, None, "read as thousands"),
        (POINTS + ["12 kg"] * 500, None, "not numbers"),
    ],
)
def test_text_that_is_misread_gives_a_warning(statistic, cells, decimal, remedy):
    with pytest.warns(ht.QualityWarning, match=remedy):
        statistic(cells, decimal=decimal, **OPTIONS)


@pytest.mark.parametrize(
    ("centre", "spread", "bounds"),
    [
        (1_000, 100, (0, 1e9)),
        (1_000, 100, (-1e300, 1e300)),
        (1e-3, 1e-4, (0, 1e9)),
        (-1e-200, 1e-201, (-1e300, 1e300)),
        (1.7e9, 600, (0, 1e18)),
        (1.7e9, 600, None),
        (-1e15, 200, (-1e300, 1e300)),
        (1e24, 1e22, None),
    ],
)
@pytest.mark.parametrize("q", [0.1, 0.5])
def test_a_quantile_is_right_at_any_scale(centre, spread, bounds, q):
    values = centre + spread * NOISE
    value, low, high, _ = m.quantile(values, q, 1, bounds=bounds, insecure_seed=1)
    assert abs(value - np.quantile(values, q)) < spread / 15
    assert low <= np.quantile(values, q) <= high < low + spread


@pytest.mark.parametrize("values", [np.rint(2_005 + 3 * NOISE), (4.3 + NOISE / 3).round(1)])
def test_a_quantile_among_ties_is_exact_within_loose_bounds(values):
    assert m.quantile(values, 0.5, 1, bounds=(0, 1e12), insecure_seed=1).value == np.median(values)


def test_groups_of_different_scales_each_get_their_quantile():
    scales = np.repeat([1e-6, 1, -1e7], len(NOISE))
    values = scales * np.tile(10 + NOISE, 3)
    table = m.quantile(values, 0.5, 1, bounds=(-1e30, 1e30), by=scales, insecure_seed=1)
    np.testing.assert_allclose(table.value, [-1e8, 1e-5, 10], rtol=0.01)


@pytest.mark.parametrize("statistic", [m.sum, m.mean])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("bounds", [(-10_000, 10_000), None])
def test_a_clamped_tail_gives_a_warning(statistic, sign, bounds):
    values = sign * np.append(PAY, np.geomspace(1e5, 1e12, 120))
    with pytest.warns(ht.QualityWarning, match="clamped.*give wider bounds="):
        statistic(values, 1, bounds=bounds, insecure_seed=1)


def test_values_on_the_bounds_and_one_outlier_give_no_warning():
    estimate = m.mean(np.append(np.arange(4_000) % 2, 1e9), 1, bounds=(0, 1), insecure_seed=1)
    assert estimate.value == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("kind", "cells", "label"),
    [
        (pa.time64("us"), [3_600 * 10**6, -5, 2**62], datetime.time(1)),
        (pa.duration("s"), [1, 2**62, -(2**63)], datetime.timedelta(seconds=1)),
        (pa.duration("ns"), [10**9, 2**62, None], datetime.timedelta(seconds=1)),
        (pa.binary(), [b"a", b"\xff", None], b"a"),
    ],
)
def test_arrow_times_and_bytes_match_their_labels(kind, cells, label):
    column = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(cells * 1_000, kind)))
    counts = ht.mechanisms.histogram(column, 1, labels=[label], insecure_seed=0)
    assert counts["value"].item() == pytest.approx(1_000, abs=10)


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
def test_a_float32_is_its_shortest_decimal_in_labels_and_bins(dtype):
    column = pd.Series([0.7] * 1_000, dtype=dtype)
    for options in ({"labels": [0.7]}, {"labels": [np.float32(0.7)]}, {"bins": [0, 0.7, 1]}, {}):
        counts = m.histogram(column, 1, insecure_seed=0, **options)
        assert counts["value"].iloc[-1] == pytest.approx(1_000, abs=10)
    assert counts.index.tolist() == [0.7]


def test_masked_cells_are_missing():
    values = np.ma.array([1_000, 5], mask=[True, False])
    assert m.laplace(values, 1, 100, insecure_seed=0).tolist() == [0, 5]
    assert m.sum(values, 1e4, bounds=(0, 2_000), insecure_seed=0).value == pytest.approx(5, abs=2)
