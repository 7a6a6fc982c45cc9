"""Kinds of leak that have been found in other tools, each on a small table."""

import math
import os
import subprocess
import sys
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.accounting import Cost
from hushtable.io.reading.table import Partition
from hushtable.methods import METHODS
from hushtable.privacy.filter import PrivacyFilter
from privacy.audit import check_spend, record, saved

fit = partial(ht.fit, epsilon=2, method="mst", insecure_seed=3)
every_method = pytest.mark.parametrize("method", METHODS)


def coins(rows, columns):
    """Columns of 0 and 1, with their schema."""
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(rows, columns)))
    return table, dict.fromkeys(table, ht.Categorical([0, 1]))


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_a_label_held_by_one_person_is_nowhere(dtype):
    table = pd.DataFrame({"colour": ["mauve"] + ["red", "blue"] * 500}, dtype=dtype)
    run = record(partial(fit, table))
    sample = run.model.sample(20_000, seed=0).colour
    assert set(sample) == set(sample.astype("category").cat.categories) == {"red", "blue"}
    assert b"mauve" not in saved(run.model)
    assert "mauve" not in str([run.messages, run.model.schema, run.model.measurements])
    with pytest.raises(ht.Error) as refusal:
        fit(table, delta=0)
    assert "mauve" not in str(refusal.value)


@pytest.mark.parametrize("delta", [1e-9, 0])
def test_an_outlier_sets_no_bound(delta):
    model = fit(pd.DataFrame({"x": [7777, *range(10)] + [*range(10)] * 199}), delta=delta)
    assert max(model.release.tables[0].codecs[0].bins.edges) < 200
    assert model.schema["x"].high < 200
    assert model.sample(20_000, seed=0).x.max() < 200


@pytest.mark.parametrize("place", [1, 51, 3001])
@pytest.mark.parametrize("cell", ["inf", "nan", "1e308", "abc", "", "2.5"])
def test_one_odd_cell_in_a_file_changes_no_type_and_no_message(tmp_path, cell, place):
    lines = ["x,y", *(f"{row % 50},{row % 2}" for row in range(3000))]
    outcomes = []
    for own in (lines, [*lines[:place], f"{cell},1", *lines[place:]]):
        (path := tmp_path / "table.csv").write_text("\n".join(own))
        run = record(partial(fit, path))
        outcomes.append((run.model.schema, list(run.model.sample(9, seed=0).dtypes), run.messages))
    assert outcomes[0] == outcomes[1]


def test_a_value_past_a_declared_bound_counts_as_the_bound():
    def last_counts(last):
        table = pd.DataFrame({"x": [*np.linspace(0, 1, 2000).round(2), last]})
        run = record(partial(fit, table, schema={"x": ht.Real(0, 1, decimals=2)}))
        assert run.model.sample(seed=0).x.max() <= 1
        return run.calls[-1].values.tolist()

    assert last_counts(1e9) == last_counts(1.0) != last_counts(0.5)


def test_a_first_person_does_not_become_the_column_names(tmp_path):
    (path := tmp_path / "table.csv").write_text("41,Zelda,7777\n" + "35,Ann,1200\n" * 300)
    with pytest.raises(ht.InputError, match="header") as refusal:
        fit(path, accountant=(accountant := ht.Accountant(5, 1e-6)))
    assert not any(cell in str(refusal.value) for cell in ("Zelda", "7777"))
    assert not accountant.entries


@every_method
def test_the_order_of_rows_changes_nothing(method):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"word": np.repeat(["z", "m", "a"], [900, 600, 300])})
    table["size"] = rng.exponential(50, len(table)).round(1)
    model = fit(table, method=method)
    assert saved(model) == saved(fit(table.sample(frac=1, random_state=1), method=method))
    assert model.schema["word"].labels == ("a", "m", "z")


@every_method
def test_the_exact_row_count_is_shown_nowhere(method):
    table, schema = coins(73_331, 2)
    run = record(partial(fit, table, schema=schema, method=method, epsilon=0.01))
    model = run.model
    shown = f"{model!r} {model.receipt} {run.messages} {len(model.sample(seed=0))}".replace(",", "")
    assert "73331" not in shown
    assert b"73331" not in saved(model)
    assert 0 < abs(model.rows - len(table)) < 5_000


@pytest.mark.parametrize("delta", [1e-9, 0])
@pytest.mark.parametrize(("rows", "columns"), [(100, 2), (100, 8), (100_000, 2), (100_000, 8)])
def test_noise_on_a_count_depends_on_its_charge_alone(rows, columns, delta):
    table, schema = coins(rows, columns)
    run = record(partial(fit, table, schema=schema, method="independent", delta=delta))
    for call, step in zip(run.calls, run.model.receipt.steps, strict=True):
        # Each column's table gets an equal part of the charge.
        tables = round(call.sensitivity ** (2 if delta else 1))
        assert call.rate == pytest.approx(step.cost / tables)
    assert tables == columns


