"""A feature that reads two cells needs nothing from discovery, the methods or the sampler."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import hushtable as ht
from hushtable.features.dictionary import DictionaryColumn
from hushtable.features.quantities import Quantity
from hushtable.fitting import run
from hushtable.methods import METHODS
from privacy.audit import check_neighbour, check_spend, record


class Stay(Quantity, frozen=True):
    def read(self, rows):
        came, went = (
            column.cells.numbers(False, 0)[column.indices]
            for column in map(rows.cells, ("came", "went"))
        )
        return DictionaryColumn.of(pa.array(went - came, from_pandas=True))

    def restore(self, values, column):
        return pc.add(column("came"), values)


@pytest.fixture(autouse=True)
def went_is_modelled_as_a_stay(monkeypatch):
    def plan_table(*given, real=run.plan_table):
        plan = real(*given)
        next(draft for draft in plan.drafts if draft.name == "went").quantity = Stay()
        return plan

    monkeypatch.setattr(run, "plan_table", plan_table)


def stays(rows):
    rng = np.random.default_rng(0)
    came, is_surgery = rng.integers(0, 3_000, rows), rng.random(rows) < 0.3
    # The derived column comes first, so decoding has to find the order.
    went = came + np.where(is_surgery, 6, 1) + rng.integers(0, 3, rows)
    return pd.DataFrame({"went": went, "came": came, "is_surgery": is_surgery})


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"independent"}))
def test_a_difference_far_smaller_than_a_bin_is_learned(method):
    rows = ht.synthesize(stays(20_000), 3, method=method, insecure_seed=0)
    means = (rows["went"] - rows["came"]).groupby(rows["is_surgery"]).mean()
    assert means.tolist() == pytest.approx([2, 7], abs=0.25)


def test_it_passes_the_replay_audit():
    def fit(table):
        return lambda: ht.fit(table, 3, 1e-6, method="mst")

    table = stays(2_001)
    table.loc[2_000, "went"] = 10**9
    check_spend(first := record(fit(table[:-1])))
    check_neighbour(first, fit(table))
