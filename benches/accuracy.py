"""How close the synthetic tables are."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

import hushtable as ht
from hushtable.methods import METHODS
from measuring import duration, print_table
from plot import Panel, save_plot
from tables import CODED, coded, marginal_error

RUNS = 5


def mean_error(
    folder: Path,
    name: str,
    method: str,
    epsilon: float = 1,
    delta: float = 1e-9,
    runs: int = RUNS,
    width: int = 3,
) -> tuple[float, float]:
    """The mean error, and the mean seconds to fit and sample."""
    table, schema = coded(folder, name)
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        synthetic = ht.synthesize(table, epsilon, delta, schema=schema, method=method, n=len(table))
        elapsed = time.perf_counter() - start
        results.append((marginal_error(table, synthetic, width), elapsed))
    error, elapsed = np.mean(results, axis=0)
    return error, elapsed


def methods(folder: Path) -> None:
    """3-way error and time of every method on every coded table, at ε=1."""

    def cell(name: str, method: str) -> str:
        error, elapsed = mean_error(folder, name, method)
        return f"{error:.4f} ({duration(elapsed)})"

    print_table(
        ["Table", *METHODS], ([name, *(cell(name, method) for method in METHODS)] for name in CODED)
    )
    one_way, _ = mean_error(folder, "diabetes", "privbayes", width=1)
    print(f"privbayes, diabetes, 1-way error: {one_way:.4f}\n")


def pure(folder: Path) -> None:
    """3-way error with δ=0."""
    rows = (
        [name, *(f"{mean_error(folder, name, m, delta=0)[0]:.4f}" for m in METHODS)]
        for name in ("adult", "binary")
    )
    print_table(["Table, δ=0", *METHODS], rows)


def budgets(folder: Path) -> None:
    """The default against AIM at a small and a large ε."""
    runs = {0.1: 3, 10: 1}
    header = [
        "Table",
        *(f"{method}, ε={epsilon}" for epsilon in runs for method in ("auto", "aim")),
    ]
    rows = (
        [
            name,
            *(
                f"{mean_error(folder, name, m, e, runs=runs[e])[0]:.4f}"
                for e in runs
                for m in ("auto", "aim")
            ),
        ]
        for name in CODED
    )
    print_table(header, rows)


def plot(folder: Path) -> None:
    """Draws docs/error-by-epsilon.svg: every method on adult, two runs a point."""
    epsilons = (0.1, 0.3, 1, 3, 10)
    errors = {
        method: [mean_error(folder, "adult", method, e, runs=2)[0] for e in epsilons]
        for method in METHODS
    }
    save_plot(
        "error-by-epsilon.svg", epsilons, [Panel("3-way error", (0.025, 0.05, 0.1, 0.2), errors)]
    )


def queries(folder: Path) -> None:
    """800 fixed three-column range queries on adult, at ε=1 and δ=0."""
    table, schema = coded(folder, "adult")
    rng = np.random.default_rng(0)
    workload = [
        {
            name: ht.Range(*sorted(rng.integers(table[name].max() + 1, size=2).tolist()))
            for name in rng.choice(table.columns, 3, replace=False)
        }
        for _ in range(800)
    ]

    def answers(rows: pd.DataFrame) -> np.ndarray:
        numbers = {
            name: pd.to_numeric(rows[name], errors="coerce").to_numpy(float) for name in rows
        }
        return np.array(
            [
                np.all(
                    [(r.low <= numbers[c]) & (numbers[c] <= r.high) for c, r in query.items()],
                    axis=0,
                ).sum()
                for query in workload
            ]
        )

    truth = answers(table)
    options = {"epsilon": 1, "delta": 0, "schema": schema, "n": len(table)}
    ways = {
        "MWEM on the queries": lambda: answers(
            ht.synthesize(table, method=ht.MWEM(queries=workload), **options)
        ),
        "Independent columns": lambda: answers(
            ht.synthesize(table, method="independent", **options)
        ),
        "Laplace noise on each query": lambda: ht.mechanisms.laplace(
            truth, sensitivity=len(workload), epsilon=1
        ),
    }
    rows = (
        [name, f"{np.mean([np.abs(way() - truth).mean() for _ in range(RUNS)]):.0f}"]
        for name, way in ways.items()
    )
    print_table(["Answered by", "Mean error, in rows"], rows)


def classifier(folder: Path) -> None:
    """Train on rows synthesized from raw adult with no schema, and test on adult_test."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    path = folder / "raw" / "adult.csv.gz"
    test = pd.read_csv(folder / "raw" / "adult_test.csv.gz", skipinitialspace=True)
    words = [name for name in test.columns[:-1] if not pd.api.types.is_numeric_dtype(test[name])]

    def auc(train: pd.DataFrame) -> float:
        def features(rows: pd.DataFrame) -> pd.DataFrame:
            known = {name: sorted(train[name].dropna().unique()) for name in words}
            return rows.drop(columns="income").assign(
                **{n: pd.Categorical(rows[n].where(rows[n].isin(k)), k) for n, k in known.items()}
            )

        model = HistGradientBoostingClassifier().fit(features(train), train["income"] == ">50K")
        return roc_auc_score(test["income"] == ">50K.", model.predict_proba(features(test))[:, 1])

    settings = {method: {"method": method} for method in METHODS} | {
        'auto, target="income"': {"target": "income"}
    }
    rows = [["Real rows", f"{auc(pd.read_csv(path, skipinitialspace=True)):.3f}"]]
    rows += [
        [name, f"{np.mean([auc(ht.synthesize(path, 1, **own)) for _ in range(RUNS)]):.3f}"]
        for name, own in settings.items()
    ]
    print_table(["Trained on", "ROC AUC"], rows)
