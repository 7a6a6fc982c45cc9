import math
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import stats

import hushtable as ht
from hushtable.accounting import fit_cost
from hushtable.mechanisms import (
    estimate_frequencies,
    exponential,
    gaussian,
    laplace,
    randomized_response,
)
from hushtable.privacy.noise import Noise

ADDERS = [
    pytest.param(lambda values: laplace(values, 1, 1000, insecure_seed=1), id="laplace"),
    pytest.param(lambda values: gaussian(values, 1, rho=1e6, insecure_seed=1), id="gaussian"),
]


@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize(
    ("add", "options", "deviation"),
    [
        (laplace, {"epsilon": 0.5}, math.sqrt(2) * 14),
        (gaussian, {"rho": 0.02}, 7 / math.sqrt(0.04)),
        (gaussian, {"epsilon": 1, "delta": 1e-6}, 7 / math.sqrt(2 * fit_cost(1, 1e-6).rho)),
    ],
)
def test_noise_has_the_calibrated_spread(add, options, deviation, dtype):
    noisy = add(np.full(100_000, 50, dtype), 7, **options, insecure_seed=1)
    assert noisy.std() == pytest.approx(deviation, rel=0.015)
    assert noisy.mean() == pytest.approx(50, abs=deviation / 80)


@pytest.mark.parametrize(("name", "norm"), [("laplace", 1), ("gaussian", 2), ("choose", np.inf)])
def test_rounding_to_the_grid_is_paid_for(monkeypatch, name, norm):
    seen = []

    def record(_, values, sensitivity, cost):
        seen.append((values, sensitivity))
        return np.ones_like(values)

    monkeypatch.setattr(Noise, name, record)
    call = {
        "laplace": lambda values: laplace(values, 1, 1),
        "gaussian": lambda values: gaussian(values, 1, rho=1),
        "choose": lambda values: exponential(values, 1, 1),
    }[name]
    call(np.ones(100))
    step = 1 / seen[0][0][0]
    # Every cell starts just short of rounding up, and the neighbour pushes each just past it.
    start = np.full(100, 0.4999 * step)
    push = np.full(100, 0.001 * step)
    push[0] += 1 - step if norm != np.inf else 1 - 0.001 * step
    assert np.linalg.norm(push, norm) <= 1
    call(start)
    call(start + push)
    (before, sensitivity), (after, _) = seen[1:]
    assert np.linalg.norm(after - before, norm) <= sensitivity <= 1.004 / step


@pytest.mark.parametrize("add", ADDERS)
def test_containers_come_back_in_kind(add):
    assert (add(3), type(add(3)), type(add(3.0)), type(add(np.int8(3)))) == (3, int, float, int)
    strided = np.arange(24).reshape(4, 6).T[::2]
    np.testing.assert_array_equal(add(strided), strided, strict=True)
    series = pd.Series([5, 6], ["a", "b"], name="people")
    pd.testing.assert_series_equal(add(series), series)
    frame = pd.DataFrame({"x": [1, 2, 3], "y": [4, 5, 6]}, [7, 8, 9])
    pd.testing.assert_frame_equal(add(frame), frame)
    pd.testing.assert_frame_equal(add(frame.astype({"y": float})), frame * 1.0, atol=0.02)


@pytest.mark.parametrize("add", ADDERS)
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2], [1.0, 2.0]),
        ([1, None, "abc", "2.5", Decimal(3), 1j, pd.NA], [1.0, 0, 0, 2.5, 3, 0, 0]),
        ([], np.array([])),
        (pl.Series([1, None]), [1.0, 0]),
        (pa.array([1, None]), [1.0, 0]),
        (np.array([np.nan, 1], np.float32), [0, 1.0]),
        (np.array([True, False]), [1, 0]),
        (np.array([3], np.uint8), [3]),
        (np.array([2**64 - 1, 2], np.uint64), [2**63 - 1, 2]),
        (np.array([], int), np.array([], int)),
        (pd.Series([1, None], dtype="Int8"), [1, 0]),
        (pd.Series([True, None], dtype="boolean"), [1, 0]),
        (pd.Series([1, None], dtype="int64[pyarrow]"), [1, 0]),
        (pd.Series([1, None], dtype="category"), [1.0, 0]),
    ],
)
def test_storage_alone_decides_the_dtype(add, values, expected):
    np.testing.assert_allclose(np.asarray(add(values)), expected, atol=0.02, strict=True)


