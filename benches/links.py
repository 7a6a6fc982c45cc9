"""How well raw tables, with no schema, keep the links between their columns."""

from pathlib import Path

import numpy as np
import pandas as pd

import hushtable as ht
from measuring import print_table
from plot import Panel, save_plot

# How each file is read, and the key that is left out of it.
RAW = {
    "adult": ({"skipinitialspace": True}, []),
    "credit": ({"header": 1}, ["ID"]),
    "nhanes": ({}, []),
    "bank": ({"sep": ";"}, []),
    "flights": ({"parse_dates": ["time_hour"]}, ["tailnum"]),
    "loans": ({}, []),
    "rotterdam": ({}, ["pid"]),
}
RUNS = {0.3: 2, 1: 3, 10: 2, 100: 2}
DETECTION_ROWS = 15_000


def numbers(table: pd.DataFrame, real: pd.DataFrame) -> pd.DataFrame:
    """Dates as seconds, and labels as their place among the real ones, commonest first."""

    def convert(name: str) -> np.ndarray:
        if real[name].dtype.kind == "M":
            return (table[name] - real[name].min()).dt.total_seconds().to_numpy()
        if real[name].dtype.kind in "ifb":
            return table[name].to_numpy(float, na_value=np.nan)
        return real[name].value_counts().index.get_indexer(table[name].astype(object))

    return pd.DataFrame({name: convert(name) for name in real}, dtype=float)


def rank_error(real: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    """A column that came out constant counts as related to nothing."""
    gaps = (real.rank().corr() - synthetic.rank().corr().fillna(0)).abs().to_numpy()
    return float(np.nanmean(gaps[np.tril_indices(len(gaps), -1)]))


def detection(real: pd.DataFrame, synthetic: pd.DataFrame) -> float:
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import train_test_split

    rows = min(DETECTION_ROWS, len(real), len(synthetic))
    both = pd.concat([real.sample(rows), synthetic.sample(rows)]).to_numpy()
    train, test, known, truth = train_test_split(both, np.repeat([0, 1], rows), test_size=0.3)
    model = HistGradientBoostingClassifier(early_stopping=False).fit(train, known)
    return float(roc_auc_score(truth, model.predict_proba(test)[:, 1]))


def scores(folder: Path, name: str) -> np.ndarray:
    """Rank error and detection, each by ε."""
    options, keys = RAW[name]
    path = folder / "raw" / f"{name}.csv.gz"
    table = pd.read_csv(path, low_memory=False, **options).drop(columns=keys)
    real, ordered = numbers(table, table), [c for c in table if table[c].dtype.kind in "ifM"]

    def once(epsilon: float) -> tuple[float, float]:
        synthetic = numbers(ht.synthesize(table, epsilon), table)
        return rank_error(real[ordered], synthetic[ordered]), detection(real, synthetic)

    means = [
        np.mean([once(epsilon) for _ in range(runs)], axis=0) for epsilon, runs in RUNS.items()
    ]
    return np.transpose(means)


def links(folder: Path) -> None:
    """Rank error and detection on raw tables. Also draws docs/links-by-epsilon.svg."""
    found = {name: scores(folder, name) for name in RAW}
    panels = [
        Panel("Rank error", (0.001, 0.003, 0.01, 0.03, 0.1), {n: s[0] for n, s in found.items()}),
        Panel("Detection", (0.35, 0.5, 0.7, 1), {n: s[1] for n, s in found.items()}),
    ]
    for panel, digits in zip(panels, (4, 2), strict=True):
        rows = ([name, *(f"{x:.{digits}f}" for x in line)] for name, line in panel.lines.items())
        print_table([panel.title, *(f"ε={epsilon}" for epsilon in RUNS)], rows)
    save_plot("links-by-epsilon.svg", list(RUNS), panels)
