"""Each fast kernel against a slow, obvious reference."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hushtable as ht
from hushtable import _core
from hushtable.estimation.measurement import Measurement

SIZES = [3, 10, 2, 4, 9]
FAMILIES = [[1], [1, 0], [0, 2], [1, 2, 3], [0, 4]]


def listed_counts(codes, sizes, columns):
    counts = np.zeros([sizes[column] for column in columns], int)
    np.add.at(counts, tuple(codes[list(columns)]), 1)
    return counts.ravel()


def summed(joint, columns):
    return np.einsum(joint, range(joint.ndim), list(columns)).ravel()


@pytest.fixture
def network():
    rng = np.random.default_rng(0)
    tables = [rng.random([SIZES[c] for c in family]) ** 3 for family in FAMILIES]
    tables[2][1, 0] = 0
    joint = np.ones(SIZES)
    for family, table in zip(FAMILIES, tables, strict=True):
        conditional = table / table.sum(axis=-1, keepdims=True)
        joint = np.einsum(joint, range(5), conditional, family, range(5))
    return _core.Network(
        SIZES, [(f, t.ravel()) for f, t in zip(FAMILIES, tables, strict=True)]
    ), joint


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.integers(1, 12), min_size=1, max_size=7),
    st.sampled_from([0, 1, 77, 30_000]),
    st.data(),
)
def test_counts_match_a_count_by_hand(sizes, rows, data):
    rng = np.random.default_rng(rows)
    codes = np.array([rng.integers(size, size=rows) for size in sizes], np.uint16)
    columns = st.lists(st.sampled_from(range(len(sizes))), min_size=1, max_size=4, unique=True)
    marginals = data.draw(st.lists(columns, min_size=1, max_size=30))
    expected = np.concatenate([listed_counts(codes, sizes, marginal) for marginal in marginals])
    assert np.array_equal(_core.count(codes, sizes, marginals), expected)


def test_rows_split_over_threads_are_all_counted():
    codes = np.random.default_rng(0).integers(5, size=(2, 700_001)).astype(np.uint16)
    assert np.array_equal(
        _core.count(codes, [5, 5], [[1, 0]]), listed_counts(codes, [5, 5], [1, 0])
    )


def test_a_table_too_large_is_refused_before_it_is_allocated():
    with pytest.raises(ht.LimitError, match="cells"):
        _core.count(np.zeros((1200, 1), np.uint16), [2] * 1200, [range(1200)])


def test_marginals_of_a_network_match_its_listed_joint(network):
    network, joint = network
    for columns in [[4], [3, 4], [4, 2, 1], [0, 1, 2, 3, 4]]:
        assert np.allclose(network.marginal(columns), summed(joint, columns))


def draw(network, rows, is_balanced):
    codes = np.zeros((5, rows), np.uint16)
    if is_balanced:
        network.balance(codes, range(5), 50, 1)
    else:
        network.draw(codes, 1)
    return codes


def test_independent_draws_follow_the_joint(network):
    network, joint = network
    counts, expected = (
        listed_counts(draw(network, 400_000, False), SIZES, range(5)),
        joint.ravel() * 400_000,
    )
    assert not counts[expected == 0].any()
    large = expected > 10
    assert np.mean((counts - expected)[large] ** 2 / expected[large]) == pytest.approx(1, abs=0.12)


def test_balanced_draws_are_far_closer_in_every_triple_and_keep_zeros(network):
    network, joint = network

    def error(codes):
        gaps = (
            listed_counts(codes, SIZES, m) / 30_000 - summed(joint, m)
            for m in combinations(range(5), 3)
        )
        return sum(np.abs(gap).sum() for gap in gaps)

    balanced = draw(network, 30_000, True)
    assert error(balanced) < 0.4 * error(draw(network, 30_000, False))
    assert not listed_counts(balanced, SIZES, range(5))[joint.ravel() == 0].any()


def test_conditioning_matches_the_listed_joint(network):
    network, joint = network
    patterns, weights = np.array([[3, 0], [8, 2]], np.uint16), [0.5, 1.0]
    conditioned, chances = network.condition([3, 4], patterns, [(2, weights)], 1e6)
    expected = np.moveaxis(joint[..., patterns[0], patterns[1]], -1, 0) * weights
    assert np.allclose(chances, expected.sum(axis=(1, 2, 3)))
    codes = np.zeros((6, 200_000), np.uint16)
    codes[3:] = [[0], [2], [1]]
    conditioned.draw(codes, 0)
    shares = listed_counts(codes, SIZES, [0, 1, 2]) / 200_000
    assert np.abs(shares - expected[1].ravel() / chances[1]).max() < 0.004


def test_multiplicative_weights_follow_the_papers_rule():
    sizes, total = [2, 3, 2], 100.0
    model, joint, iterates = _core.Weights(sizes, True), np.full(sizes, 1 / 12), []
    for columns, counts in [((1,), [70.0, 20, 10]), ((0, 2), [5.0, 45, 40, 10])]:
        model.add(Measurement.of(columns, np.array(counts), 1.0))
        model.fit(total, 0)
        factors = np.exp((counts - total * summed(joint, columns)) / (2 * total))
        joint = np.einsum(
            joint, range(3), factors.reshape([sizes[c] for c in columns]), columns, range(3)
        )
        joint /= joint.sum()
        iterates.append(joint)
    assert np.allclose(model.marginals([[0, 1, 2]], 1), joint.ravel())
    assert np.allclose(model.network().marginal([0, 1, 2]), np.mean(iterates, axis=0).ravel())


def fitted_graphical(measurements, sizes, total, scale=10.0):
    model = _core.Graphical(sizes)
    for measurement in measurements:
        model.add(measurement, scale)
    model.fit(total, 500, 0)
    return model.network()


def test_measurements_are_weighted_by_their_precision():
    twice = [
        Measurement.of((0,), np.array([count, 1000 - count]), sigma)
        for count, sigma in [(100.0, 1), (200.0, 10)]
    ]
    assert fitted_graphical(twice, [2], 1000).marginal([0])[0] * 1000 == pytest.approx(101, abs=0.2)


@pytest.mark.parametrize("sigma", [0.25, 30, 1e9])
def test_estimation_is_stable_at_zeros_and_at_any_noise(sigma):
    rng = np.random.default_rng(0)
    cycle = [(0, 1), (1, 2), (2, 3), (0, 3)]
    measured = [
        Measurement.of(pair, np.eye(4).ravel() * 1e6 + rng.normal(0, sigma, 16), sigma)
        for pair in cycle
    ]
    shares = fitted_graphical(measured, [4] * 4, 4e6).marginal([1, 3]).reshape(4, 4)
    assert shares.sum() == pytest.approx(1)
    assert np.trace(shares) == pytest.approx(
        1 if sigma < 1e3 else 0.25, abs=0.01 if sigma < 1e3 else 0.1
    )


def test_a_trees_size_is_known_before_it_is_built():
    model = _core.Graphical([10] * 5)
    for pair in [(0, 1), (1, 2), (2, 3)]:
        model.add(Measurement.of(pair, np.ones(100), 1.0), 1)
    assert model.cells_with([(1, 2), (3, 4), (0, 3)]) == [0, 400, 2010]
