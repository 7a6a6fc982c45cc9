from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.methods import METHODS, auto

LINKING = [name for name in METHODS if name != "independent"]


def chain(rows=8_000, columns=5, size=4, seed=0):
    """Each column copies the one before it four times in five."""
    rng = np.random.default_rng(seed)
    values = [rng.integers(size, size=rows)]
    for _ in range(columns - 1):
        values.append(np.where(rng.random(rows) < 0.8, values[-1], rng.integers(size, size=rows)))
    table = pd.DataFrame({f"c{place}": column for place, column in enumerate(values)})
    return table, dict.fromkeys(table, ht.Categorical(range(size), other=False))


def fit(table, schema, method, epsilon=1.0, delta=1e-9, **options):
    return ht.fit(table, epsilon, delta, schema=schema, method=method, insecure_seed=1, **options)


def error(table, model, marginals):
    synthetic = model.sample(len(table), seed=0)
    shares = (
        (t.value_counts(list(m), normalize=True) for t in (table, synthetic)) for m in marginals
    )
    return np.mean([real.sub(made, fill_value=0).abs().sum() / 2 for real, made in shares])


def limit_tree(monkeypatch, cells):
    monkeypatch.setattr(auto, "SETTINGS", auto.SETTINGS._replace(tree_cells=(cells, cells)))


def measured(model):
    return [set(frame.index.names) for frame in model.measurements if frame.index.nlevels > 1]


@pytest.mark.parametrize("delta", [1e-9, 0])
@pytest.mark.parametrize("method", LINKING)
def test_links_between_columns_survive(method, delta):
    table, schema = chain()
    triples = list(combinations(table, 3))
    assert error(table, fit(table, schema, method, delta=delta), triples) < 0.1
    assert error(table, fit(table, schema, "independent", delta=delta), triples) > 0.4


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [1, 2, 7])
def test_the_whole_budget_is_used_and_no_more(method, columns):
    model = fit(*chain(500, columns), method, delta=0)
    spent = sum(step.cost for step in model.receipt.steps)
    assert spent == pytest.approx(1, abs=1e-6)
    assert spent <= 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("epsilon", [1e-4, 1e3])
def test_extreme_budgets_give_valid_rows(method, epsilon):
    table, schema = chain(300, 4)
    assert fit(table, schema, method, epsilon).sample(50).isin(range(4)).all(axis=None)


@pytest.mark.parametrize("method", METHODS)
def test_constant_columns_do_no_harm(method):
    table, schema = chain(3_000, 1)
    constants = dict.fromkeys("xy", ht.Categorical([7], other=False))
    assert fit(table.assign(x=7, y=7), schema | constants, method).sample(9)["y"].eq(7).all()


@pytest.mark.parametrize("score", ["R", "F", "I"])
def test_privbayes_learns_a_chain_with_every_score(score):
    table, schema = chain(30_000, size=2)
    structure = fit(table, schema, ht.PrivBayes(max_parents=1, score=score), 5).structure
    edges = {frozenset([child, *parents]) for child, parents in structure.items() if parents}
    assert edges == {frozenset([f"c{place}", f"c{place + 1}"]) for place in range(4)}


def test_privbayes_keeps_to_its_limits_and_lists_parents_first():
    table, schema = chain(columns=7)
    structure = fit(table, schema, ht.PrivBayes(max_parents=2), 10).structure
    assert max(map(len, structure.values())) == 2
    assert all(
        set(parents) <= set(list(structure)[:place])
        for place, parents in enumerate(structure.values())
    )
    noisy = fit(table, schema, ht.PrivBayes(), 0.02).structure
    assert max(map(len, noisy.values())) <= 1


def test_a_supplied_structure_is_used_and_costs_nothing():
    table, schema = chain()
    model = fit(table, schema, ht.PrivBayes(structure={"c0": ["c1", "c2"], "c1": ["c2"]}))
    assert model.structure == {"c3": [], "c4": [], "c2": [], "c1": ["c2"], "c0": ["c1", "c2"]}
    assert "choosing parents" not in model.receipt.shares()
    assert error(table, model, [("c0", "c1", "c2")]) < 0.05


def test_mst_measures_a_spanning_tree_and_merges_rare_labels():
    table, schema = chain()
    model = fit(table, schema | {"c0": ht.Categorical(range(60))}, "mst")
    assert sorted(map(sorted, measured(model))) == [[f"c{i}", f"c{i + 1}"] for i in range(4)]
    assert max(len(frame) for frame in model.measurements if frame.index.nlevels > 1) <= 24


@pytest.mark.parametrize("method", [ht.AIM, ht.MWEM, ht.Auto])
def test_only_the_workload_is_measured(method):
    table, schema = chain()
    model = fit(table, schema, method(workload={("c0", "c4"): 2, ("c1", "c2"): 1}))
    assert {frozenset(columns) for columns in measured(model)} == {
        frozenset({"c0", "c4"}),
        frozenset({"c1", "c2"}),
    }
    assert error(table, model, [("c0", "c4")]) < 0.04


def test_aim_keeps_its_model_within_the_limit_and_anneals():
    model = fit(*chain(20_000, 8, 6), ht.AIM(max_cells=600), 10)
    assert model.release.tables[0].blend.networks[0].cells <= 2 * 600
    noises = [step.noise for step in model.receipt.steps if step.purpose == "measuring marginals"]
    assert any(later == pytest.approx(noises[0] / 2) for later in noises)


def test_aim_finishes_with_few_rounds():
    model = fit(*chain(2_000, 10), ht.AIM(rounds=3))
    assert 1 <= sum(step.mechanism == "exponential" for step in model.receipt.steps) <= 3


