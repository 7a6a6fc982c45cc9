"""Statistics pass record and replay, and the questions that they ask keep to their sensitivity."""

import math
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hushtable as ht
from hushtable.accounting import Cost
from hushtable.features.bucketizers import Gaps, Intervals, Listed, Rounding
from hushtable.features.cells import Cells
from hushtable.features.grid import Grid
from hushtable.features.quantities import Cell
from hushtable.features.scale import Scale
from hushtable.io.reading import open_exactly
from hushtable.privacy import Gate, PrivateTable, View, bounding
from hushtable.privacy import filter as privacy_filter
from hushtable.privacy.group_totals import rank_scores
from privacy.audit import Leak, check_neighbour, check_statistic, record
from privacy.neighbours import STATISTICS

EPSILON, DELTA, REAL = 3, 1e-6, Scale("real", 0)
VALUES, KEYS = [1, 2, 5.5, 9] * 300, ["a", "b", "b", "a", "b"] * 240
ODD_ROWS = [
    (2, "a"),
    (9, "zz"),
    (math.inf, "b"),
    (1e300, "b"),
    ("abc", "a"),
    ("1,5", "b"),
    (9.4321, "a"),
    (None, None),
]
# Equal rows are the worst case for a count, and rows in both groups for a selection.
ODD_PEOPLE = [ODD_ROWS, [(1e9, "a")] * 50, [(1e9, "b")] * 50, [(-3, "a"), (-3, "b")] * 25]
UNITS = {"row": None, "person": {}, "capped person": {"max_rows": 2}}
seeded = settings(derandomize=True, deadline=None)


