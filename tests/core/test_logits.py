"""Networks with logits, against their joint distribution listed in full."""

import pickle

import numpy as np
import pytest

from hushtable import _core
from hushtable.estimation.blend import Blend
from hushtable.estimation.splitting import Split

SIZES, ROWS = [3, 11, 2, 9], 200_000
FAMILIES = [[1], [1, 0], [0, 2], [2, 3]]
NO_LOADINGS = np.zeros(0)


def built(seed=0):
    """A blend with a term of each kind, and its joint. The logits outweigh the tables."""
    rng = np.random.default_rng(seed)
    tables = [rng.random([SIZES[c] for c in family]) + 0.2 for family in FAMILIES]
    plain, grouped = rng.normal(size=(11, 2)) * 1.5, rng.normal(size=(11, 3, 3))
    groups, scores = np.eye(3)[np.arange(9) // 3].T, rng.normal(size=(2, 9))
    by_first, by_second = rng.normal(size=(3, 2)), rng.normal(size=(11, 2))
    terms = [
        (2, NO_LOADINGS, [([1], plain.ravel())]),
        (3, groups.ravel(), [([1, 0], grouped.ravel())]),
        (3, scores.ravel(), [([0], by_first.ravel()), ([1], by_second.ravel())]),
    ]
    network = _core.Network(SIZES, list(zip(FAMILIES, map(np.ravel, tables), strict=True)), terms)
    last = (grouped @ groups).transpose(1, 0, 2) + (by_first[:, None] + by_second) @ scores
    third, fourth = tables[2][:, None] * np.exp(plain), tables[3] * np.exp(last)[:, :, None]
    shares = (own / own.sum(-1, keepdims=True) for own in (tables[0], tables[1], third, fourth))
    return Blend.of(network), np.einsum("b,ba,abc,abcd->abcd", *shares)


def distance(codes, joint):
    counts = np.bincount(np.ravel_multi_index(codes, joint.shape), minlength=joint.size)
    return np.abs(counts / codes.shape[1] - joint.ravel() / joint.sum()).sum() / 2


def sample(blend, fixed=None, chances=None, is_balanced=False, rows=ROWS):
    return blend.sample(rows, np.random.default_rng(1), fixed or {}, chances or {}, is_balanced)


def test_draws_follow_the_joint_and_balanced_ones_more_closely():
    blend, joint = built()
    plain, balanced = (distance(sample(blend, is_balanced=own), joint) for own in (False, True))
    assert 2 * balanced < plain < 0.02


def test_marginals_and_chances_follow_the_joint():
    blend, joint = built()
    np.testing.assert_allclose(blend.marginal([3, 1]), joint.sum((0, 2)).T.ravel(), atol=3e-4)
    by_pair = joint.sum((0, 2))
    for second, last in (divmod(by_pair.argmin(), 9), divmod(by_pair.argmax(), 9)):
        chance = blend.chance({1: np.eye(11)[second], 3: np.eye(9)[last]})
        assert chance == pytest.approx(by_pair[second, last], rel=0.03)
    found = blend.chances_given({3: np.arange(9, dtype=np.uint16)}, {0: np.eye(3)[0]})
    np.testing.assert_allclose(found, joint[0].sum((0, 1)) / joint.sum((0, 1, 2)), atol=0.03)


def test_a_condition_on_the_last_column_reaches_the_first():
    blend, joint = built()
    chances = np.array([0, 0, 1, 0, 0, 0, 0, 0.5, 0])
    assert distance(sample(blend, chances={3: chances}), joint * chances) < 0.02


@pytest.mark.parametrize("columns", [[3], [1], [2, 3], [1, 0]])
def test_completed_rows_follow_the_joint(columns):
    blend, joint = built()
    known = sample(blend)[columns]
    codes = sample(blend, dict(zip(columns, known, strict=True)))
    np.testing.assert_array_equal(codes[columns], known)
    assert distance(codes, joint) < 0.025


def test_a_row_whose_pattern_is_its_own_is_drawn_fairly():
    (blend, joint), rng, last = built(), np.random.default_rng(0), np.array([4], np.uint16)
    codes = np.hstack([blend.sample(1, rng, {3: last}, {}, False) for _ in range(3_000)])
    assert distance(codes[1:2], joint[..., 4].sum((0, 2))) < 0.06


def test_pooled_networks_are_weighed_by_their_logits_too():
    (first, one), (second, other) = built(0), built(1)
    pooled, chances = Blend((0.5, 0.5), first.networks + second.networks, 4), np.eye(9)[3]
    assert distance(sample(pooled, chances={3: chances}), (one + other) * chances) < 0.02


def test_split_codes_and_flags_keep_the_logits():
    blend, joint = built()
    owners, weights = np.array([0, 0, 1], np.uint16), np.array([1.0, 3, 2])
    edited = blend.split({2: Split(owners, weights)}).with_flags([((0,), np.arange(3) == 1)])
    wanted = joint[:, :, owners] * np.array([0.25, 0.75, 1])[:, None]
    codes = sample(edited, chances={4: np.array([0.0, 1])})
    assert distance(codes[:4], wanted * (np.arange(3) == 1)[:, None, None, None]) < 0.02


def test_a_fixed_code_fixes_the_hidden_one_that_it_was_split_from():
    blend, joint = built()
    owners = np.array([0, 0, 1, 2], np.uint16)
    edited, wanted = blend.split({0: Split(owners, np.ones(4))}), joint[owners]
    known = sample(edited)[[0, 3]]
    wanted[:2] /= 2
    assert distance(sample(edited, {0: known[0], 3: known[1]}), wanted) < 0.03
    patterns = np.array([[0, 1, 2, 3], [0] * 4, [0] * 4], np.uint16)
    # Nothing is left to sum out, so there is room for the hidden codes alone.
    assert edited.networks[0].condition([0, 1, 2], patterns, [], 12)[1].all()


def test_a_pickled_blend_draws_the_same_rows_and_carries_none():
    blend, _ = built()
    blend.marginal([0])
    saved = pickle.dumps(blend)
    assert len(saved) < 10_000
    np.testing.assert_array_equal(sample(pickle.loads(saved), rows=99), sample(blend, rows=99))


@pytest.mark.parametrize(
    "term",
    [
        (1, NO_LOADINGS, [([3], np.zeros(99))]),
        (2, NO_LOADINGS, [([2], np.zeros(4))]),
        (2, NO_LOADINGS, [([1], np.zeros(21))]),
        (2, np.zeros(3), []),
        (2, NO_LOADINGS, [([], np.array([0, np.nan]))]),
        (7, NO_LOADINGS, []),
    ],
    ids=["later", "itself", "shape", "loadings", "nan", "unknown"],
)
def test_an_impossible_term_is_refused(term):
    with pytest.raises(ValueError, match=r"term|column"):
        _core.Network(SIZES, built()[0].networks[0].tables(), [term])
