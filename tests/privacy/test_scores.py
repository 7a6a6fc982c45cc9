"""Selection scores are right, and one row moves each by no more than the curator declares."""

import json
import math
from contextlib import contextmanager
from fractions import Fraction
from itertools import product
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
from hushtable.privacy.curator import _DEPENDENCE_SENSITIVITY
from hushtable.privacy.noise import Noise

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
# Rows are the parents' cells, and columns the child's. Some hold nearly 2^40 people.
tables = arrays(
    np.int64,
    array_shapes(min_dims=2, max_dims=2, max_side=5),
    elements=st.integers(0, 6) | st.integers(0, 2**35),
)


def dependence(kind, table):
    return int(_core.dependences(kind, [table.ravel()], [table.shape[1]])[0])


def with_one_more(table):
    return (table + step.reshape(table.shape) for step in np.eye(table.size, dtype=np.int64))


def slow_dependence(kind, table):
    rows, n = table.tolist(), int(table.sum())
    children = table.sum(axis=0).tolist()
    cells = [(c, a * sum(row)) for row in rows for c, a in zip(row, children, strict=True)]
    if kind == "R":
        return sum(abs(count - Fraction(margins, n or 1)) for count, margins in cells) / 2
    if kind == "I":
        return sum(count * math.log(count * n / margins) for count, margins in cells if count)
    halves = [(sum(row[: len(row) // 2]), sum(row[len(row) // 2 :])) for row in rows]

    def shortfall(sides):
        pairs = list(zip(halves, sides, strict=True))
        return sum(max(0, n - 2 * sum(h[x] for h, side in pairs if side == x)) for x in (0, 1))

    return -min(map(shortfall, product((0, 1), repeat=len(rows))))


@pytest.mark.parametrize("kind", "RFI")
@seeded
@given(tables)
def test_a_dependence_is_its_definition_rounded_down(kind, table):
    slack = 1e-3 if kind == "I" else 0
    assert -slack <= slow_dependence(kind, table) - dependence(kind, table) < 1 + slack


def test_dependences_agree_with_independent_values(shared):
    cases = json.loads((shared / "accounting-reference.json").read_text())
    cases = [case for case in cases if case["kind"] == "privbayes_scores"]
    assert cases
    for case, (kind, factor) in product(cases, {"R": 1, "F": 2, "I": 1}.items()):
        table = np.array(case["inputs"]["counts"]).T
        assert dependence(kind, table) == math.floor(factor * case["expected"][kind])


@pytest.mark.parametrize("kind", "RFI")
@seeded
@given(tables)
def test_a_row_moves_a_dependence_within_its_sensitivity(kind, table):
    moves = [dependence(kind, more) - dependence(kind, table) for more in with_one_more(table)]
    assert max(map(abs, moves)) <= _DEPENDENCE_SENSITIVITY[kind]


@pytest.mark.parametrize(
    ("kind", "table", "move"),
    [("R", [[0, 1], [6, 0]], 2), ("F", [[3, 0], [0, 3]], 2), ("I", [[2**40 - 1, 0], [0, 0]], 28)],
)
def test_the_sensitivities_are_nearly_reached(kind, table, move):
    table = np.array(table)
    moves = [dependence(kind, more) - dependence(kind, table) for more in with_one_more(table)]
    assert max(map(abs, moves)) == move


@seeded
@given(tables, st.data(), st.integers(0, 50), st.floats(0, 40))
def test_a_row_moves_a_misfit_by_one_whatever_the_estimates(table, data, slack, spread):
    guesses = st.floats(-5, 20, width=32) | st.floats(width=32)
    estimates = data.draw(arrays(np.float32, table.size, elements=guesses))
    rounded = np.nan_to_num(estimates.astype(float)).clip(0, 1e13).round().astype(np.int64)
    (score,) = _core.misfits([table.ravel()], estimates, slack, 0)
    assert score == (np.abs(table.ravel() - rounded) - slack).clip(0).sum()
    (score,) = _core.misfits([table.ravel()], estimates, slack, spread)
    for more in with_one_more(table):
        assert abs(_core.misfits([more.ravel()], estimates, slack, spread)[0] - score) <= 1


def test_a_larger_estimate_is_allowed_a_larger_error():
    counts, estimates = np.array([130, 4]), np.array([100, 0], np.float32)
    assert _core.misfits([counts], estimates, 1, 2).tolist() == [9 + 3]


@contextmanager
def curator_of(rows):
    table = open_exactly(pd.DataFrame(rows, columns=["a", "b"], dtype=int))
    with Gate(Cost.pure(1), "", None, None, 0).open(
        [PrivateTable(table)], may_refuse=False
    ) as curator:
        yield curator.encoded(dict.fromkeys(map(Cell, "ab"), Codec(labels=(0, 1, 2))))


def assert_within_sensitivity(rows, ask):
    """The last of `rows` is the added one."""
    asked = []
    for own in (rows[:-1], rows):
        with curator_of(own) as curator, patch.object(Noise, "choose", return_value=0) as choose:
            ask(curator)
        asked.append(choose.call_args.args)
    (before, sensitivity, _), (after, same, _) = asked
    assert np.abs(after - before).max() <= sensitivity == same


few = settings(seeded, max_examples=60)
pairs = st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), min_size=1, max_size=30)


@few
@given(
    pairs,
    arrays(np.float32, 15, elements=st.floats(0, 20, width=32)),
    st.none() | arrays(float, 3, elements=st.floats(1e-9, 1e9)),
    st.none() | arrays(float, 3, elements=st.floats(0, 1e30)),
    st.floats(0, 3),
)
def test_weights_and_penalties_stay_within_the_sensitivity(
    rows, estimates, weights, penalties, slack
):
    scoring = {"weights": weights, "penalties": penalties, "slack": slack}
    assert_within_sensitivity(
        rows, lambda c: c.select([(0,), (1,), (0, 1)], estimates, 0.5, **scoring)
    )


@few
@given(pairs, arrays(bool, (3, 3)), arrays(float, 2, elements=st.floats(-5, 1e12)))
def test_a_counting_query_stays_within_the_sensitivity(rows, masks, estimates):
    queries = [((0,), masks[:1]), ((0, 1), masks[1:])]
    assert_within_sensitivity(rows, lambda curator: curator.select_query(queries, estimates, 0.5))


@pytest.mark.parametrize("kind", "RFI")
@few
@given(pairs)
def test_a_family_stays_within_the_sensitivity(kind, rows):
    assert_within_sensitivity(rows, lambda c: c.select_family([(0, 1), (1, 0), (1,)], kind, 0.5))