def audit(name, grouping, unit):
    def statistic(added):
        # In front, so that everyone else's rows change places.
        rows = [*added, *zip(VALUES, KEYS, strict=True)]
        values, keys = map(list, zip(*rows, strict=True))
        options = {"by": keys} if grouping != "none" else {}
        options |= {"keys": ["a", "b"]} if grouping == "declared" else {}
        if UNITS[unit] is not None:
            people = ["new"] * len(added) + [row // 3 for row in range(len(VALUES))]
            options |= {"person": people, **UNITS[unit]}
        return partial(
            STATISTICS[name], values, epsilon=EPSILON, delta=DELTA, insecure_seed=1, **options
        )

    run = record(statistic([]))
    finds_labels = grouping == "found" or name in ("found labels", "most_common")
    moved = 0
    for added in [[row] for row in ODD_ROWS] if unit == "row" else ODD_PEOPLE:
        other = check_neighbour(run, statistic(added))
        check_statistic(run, other, EPSILON, finds_labels * DELTA / 10, 1 + (grouping != "none"))
        moved += other.calls[-1].distance
    assert moved, "no one was added"


@pytest.mark.parametrize("unit", UNITS)
@pytest.mark.parametrize("grouping", ["none", "declared", "found"])
@pytest.mark.parametrize("name", STATISTICS)
def test_one_more_person_costs_no_more_than_the_charge(name, grouping, unit):
    audit(name, grouping, unit)


@pytest.mark.parametrize("name", ["count", "sum", "mean", "quantile", "bins"])
def test_a_cap_that_the_noise_ignores_is_caught(monkeypatch, name):
    monkeypatch.setattr(View, "rows_per_person", 1)
    with pytest.raises(Leak, match="past its sensitivity"):
        audit(name, "declared", "capped person")


def test_rows_that_are_not_capped_are_caught(monkeypatch):
    monkeypatch.setattr(bounding, "_ranks", lambda groups, _: np.zeros(len(groups), int))
    with pytest.raises(Leak, match="past its sensitivity"):
        audit("sum", "none", "capped person")


def test_a_threshold_that_is_too_low_is_caught(monkeypatch):
    real = privacy_filter.discrete_laplace_threshold
    monkeypatch.setattr(privacy_filter, "discrete_laplace_threshold", lambda *own: real(*own) - 1)
    with pytest.raises(Leak, match="the noise is too little"):
        audit("count", "found", "row")


def ask(question, rows):
    """Put a question about `x` to a curator of (person, group, x), with two groups and a cap."""
    frame = pd.DataFrame(rows, columns=["person", "group", "x"])
    table = open_exactly(frame.astype({"person": int, "group": object, "x": float}))
    tables = PrivateTable.by_person(table, "person")
    groups = Cell("group"), Listed(pa.array(["a", "b"]))
    with Gate(Cost.pure(1), "", None, None, 0).open(tables, False) as curator:
        question(curator.view(View(1, (Cell("group"), Cell("x")), (3,), groups)))


def rows_of(people):
    cells = st.floats() | st.floats(-9, 9)
    return st.lists(st.tuples(people, st.sampled_from("abc"), cells), max_size=8)


def check_question(question, rows, added):
    run = record(partial(ask, question, rows))
    other = check_neighbour(run, partial(ask, question, added + rows))
    check_statistic(run, other, 1, 0, groups=2)


@seeded
@given(
    rows_of(st.integers(1, 3)),
    rows_of(st.just(0)),
    st.tuples(st.floats(-9, 0.5), st.floats(1, 9)),
    st.floats(-9, 0),
    st.lists(st.integers(-99, 99), min_size=1, max_size=3),
)
def test_one_person_moves_sums_within_their_sensitivity(rows, added, bounds, origin, centres):
    rounding = Rounding(REAL, bounds, Grid(-3, origin), tuple(centres))
    check_question(lambda curator: curator.group_sums(Cell("x"), rounding, 0.9), rows, added)


@seeded
@given(
    rows_of(st.integers(1, 3)),
    rows_of(st.just(0)),
    st.fractions(0, 1, max_denominator=20),
    st.integers(-50, 50),
)
def test_one_person_moves_counts_and_ranks_within_their_sensitivity(rows, added, share, shift):
    bins = Intervals(REAL, np.arange(-6.0, 7, 3), (-np.inf, np.inf))

    def question(curator):
        curator.group_counts(Cell("x"), bins, 0.4)
        curator.select_ranks(Cell("x"), bins, share, {shift: 0.5})

    check_question(question, rows, added)


def test_a_sum_that_could_overflow_is_refused():
    rounding = Rounding(REAL, (0, 1), Grid(-40))
    with pytest.raises(ValueError, match="overflow"):
        ask(lambda curator: curator.group_sums(Cell("x"), rounding, 0.9), [])


@seeded
@given(
    st.lists(st.integers(0, 5), min_size=2, max_size=6),
    st.integers(0, 5),
    st.fractions(0, 1, max_denominator=20),
    st.integers(-200, 200),
)
def test_one_row_moves_a_rank_score_by_its_sensitivity_at_most(counts, cell, share, shift):
    before = rank_scores(np.array(counts), share, shift)
    counts[cell % len(counts)] += 1
    after = rank_scores(np.array(counts), share, shift)
    assert np.abs(after - before).max() <= max(share, 1 - share) * share.denominator
    assert before.max() == 0


@seeded
@given(st.floats(-1, 9) | st.just(math.nan))
def test_a_row_is_in_one_gap_unless_it_is_on_a_point_or_outside(value):
    (found,) = Gaps(REAL, np.arange(8.0), 2).classify(Cells(pa.array([value])))
    assert found == (value // 2 if 0 < value < 7 and value % 1 else 4)


def test_a_statistic_is_one_pure_entry_with_or_without_person():
    accountant = ht.Accountant(2)
    for options in ({}, {"person": np.arange(len(VALUES)) // 3}):
        ht.mechanisms.mean(VALUES, 1, bounds=(0, 9), accountant=accountant, **options)
    assert [entry.cost for entry in accountant.entries] == [Cost.pure(1)] * 2
