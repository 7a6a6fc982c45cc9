"""The sums of products are right, and a row moves them by no more than the curator declares."""

import math
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from hushtable import _core
from hushtable.accounting import Cost
from hushtable.features.codec import Codec
from hushtable.features.quantities import Cell
from hushtable.io.reading import open_exactly
from hushtable.privacy import Gate, PrivateTable
from hushtable.privacy.noise import Noise

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)
# A row for each score, and a column for each of three codes.
tables_of_scores = st.integers(2, 40).flatmap(
    lambda count: arrays(int, (count, 3), elements=st.integers(-1023, 1023))
)
bounds = st.integers(0, 5_000)
is_pure = pytest.mark.parametrize("is_pure", [False, True])


def spread(scores):
    return [(place % 2, own.tolist()) for place, own in enumerate(scores)]


def asked(rows, scores, bound, is_pure):
    """The exact sums and the sensitivity that reach the noise."""
    table = PrivateTable(open_exactly(pd.DataFrame(rows, columns=["a", "b"], dtype=int)))
    cost, noise = (Cost.pure(1e9), "laplace") if is_pure else (Cost(rho=1e9), "gaussian")
    with (
        Gate(cost, "", None, None, 0).open([table], may_refuse=False) as curator,
        patch.object(Noise, noise) as add,
    ):
        codecs = dict.fromkeys(map(Cell, "ab"), Codec(labels=(0, 1, 2)))
        curator.encoded(codecs).moments(spread(scores), bound, 1e8)
    return add.call_args.args[:2]


def size(moved, is_pure):
    """In L1, or squared in L2, with no rounding."""
    return sum(abs(own) ** (1 if is_pure else 2) for own in moved.tolist())


@is_pure
@seeded
@given(
    arrays(int, st.tuples(st.integers(1, 9), st.just(2)), elements=st.integers(0, 2)),
    tables_of_scores,
    bounds,
)
def test_a_row_moves_the_sums_within_their_sensitivity(is_pure, rows, scores, bound):
    (before, sensitivity), (after, same) = (
        asked(r, scores, bound, is_pure) for r in (rows[1:], rows)
    )
    assert size(after - before, is_pure) <= size(np.array([sensitivity]), is_pure)
    assert sensitivity == same


@is_pure
def test_many_equal_scores_nearly_reach_the_sensitivity(is_pure):
    bound = 90_000 if is_pure else 9_000
    sums, sensitivity = asked([[0, 0]], np.full((200, 3), 1023), bound, is_pure)
    assert 0.98 < size(sums, is_pure) / size(np.array([sensitivity]), is_pure) <= 1


@seeded
@given(
    arrays(
        np.uint16, array_shapes(min_dims=1, max_dims=1, max_side=1500), elements=st.integers(0, 2)
    ),
    tables_of_scores,
)
def test_short_rows_are_summed_as_they_are(codes, scores):
    codes = np.array([codes, codes[::-1]])
    vectors = np.array([np.take(own, codes[column]) for column, own in spread(scores)])
    wanted = (vectors @ vectors.T)[np.tril_indices(len(scores), -1)]
    np.testing.assert_array_equal(_core.products(codes, spread(scores), 2**31, False), wanted)


@is_pure
def test_the_sums_do_not_depend_on_how_rows_are_split(is_pure):
    rng = np.random.default_rng(0)
    codes, scores = (
        rng.integers(3, size=(2, 20_000), dtype=np.uint16),
        rng.integers(-999, 999, (9, 3)),
    )
    whole, *parts = (
        _core.products(own.copy(), spread(scores), 1_500, is_pure)
        for own in (codes, codes[:, :777], codes[:, 777:])
    )
    np.testing.assert_array_equal(whole, sum(parts))


def test_the_most_scores_at_their_largest_do_not_overflow():
    codes, scores = np.zeros((1, 600), np.uint16), [(0, [-1023])] * 2048
    assert set(_core.products(codes, scores, 2**31, False)) == {600 * 1023**2}
    shortened = math.isqrt(int(_core.products(codes, scores, 9_000, False)[0]) // 600)
    assert 0.98 * 9_000 < shortened * 2048**0.5 <= 9_000
    for more in ([*scores, scores[0]], [(0, [1024])]):
        with pytest.raises(ValueError, match="too large"):
            _core.products(codes, more, 1, False)
