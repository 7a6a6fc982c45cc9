"""The questions about whole rows: each keeps to its sensitivity, and all pass the replay audit."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hushtable as ht
from hushtable.features.bins import Bins
from hushtable.features.candidates import (
    SHARE_UNIT,
    Above,
    Arithmetic,
    Block,
    CodePairs,
    Density,
    Edge,
    Grouping,
    PhaseTest,
)
from hushtable.features.codec import Codec
from hushtable.features.derived import Phase, SetFlag
from hushtable.features.derived.columns import Columns
from hushtable.features.derived.per_label import Groups
from hushtable.features.dictionary import DictionaryColumn
from hushtable.features.scale import Scale
from hushtable.features.selection import Selection
from hushtable.privacy import row_curator
from hushtable.privacy import structure_scores as exact
from hushtable.search import context
from privacy.audit import Leak, check_neighbour, check_spend, record, saved

ODD = [0.0, 1.0, 7.0, 250.0, -3.0, 1e300, -1e308, 5e-324, np.inf, np.nan]
BINS = Bins.of(Scale("integer"), np.array([0.0, 1, 10, 1_000]), np.ones(3), np.arange(3))
NUMBER, FLAG = Codec(BINS, missing=True), Codec(labels=(0, 1), missing=True)
CODECS = {"a": NUMBER, "b": NUMBER, "c": NUMBER, "f": FLAG, "g": FLAG}
DENSITIES = dict.fromkeys("abc", Density.of(BINS, np.ones(4)))
FORMULAS = [
    Arithmetic("a", (("b", 1), ("c", -1)), 3),
    Arithmetic("a", (("b", 1), ("1 / c ** 2", 1)), 1, is_product=True),
    Arithmetic("b", (("year(c)", 0.5),), is_floored=True),
    Arithmetic("c", (("a", 1),)),
]
GROUPINGS = [
    Grouping("a", Groups(("f",), ((0, 1),)), tells_apart=True),
    Grouping("a", Groups(("b",), (tuple(range(9)),))),
]
SMALL, SET = Selection.of(NUMBER, ht.Range(0, 7)), Selection.of(FLAG, 1)


def neighbours():
    """Tables of up to 30 rows, each with and without one more."""
    rng = np.random.default_rng(0)
    for rows in rng.integers(0, 30, 300):
        cells = {
            name: rng.choice(ODD[: 2 if codec is FLAG else None], rows + 1)
            for name, codec in CODECS.items()
        }
        read = ((name, DictionaryColumn.of(pa.array(own))) for name, own in cells.items())
        columns = Columns.read(CODECS, read)
        yield columns.take(slice(1, None)), columns


def moves(answer):
    with np.errstate(all="ignore"):
        return np.array([np.ravel(answer(b)) - np.ravel(answer(a)) for a, b in neighbours()])


def test_a_row_raises_each_candidates_score_within_the_limit():
    candidates = [*FORMULAS, *GROUPINGS, SetFlag(("f", "g"))]
    moved = moves(lambda own: exact.CandidateScores(own, DENSITIES).of(candidates))
    assert (moved.min(), moved.max()) == (0, exact.MAX_POINTS)


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_row_is_in_one_class_of_closeness(formula):
    moved = np.abs(moves(lambda own: exact.CandidateScores(own, DENSITIES).closeness(formula)))
    assert moved[:, :3].sum(axis=1).max() == exact.MAX_POINTS >= moved[:, 3].max()


def test_a_row_moves_a_phases_distance_by_one():
    shares = np.r_[SHARE_UNIT - 11, [1] * 11]
    test = PhaseTest(Phase("a", "round"), shares, [None, ("f", np.arange(3))], [0, 2])
    assert np.abs(moves(partial(exact.phase_distances, [test]))).max() == 1


@pytest.mark.parametrize("power", [1, 2])
def test_a_row_adds_one_unit_to_all_the_regions(power):
    regions = [Block((a, b), (SMALL, SET)) for a in "abc" for b in "fg"] + [Above(("a", "b"))]
    regions.append(CodePairs(("f", "g"), np.eye(3, dtype=bool)))
    moved = moves(partial(exact.region_counts, regions, power))
    assert np.linalg.norm(moved, power, axis=1).max() == exact.REGION_UNIT
    assert np.count_nonzero(moved, axis=1).max() > 4


@pytest.mark.parametrize("is_empty_below", [False, True])
@pytest.mark.parametrize("reward", [100, 10 * SHARE_UNIT])
def test_a_row_spreads_an_edges_scores_by_one_unit(is_empty_below, reward):
    edge = Edge("a", np.array([0.0, 5, 100]), is_empty_below, "f", SET, reward)
    assert np.ptp(moves(partial(exact.edge_scores, edge)), axis=1).max() == SHARE_UNIT


@pytest.mark.parametrize("centres", [None, np.array([3.0, np.nan])])
def test_a_row_is_in_one_cell_of_one_group(centres):
    moved = moves(partial(exact.group_cells, GROUPINGS[0], centres, np.array([1.0, 9.0])))
    assert np.abs(moved).sum(axis=1).max() == 1


ROWS, TESTS = 2_500, list("abcde")
FAR = pd.Timestamp("9999-12-31")
STRANGERS = {
    "ordinary": {},
    "exception": {"total": 5.0, "result": 9.0, "wage": 3.0, "age": 2.0, "bus": True, "car": True},
    "extreme": {"price": 1e308, "count": 0.0, "total": -np.inf, "result": 5e-324, "came": FAR},
    "missing": dict.fromkeys(["price", "result", "age", "test"]) | {"went": pd.NaT},
}


def structured(delta, stranger=None, rows=1):
    rng = np.random.default_rng(0)
    test, age, way = rng.integers(0, 5, ROWS), rng.integers(0, 200, ROWS), rng.integers(0, 3, ROWS)
    table = pd.DataFrame(
        {"price": rng.gamma(3, 9, ROWS).round(2), "count": rng.integers(1, 9, ROWS) * 1.0}
    )
    table["total"] = (table["price"] * table["count"]).round(2)
    table["came"] = rng.choice(pd.bdate_range("2021-01-04", periods=700), ROWS).astype("M8[s]")
    table["went"] = table["came"] + rng.integers(1, 6, ROWS).astype("m8[D]")
    table["test"], table["result"] = (
        np.take(TESTS, test),
        (9.0**test * rng.normal(1, 0.1, ROWS)).round(2),
    )
    table["age"], table["wage"] = age * 1.0, np.where(age < 53, np.nan, rng.integers(1, 99, ROWS))
    table[["bus", "car", "bike"]] = np.equal.outer(way, range(3))
    table = table.assign(who=range(ROWS)).iloc[[*range(ROWS), *[0] * rows * (stranger is not None)]]
    table = table.reset_index(drop=True)
    for name, value in ({"who": ROWS} | (stranger or {})).items():
        table.loc[ROWS:, name] = value
    options = {"person": "who", "max_rows": 2} if rows > 1 else {"person": False}
    schema = {"test": ht.Categorical(TESTS), "who": ht.Identifier()}
    return partial(
        ht.fit, table, 30, delta, schema=schema, method="mst", insecure_seed=1, **options
    )


@pytest.fixture(autouse=True)
def samples_are_hashed(monkeypatch):
    monkeypatch.setattr(context, "SETTINGS", context.SETTINGS._replace(sample_rows=(2_000, 2_000)))


@pytest.mark.parametrize("delta", [0, 1e-6])
@pytest.mark.parametrize("rows", [1, 9], ids=["row", "person"])
def test_the_search_passes_the_replay_audit(delta, rows):
    check_spend(run := record(structured(delta, None, rows)))
    for stranger in STRANGERS.values():
        check_neighbour(run, structured(delta, stranger, rows))
    kinds = {type(rule) for rule in run.model.schema.rules}
    assert kinds >= {ht.Computed, ht.Ordered, ht.PerLabel, ht.OneOf, ht.Cycle, ht.Forbidden}


def test_the_order_of_the_rows_changes_nothing():
    fit = structured(1e-6)
    assert saved(fit()) == saved(
        partial(fit.func, fit.args[0][::-1], *fit.args[1:], **fit.keywords)()
    )


@pytest.mark.parametrize("constant", ["MAX_POINTS", "REGION_UNIT"])
def test_an_understated_sensitivity_is_caught(monkeypatch, constant):
    monkeypatch.setattr(context, "SETTINGS", context.SETTINGS._replace(sample_rows=(9_000, 9_000)))
    monkeypatch.setattr(row_curator, constant, getattr(exact, constant) * 7 // 8)
    stranger = {"age": 2.0, "wage": 3.0}
    with pytest.raises(Leak, match="past its sensitivity"):
        check_neighbour(record(structured(1e-6)), structured(1e-6, stranger))
