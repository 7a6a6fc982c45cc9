"""Sentinels, top codes, and the thin ends of a column."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.discovery.histogram import NoisyHistogram
from hushtable.discovery.tails import without_strays
from hushtable.features.scale import Scale

N = 30_000


@pytest.mark.parametrize(("delta", "share"), [(1e-9, 0.02), (0, 0.05)])
@pytest.mark.parametrize(("sentinel", "places"), [(9999, 0), (999, 1), (-1, 1), (-999, 2)])
def test_a_sentinel_has_its_own_bin_and_nothing_leads_up_to_it(
    fit, rng, sentinel, places, delta, share
):
    rest = rng.normal(170, 10, N).round(places)
    real = np.where(rng.random(N) < share, sentinel, rest)
    for seed in range(3):
        model = fit({"v": real}, delta=delta, insecure_seed=seed)
        assert sentinel in list(model.marginal("v").index)
        out = model.sample(seed=0).v
        assert (out == sentinel).mean() == pytest.approx(share, rel=0.2)
        assert (~out.between(90, 290) & (out != sentinel)).mean() < 0.001


@pytest.mark.parametrize("delta", [1e-9, 0])
@pytest.mark.parametrize(("top", "size"), [(85, 50), (250_000, 130_000)])
def test_a_top_code_is_not_passed(fit, rng, top, size, delta):
    real = rng.gamma(5, size / 5, N).astype(int).clip(0, top)
    others = {f"other {place}": rng.integers(3, size=N) for place in range(3)}
    for seed in range(3):
        out = fit({"v": real, **others}, delta=delta, insecure_seed=seed).sample(seed=0).v
        assert out.max() == top
        assert (out == top).mean() == pytest.approx((real == top).mean(), rel=0.2)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("others", "epsilon"), [(0, 1), (6, 2)])
def test_a_rare_label_in_a_tail_keeps_its_rate(fit, rng, sign, others, epsilon):
    rows = 90_000
    is_rare = rng.random(rows) < 0.006
    size = np.where(is_rare, rng.lognormal(9.3, 0.3, rows), rng.lognormal(7, 0.7, rows)).round()
    rest = {f"other {place}": rng.integers(9, size=rows) for place in range(others)}
    real = {"v": sign * size, "rare": is_rare, **rest}
    out = pd.concat(
        fit(real, epsilon, method="auto", insecure_seed=s).sample(seed=0) for s in range(3)
    )
    rate = out.rare[sign * out.v > 9_000].mean()
    assert rate == pytest.approx(is_rare[size > 9_000].mean(), rel=0.25)


def test_a_rare_label_that_the_tree_misses_is_fitted_afresh(fit):
    rng = np.random.default_rng(5)
    is_rare = rng.random(80_000) < 0.005
    size = np.where(is_rare, rng.lognormal(6.5, 0.4, 80_000), rng.lognormal(4, 0.8, 80_000))
    real = {"v": size.round(2), "rare": is_rare, "side": rng.choice(list("xyz"), 80_000)}
    for seed in range(12):
        out = fit(real, method="auto", insecure_seed=seed).sample(seed=0)
        assert out.rare[out.v > 650].mean() > 0.45


@pytest.mark.parametrize(("far", "end"), [(75, 40), (200, 400)])
def test_a_far_piece_must_be_surer_the_more_it_adds_to_the_variance(far, end):
    edges, mass = np.array([0.0, 10, 20, 30, 40, 300, 400]), np.array([5e3, 9e3, 4e3, 60, 0, far])
    histogram = NoisyHistogram.measured(edges, mass, 30)
    assert without_strays(histogram, Scale("integer")).edges[-1] == end


def test_a_tail_that_another_column_nearly_decides_keeps_its_weight(shared):
    real = pd.read_csv(shared / "data/raw/flights.csv.gz", usecols=range(3, 9))
    model = ht.fit(real, 1, insecure_seed=1)
    late = model.count({"dep_delay": ht.Range(60)})
    assert late == pytest.approx((real.dep_delay >= 60).sum(), rel=0.025)