@pytest.mark.parametrize("delta", [1e-9, 0])
@every_method
def test_k_rows_a_person_bring_k_times_the_noise(method, delta):
    table, schema = coins(4_000, 1)
    table["who"] = np.arange(len(table)) // 4
    scales = []
    for max_rows in (1, 4):
        options = {"person": "who", "max_rows": max_rows, "method": method, "delta": delta}
        run = record(partial(fit, table, schema=schema, **options))
        call, step = run.calls[-1], run.model.receipt.steps[-1]
        assert call.values.sum() % (1_000 * max_rows) == 0
        tables = call.values.sum() // (1_000 * max_rows)
        scales.append((step.cost / tables / call.rate) ** (0.5 if delta else 1))
    assert scales == pytest.approx([1, 4])


def test_lone_labels_pass_within_delta():
    """With so little noise, one step of the threshold changes their share many times over."""
    labels, delta = 50_000, 0.02
    shares = []
    for sigma in (0.6, 1, 4):
        privacy_filter = PrivacyFilter(Cost(rho=2, threshold_delta=delta), 3)
        privacy_filter.charge_in_full()
        counts = [np.ones(labels, np.int64)]
        ((passed, _),), _ = privacy_filter.release_frequent(
            counts, 1, 0.5 / sigma**2, delta, "labels"
        )
        shares.append(passed.mean())
    assert 0 < min(shares) <= max(shares) <= delta


def test_a_generous_delta_still_releases_no_lone_label():
    table = pd.DataFrame({"name": [f"n{row}" for row in range(50_000)]})
    model = fit(table, schema={"name": ht.Categorical()}, delta=0.5, epsilon=5)
    assert any(step.mechanism == "threshold" for step in model.receipt.steps)
    # Only prefixes that many rows share may be released.
    for label in model.schema["name"].labels:
        assert label.endswith("x")
        assert table["name"].str.fullmatch(label.replace("x", ".")).sum() >= 10


@pytest.mark.parametrize(
    ("epsilon", "delta"),
    [
        *((bad, 1e-9) for bad in (0, -1, math.nan, math.inf)),
        *((1, d) for d in (1, 2, -1, math.nan)),
    ],
)
def test_an_impossible_budget_is_refused_before_a_row_is_read(monkeypatch, epsilon, delta):
    monkeypatch.delattr(Partition, "batches")
    table, _ = coins(10, 2)
    with pytest.raises(ht.OptionError):
        ht.fit(table, epsilon, delta)
    with pytest.raises(ht.OptionError):
        ht.fit_tables({"people": table}, epsilon, delta, person_table="people")


def test_aim_with_fewer_rounds_than_columns_keeps_to_its_budget():
    table, schema = coins(500, 10)
    check_spend(record(partial(fit, table, schema=schema, method=ht.AIM(rounds=3))))


def test_a_budget_split_evenly_is_never_overspent():
    for columns in range(2, 41):
        privacy_filter = PrivacyFilter(Cost(rho=0.3), 0)
        privacy_filter.charge_in_full()
        share = privacy_filter.remaining / columns
        for _ in range(columns):
            privacy_filter.release([np.zeros(1, np.int64)], 1, share, "counting")
        assert 0.2999 < sum(Fraction(step.cost) for step in privacy_filter.steps) <= Fraction(0.3)
        with pytest.raises(ht.BudgetExceeded):
            privacy_filter.release([np.zeros(1, np.int64)], 1, 1e-6, "one more")


@pytest.mark.parametrize("columns", [2, 3, 7, 40])
@pytest.mark.parametrize("method", ["mst", "privbayes", "independent"])
def test_any_number_of_columns_finishes_within_the_budget(method, columns):
    table, schema = coins(300, columns)
    check_spend(record(partial(fit, table, schema=schema, method=method)))


def test_two_fits_without_a_seed_differ():
    table, schema = coins(100, 4)
    first, second = (fit(table, schema=schema, insecure_seed=None) for _ in range(2))
    assert not pd.concat(first.measurements[:4]).equals(pd.concat(second.measurements[:4]))
    assert first.receipt.private
    assert "not private" in str(fit(table, schema=schema).receipt)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_children_draw_their_own_noise():
    code = """
import os, pandas as pd, hushtable as ht
def show():
    model = ht.fit(pd.DataFrame({"x": range(30)}), 0.1, schema={"x": ht.Integer(0, 29)})
    print(model.measurements[0]["count"].tolist(), flush=True)
show()
for _ in range(2):
    if os.fork() == 0:
        show()
        os._exit(0)
    os.wait()
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120)
    assert len(set(done.stdout.splitlines())) == 3