@pytest.mark.parametrize("add", ADDERS)
def test_extreme_values_are_clamped_in_silence(add):
    noisy = add([math.inf, 1e308, 10**400, -math.inf, -(10**400)])
    assert np.isfinite(noisy).all()
    np.testing.assert_allclose(noisy / noisy[0], [1, 1, 1, -1, -1])
    assert add(10**400) == 2**63 - 1


def test_integer_counts_are_not_copied():
    counts = np.zeros(1_000_000, np.int64)
    tracemalloc.start()
    laplace(counts, 1, 1)
    gaussian(pd.Series(counts, copy=False), 1, rho=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.1 * counts.nbytes
    assert not counts.any()


def test_only_a_seed_repeats_the_noise():
    zeros = np.zeros(100, int)
    assert (laplace(zeros, 1, 1) != laplace(zeros, 1, 1)).any()
    assert (laplace(zeros, 1, 1, insecure_seed=3) == laplace(zeros, 1, 1, insecure_seed=3)).all()


@pytest.mark.parametrize("scores", [np.array([0, 3]), [0.25, 3.25]])
def test_selection_follows_the_softmax(scores):
    wins = sum(exponential(scores, 1.5, 1, insecure_seed=seed) for seed in range(3000))
    assert stats.binomtest(wins, 3000, stats.logistic.cdf(1)).pvalue > 0.001
    assert stats.binomtest(wins, 3000, stats.logistic.cdf(1.3)).pvalue < 0.001


def test_each_mechanism_is_charged_its_own_cost():
    accountant = ht.Accountant(3, 1e-6)
    laplace(1, 1, 0.2, accountant=accountant, label="visits")
    gaussian(1, 1, rho=0.01, accountant=accountant)
    exponential([1, 2], 1, 0.4, accountant=accountant)
    randomized_response("a", ["a", "b"], 0.1, accountant=accountant, insecure_seed=1)
    assert [(e.label, e.cost.epsilon, round(e.cost.rho, 9)) for e in accountant.entries] == [
        ("visits", 0.2, 0.02),
        ("gaussian", None, 0.01),
        ("exponential", 0.4, 0.02),
        ("randomized_response (not private)", 0.1, 0.005),
    ]


def test_a_gaussian_at_the_cap_is_admitted_once():
    accountant = ht.Accountant(1, 1e-6)
    gaussian(1, 1, 1, 1e-6, accountant=accountant)
    with pytest.raises(ht.BudgetExceeded):
        gaussian(1, 1, 0.01, 1e-6, accountant=accountant)


def test_reports_lie_at_the_stated_odds():
    answers = pd.Series(["b"] * 30_000, name="vote")
    reports = randomized_response(answers, ["a", "b", "c"], math.log(4), insecure_seed=1)
    counts = reports.value_counts().sort_index()
    assert reports.name == "vote"
    assert stats.chisquare(counts, [5000, 20_000, 5000]).pvalue > 0.001


def test_an_unknown_answer_counts_as_the_last_label():
    assert list(randomized_response([1.0, "abc", None], [1, 2, "other"], 100)) == [
        1,
        *["other"] * 2,
    ]
    assert randomized_response(True, [True, False], 100) is True


def test_frequency_intervals_cover_the_true_shares():
    shares, hits, widths = np.array([0.6, 0.39, 0.01]), [], []
    for seed in range(300):
        answers = np.random.default_rng(seed).choice(3, 1000, p=shares)
        reports = randomized_response(answers, range(3), 1.5, insecure_seed=seed)
        _, low, high = estimate_frequencies(reports, range(3), 1.5, confidence=0.9).to_numpy().T
        hits.append((low <= shares) & (shares <= high))
        widths.append(high - low)
    assert np.mean(hits, axis=0).min() > 0.87
    assert np.max(widths) < 0.1
