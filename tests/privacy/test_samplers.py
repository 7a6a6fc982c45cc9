"""Each sampler has exactly its stated distribution, by tests that reject a scale 10% off."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import special, stats

from hushtable.privacy.noise import Noise

SCALES = [Fraction(1, 3), Fraction(3, 2), Fraction(10, 7), 40, 1000, 10**9]
FITS, REJECTED = 1e-4, 1e-6


def p_value(observed, shares):
    return stats.chisquare(observed, np.asarray(shares) * np.sum(observed)).pvalue


def cumulative(shape, scale, points):
    """P[Z ≤ point] for whole points."""
    scale = float(scale)
    if shape == "laplace":
        return stats.dlaplace(1 / scale).cdf(points)
    if scale > 1000:
        return stats.norm.cdf((points + 0.5) / scale)
    support = np.arange(-round(12 * scale) - 5, round(12 * scale) + 6)
    return np.cumsum(special.softmax(-0.5 * (support / scale) ** 2))[points - support[0]]


def fit_of(draws, shape, scale, claimed):
    ends = np.unique(np.floor(np.linspace(-3, 3, 25) * float(scale)).astype(np.int64))
    ends = ends[(shares := cumulative(shape, scale, ends)) * (1 - shares) * len(draws) > 10]
    observed = np.bincount(np.searchsorted(ends, draws), minlength=len(ends) + 1)
    return p_value(observed, np.diff(np.r_[0, cumulative(shape, claimed, ends), 1]))


def draw(shape, scale, calls, length, sensitivity=3):
    noise, values = Noise(5), np.arange(length) - 7
    cost = Fraction(sensitivity) / scale
    add, cost = (noise.laplace, cost) if shape == "laplace" else (noise.gaussian, cost**2 / 2)
    return np.concatenate([add(values, sensitivity, cost) - values for _ in range(calls)])


# A call's length sets how finely the sampler tabulates, and the longest is split among threads.
@pytest.mark.parametrize(("calls", "length"), [(600, 50), (4, 20_000), (1, 1_200_000)])
@pytest.mark.parametrize("scale", SCALES, ids=str)
@pytest.mark.parametrize("shape", ["laplace", "gaussian"])
def test_noise_fits_its_scale_and_no_other(shape, scale, calls, length):
    draws = draw(shape, scale, calls, length)
    assert fit_of(draws, shape, scale, scale) > FITS
    for wrong in (scale * 1.1, scale / 1.1):
        assert fit_of(draws, shape, scale, wrong) < REJECTED


@pytest.mark.parametrize("shape", ["laplace", "gaussian"])
def test_every_integer_within_a_block_has_its_own_mass(shape):
    """Short calls propose blocks of several integers, which coarse bins would not see into."""
    draws, ends = draw(shape, 12, 150, 4_000), np.arange(-36, 36)
    observed = np.bincount(np.searchsorted(ends, draws))
    assert p_value(observed, np.diff(np.r_[0, cumulative(shape, 12, ends), 1])) > FITS


@pytest.mark.parametrize("shape", ["laplace", "gaussian"])
def test_large_noise_hides_the_low_bits(shape):
    assert p_value(np.bincount(draw(shape, 10**9, 1, 50_000) % 64), [1 / 64] * 64) > FITS


@pytest.mark.parametrize("lag", [1, 1024, 1 << 16])
@pytest.mark.parametrize("scale", [Fraction(3, 2), 10**6], ids=str)
def test_draws_are_uncorrelated_across_buffers_and_threads(scale, lag):
    draws = draw("gaussian", scale, 1, 1 << 18)
    for values in (draws, np.abs(draws)):
        assert stats.pearsonr(values[lag:], values[:-lag]).pvalue > FITS


@pytest.mark.parametrize(
    ("scores", "sensitivity", "epsilon"),
    [([0, 3], 1, 1), ([-40, 0, 25, 25, 60], 30, 2), ([2**62, 2**62 - 1, 2**62 - 3], 2, 1.5)],
)
def test_selection_follows_the_softmax(scores, sensitivity, epsilon):
    noise, scores = Noise(5), np.array(scores)
    observed = np.bincount([noise.choose(scores, sensitivity, epsilon) for _ in range(30_000)])
    logits = (scores - scores.max()) * epsilon / (2 * sensitivity)
    assert p_value(observed, special.softmax(logits)) > FITS
    for wrong in (1.1, 1 / 1.1):
        assert p_value(observed, special.softmax(logits * wrong)) < REJECTED


@pytest.mark.parametrize(("size", "epsilon"), [(2, 1), (5, 0.7), (11, 3)])
def test_randomised_response_lies_at_its_odds(size, epsilon):
    codes = np.arange(200_000) % size
    observed = np.bincount((Noise(5).respond(codes, size, epsilon) - codes) % size)
    is_true = np.arange(size) == 0
    assert p_value(observed, special.softmax(epsilon * is_true)) > FITS
    for wrong in (1.1, 1 / 1.1):
        assert p_value(observed, special.softmax(epsilon * wrong * is_true)) < REJECTED
