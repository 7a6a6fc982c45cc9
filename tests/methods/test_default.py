"""What the default method's moments and softmax are for, on made-up tables with no schema."""

import numpy as np
import pandas as pd
import pytest

import hushtable as ht


def related(rows, columns, seed=0):
    """Every pair is related, through three hidden factors."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))
    values += rng.normal(size=values.shape) * 1.5
    return pd.DataFrame((values * 20 + 500).round().astype(int)).add_prefix("c")


def fit(table, epsilon=1.0, **options):
    return ht.fit(table, epsilon, **{"insecure_seed": 1} | options)


def rank_gaps(real, synthetic):
    return np.abs((real.corr("spearman") - synthetic.astype(float).corr("spearman")).to_numpy())


@pytest.fixture(scope="module")
def fitted():
    table = related(20_000, 10)
    return table, fit(table, 3)


def test_every_pair_keeps_its_link():
    table = related(20_000, 16)
    model = fit(table, insecure_seed=6)
    (noise,) = (own.noise / len(table) for own in model.receipt.steps if "moments" in own.purpose)
    gaps = rank_gaps(table, model.sample(seed=0))
    assert gaps.mean() < noise < 0.02
    assert gaps.max() < 5 * noise
    assert rank_gaps(table, fit(table, method="mst").sample(seed=0)).max() > 0.2


def test_a_label_keeps_its_small_effect_on_a_number():
    table, rng = related(30_000, 8), np.random.default_rng(1)
    table["sex"] = rng.choice(["f", "m"], len(table))
    table["c3"] += 8 * (table["sex"] == "m")
    real, made = (
        t.groupby("sex")["c3"].mean().diff().iloc[-1] for t in (table, fit(table).sample(seed=0))
    )
    assert made == pytest.approx(real, abs=2.5)


def test_more_budget_tightens_a_curve():
    """No formula that is searched for gives it, so the method's own tables must."""
    table = related(20_000, 4)

    def curve(rows):
        return (rows["c0"] - 500).abs() + 50

    table["bent"] = curve(table) + np.random.default_rng(1).integers(-1, 2, len(table))
    samples = [fit(table, epsilon).sample(seed=0) for epsilon in (1, 10, 100)]
    loose, closer, closest = ((own["bent"] - curve(own)).between(-1, 1).mean() for own in samples)
    assert loose + 0.2 < closer < closest - 0.05


def test_a_question_that_few_were_asked_keeps_its_links():
    table = related(20_000, 8).astype(float)
    table.loc[table["c0"] < table["c0"].quantile(0.85), ["c6", "c7"]] = np.nan
    assert rank_gaps(table, fit(table, 100).sample(seed=0)).max() < 0.08


def test_moments_that_would_be_noise_are_not_paid_for():
    table = related(400, 40).clip(490, 510)
    model = fit(table, 0.3, schema=dict.fromkeys(table, ht.Integer(490, 510)))
    assert "measuring moments" not in model.receipt.shares()


def test_moments_are_measured_with_delta_zero():
    table = related(50_000, 6)
    model = fit(table, delta=0, insecure_seed=6)
    assert {s.mechanism for s in model.receipt.steps if "moments" in s.purpose} == {"laplace"}
    assert rank_gaps(table, model.sample(seed=0)).max() < 0.05


@pytest.mark.parametrize("column", ["c0", "c4", "c9"])
def test_a_condition_agrees_with_filtering_and_with_count(fitted, column):
    table, model = fitted
    given = {column: ht.Range(low=int(table[column].quantile(0.97)))}
    rows = model.sample(600_000, seed=0)
    filtered = rows[rows[column] >= given[column].low]
    gaps = model.sample(20_000, given=given, seed=0).mean() - filtered.mean()
    assert (gaps / table.std()).abs().max() < 0.05
    assert model.count(given) == pytest.approx(len(filtered) / len(rows) * model.rows, rel=0.03)


def test_a_completed_frame_keeps_every_link(fitted):
    table, model = fitted
    completed = model.sample(given=table[["c1", "c5", "c8"]], seed=0)
    assert rank_gaps(table, completed).max() < 0.05


def test_a_saved_softmax_draws_the_same_rows(fitted, tmp_path):
    _, model = fitted
    model.save(tmp_path / "softmax.model")
    assert not model.release.tables[0].blend.is_exact
    assert ht.load(tmp_path / "softmax.model").sample(500, seed=3).equals(model.sample(500, seed=3))


def test_pooled_sites_keep_every_link(fitted):
    table, model = fitted
    other = table + 40
    pooled = ht.combine([model, fit(other, 3)]).sample(seed=0)
    assert rank_gaps(pd.concat([table, other]), pooled).max() < 0.04


def test_a_persons_rows_keep_their_links_with_the_person():
    people = related(15_000, 8)
    table = pd.concat([people, people + np.r_[[0] * 4, [1] * 4] * related(15_000, 8, 1) // 50])
    model = fit(table.rename_axis("who").reset_index(), 4, person="who")
    assert rank_gaps(table, model.sample(seed=0).drop(columns="who")).max() < 0.07
