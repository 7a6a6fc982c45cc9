"""The scores that `target` and `holdout` add."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import hushtable as ht
from hushtable.demo import residents


def signal(seed, sign=1):
    """`label` is `group` but for a fifth of rows, and `amount` has an R² of 0.8 on it."""
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=3_000)
    label = np.where((group ^ (rng.random(3_000) < 0.2)) == (sign > 0), "yes", "no")
    amount = sign * 4 * group + rng.normal(size=3_000)
    return pd.DataFrame({"group": np.array(["a", "b"])[group], "label": label, "amount": amount})


def test_auc_is_that_of_the_known_best_rule():
    real, holdout, options = signal(0), signal(1), {"target": "label", "ignore": "amount"}
    is_yes, is_b = holdout["label"] == "yes", holdout["group"] == "b"
    best = (is_b[is_yes].mean() + 1 - is_b[~is_yes].mean()) / 2
    found = ht.evaluate(real, signal(2, -1), holdout=holdout, **options).scores.prediction
    assert (found.metric, found.test_rows) == ("AUC", 3_000)
    assert (found.real, found.synthetic) == pytest.approx((best, 1 - best))


def test_a_number_gets_r2_on_rows_kept_from_training():
    real = signal(0)
    real.loc[:299, "amount"] = np.nan
    found = ht.evaluate(real, signal(2), "amount", ignore="label").scores.prediction
    assert found.metric == "R²"
    assert 770 < found.test_rows < 850
    assert (found.real, found.synthetic) == pytest.approx((0.8, 0.8), abs=0.04)


def test_degenerate_targets():
    real = signal(0)[:200].assign(same=1, empty=None)
    constant = ht.evaluate(real, real, "same")
    assert constant.scores.prediction.real is None
    assert "AUC is n/a" in str(constant)
    assert ht.evaluate(real, real.assign(label="no"), "label").scores.prediction.synthetic == 0.5
    assert ht.evaluate(real, real.assign(amount=None), "amount").scores.prediction.synthetic is None


def test_copies_are_too_close_and_fresh_rows_are_not(people):
    holdout, nudged = residents(1_000, 1), people.assign(income=people["income"] * 1.001)
    copied = ht.evaluate(people, nudged, holdout=holdout)
    assert copied.scores.closeness.share > 0.97
    assert "too close" in str(copied)
    fresh = ht.evaluate(people, residents(1_000, 2), holdout=holdout).scores.closeness
    assert fresh.expected == 0.75
    assert abs(fresh.share - 0.75) < fresh.margin < 0.06
    assert not fresh.too_close


def test_closeness_agrees_with_scipy_when_rows_tie():
    rng = np.random.default_rng(0)
    real, holdout, synthetic = (rng.integers(3, size=(count, 6)) for count in (120, 80, 150))
    distances = cdist(synthetic, np.vstack([real, holdout]), "hamming")
    nearest = distances == distances.min(axis=1, keepdims=True)
    frames = [pd.DataFrame(np.array(list("abc"))[codes]) for codes in (real, synthetic, holdout)]
    found = ht.evaluate(*frames[:2], holdout=frames[2]).scores.closeness
    assert found.share == pytest.approx((nearest[:, :120].sum(1) / nearest.sum(1)).mean())
    votes = (nearest / nearest.sum(1, keepdims=True)).mean(0)
    splits = [rng.permutation(votes)[:120].sum() for _ in range(4_000)]
    assert found.margin == pytest.approx(3 * np.std(splits), 0.05)