def test_mwem_honours_its_rounds_and_split():
    model = fit(*chain(), ht.MWEM(rounds=7, select_share=0.4), delta=0)
    shares = model.receipt.shares()
    assert sum(step.mechanism == "exponential" for step in model.receipt.steps) == 7
    assert shares["choosing marginals"] / shares["measuring marginals"] == pytest.approx(0.4 / 0.6)


def test_the_averaged_iterate_learns_and_refuses_a_large_domain():
    table, schema = chain(columns=3, size=2)
    pairs = list(combinations(table, 2))
    assert (
        error(table, fit(table, schema, ht.MWEM(average=True, rounds=60, replays=5), 10), pairs)
        < 0.03
    )
    with pytest.raises(ht.LimitError, match=r"10\^20 cells"):
        fit(*chain(200, 12, 50), ht.MWEM(average=True))


@pytest.mark.parametrize("columns", [3, 8])
def test_mwem_answers_counting_queries_on_listed_and_unlisted_domains(columns):
    table, _ = chain(20_000, columns, 10)
    queries = [
        {"c0": ht.Range(0, cut), "c1": ht.Range(cut + 1, 9), "c2": [cut, 9]} for cut in range(1, 8)
    ]
    truth = [
        ((table.c0 <= cut) & (table.c1 > cut) & table.c2.isin([cut, 9])).sum()
        for cut in range(1, 8)
    ]

    def mean_error(method):
        model = fit(table, dict.fromkeys(table, ht.Integer(0, 9)), method, delta=0)
        return np.mean(np.abs(np.subtract(list(map(model.count, queries)), truth)))

    assert mean_error(ht.MWEM(queries=queries)) < mean_error("independent") / 4


def test_a_target_draws_measurements_to_its_column():
    table, schema = chain(columns=9, size=5)
    plain, aimed = (
        sum("c8" in m for m in measured(fit(table, schema, "auto", target=t))) for t in (None, "c8")
    )
    assert aimed > 1.5 * plain


def test_the_softmax_takes_over_where_a_tree_has_no_room(monkeypatch):
    limit_tree(monkeypatch, 300)
    rng = np.random.default_rng(0)
    hidden = rng.integers(6, size=20_000)
    table = pd.DataFrame(
        {
            c: np.where(rng.random(20_000) < 0.6, hidden, rng.integers(6, size=20_000))
            for c in "abcdef"
        }
    )
    schema, triples = dict.fromkeys(table, ht.Categorical(range(6))), list(combinations(table, 3))
    assert (
        error(table, fit(table, schema, "auto"), triples)
        < error(table, fit(table, schema, "mst"), triples) / 2
    )


@pytest.mark.parametrize("tree_cells", [300, 450_000], ids=["softmax", "tree"])
def test_columns_that_go_missing_together_do_so_in_the_output(monkeypatch, tree_cells):
    limit_tree(monkeypatch, tree_cells)
    table, schema = chain(40_000, 8, 8)
    table = table.astype("Int64")
    table.loc[np.random.default_rng(1).random(len(table)) < 0.03, ["c0", "c7"]] = None
    synthetic = fit(table, schema, "auto").sample(seed=0)
    assert synthetic["c7"][synthetic["c0"].isna()].isna().mean() > 0.97
    assert synthetic["c7"].isna().mean() == pytest.approx(0.03, abs=0.005)


@pytest.mark.parametrize("epsilon", [3, 1_000])
def test_a_column_that_fixes_another_does_so_in_a_softmax(monkeypatch, epsilon):
    limit_tree(monkeypatch, 300)
    table, schema = chain(20_000, 5, 12)
    table = table.assign(twin=table["c0"])
    model = fit(
        table,
        schema | {"twin": schema["c0"]},
        ht.Auto([("c0", "twin"), *pairwise(schema)]),
        epsilon,
    )
    assert not model.release.tables[0].blend.is_exact
    assert error(table, model, [("c0", "twin")]) < 0.015


@pytest.mark.parametrize(
    "settings",
    [
        lambda: "bayes",
        lambda: ht.PrivBayes(max_parents=-1),
        lambda: ht.PrivBayes(score="X"),
        lambda: ht.PrivBayes(structure={"c0": ["c1"], "c1": ["c0"]}),
        lambda: ht.PrivBayes(structure={"c0": ["nope"]}),
        lambda: ht.AIM(workload=[("c0", "nope")]),
        lambda: ht.AIM(workload={("c0",): -1}),
        lambda: ht.AIM(max_cells=None),
        lambda: ht.MWEM(rounds=0),
        lambda: ht.MWEM(queries=[]),
        lambda: ht.MWEM(queries=[{"c0": 1}], workload=[("c0",)]),
    ],
)
def test_bad_settings_are_refused_before_any_charge(settings):
    accountant = ht.Accountant(5, 1e-6)
    with pytest.raises(ht.OptionError):
        fit(*chain(100), settings(), accountant=accountant)
    assert not accountant.entries


def test_single_rows_come_from_each_pooled_site_at_its_rate():
    schema = {"site": ht.Categorical(["a", "b"], missing=False, other=False)}
    tables = [pd.DataFrame({"site": [name] * rows}) for name, rows in [("a", 3_000), ("b", 1_000)]]
    pooled = ht.combine([fit(table, schema, "independent") for table in tables])
    sites = [pooled.sample(1, seed)["site"][0] for seed in range(300)]
    assert sites.count("b") == pytest.approx(75, abs=25)
