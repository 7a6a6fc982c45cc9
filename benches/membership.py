"""A membership-inference audit: an empirical lower bound on each method's ε.

Usage: python benches/membership.py [--epsilon 1 4] [--trials 1000] [--methods mst aim]

The fits take the default path, with δ > 0 and no schema, unless `--delta 0` declares the labels.

A table is fitted many times with one outlying person, and as many times without. The attacker
knows everyone else and sees the whole model. They fit a linear test on half of the runs, and its
error rates on the other half bound ε from below. A bound above the promised ε proves a bug.
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import beta

import hushtable as ht
from hushtable.features.cells import Cells
from hushtable.methods import METHODS

CONFIDENCE = 0.95
COLUMNS = ("a", "b")
SCHEMA = dict.fromkeys(COLUMNS, ht.Categorical(["no", "yes"], missing=False, other=False))
# Everyone else is in the two cells where the columns agree, and the outlier in a third.
OTHERS = pd.DataFrame({name: ["no", "yes"] * 200 for name in COLUMNS})
OUTLIER = pd.DataFrame({"a": ["no"], "b": ["yes"]})


def evidence(model: ht.Model) -> list[float]:
    """The log-likelihood ratio of the released counts, were their noise Gaussian, and what the
    fitted model believes about the outlier's cell and about the number of rows."""
    ratio, (part,) = 0.0, model.release.tables
    codes = [
        np.array(
            [field.codec.encode(Cells(pa.array(table[field.name]))) for field in part.features]
        )
        for table in (OTHERS, OUTLIER)
    ]
    for measurement in part.measurements:
        columns = list(measurement.columns)
        sizes = [part.codecs[column].size for column in columns]
        others, outlier = (
            np.bincount(np.ravel_multi_index(own[columns], sizes), minlength=np.prod(sizes))
            for own in codes
        )
        if (groups := measurement.groups) is not None:
            others, outlier = np.bincount(groups, others), np.bincount(groups, outlier)
        ratio += (outlier * measurement.precision) @ (measurement.counts - others - 0.5)
    return [ratio, model.count({"a": "no", "b": "yes"}), part.rows]


def epsilon_bound(
    hits: np.ndarray, false_alarms: np.ndarray, runs: int, delta: float, level: float
):
    """ln((TPR − δ) / FPR), with each rate at its one-sided Clopper-Pearson limit."""
    least = np.where(hits > 0, beta.ppf(level, np.maximum(hits, 1), runs - hits + 1), 0)
    most = beta.ppf(1 - level, false_alarms + 1, np.maximum(runs - false_alarms, 1))
    most = np.where(false_alarms < runs, most, 1)
    return np.log(np.maximum((least - delta) / most, 1))


def attack(inside: np.ndarray, outside: np.ndarray, delta: float) -> float:
    """The test is chosen on the first half of the runs, so the bound on the second is valid."""
    half, level = len(inside) // 2, (1 - CONFIDENCE) / 2
    scatter = np.cov(inside[:half].T) + np.cov(outside[:half].T) + 1e-9 * np.eye(inside.shape[1])
    weights = np.linalg.solve(scatter, inside[:half].mean(axis=0) - outside[:half].mean(axis=0))

    def bounds(runs: slice, thresholds: np.ndarray, level: float) -> np.ndarray:
        above = (side[runs] @ weights > thresholds[:, None] for side in (inside, outside))
        hits, false_alarms = (flags.sum(axis=1) for flags in above)
        return epsilon_bound(hits, false_alarms, len(inside[runs]), delta, level)

    thresholds = outside[:half] @ weights
    # A stricter level keeps the choice away from thresholds that were merely lucky.
    best = thresholds[[bounds(slice(half), thresholds, level / 100).argmax()]]
    return float(bounds(slice(half, None), best, level)[0])


def audit(method: str, epsilon: float, delta: float, trials: int) -> float:
    inside, outside = (
        np.array(
            [
                evidence(
                    ht.fit(table, epsilon, delta, schema=None if delta else SCHEMA, method=method)
                )
                for _ in range(trials)
            ]
        )
        for table in (pd.concat([OTHERS, OUTLIER]), OTHERS)
    )
    return attack(inside, outside, delta)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epsilon", type=float, nargs="+", default=[1.0, 4.0])
    parser.add_argument("--delta", type=float, default=1e-9)
    parser.add_argument("--trials", type=int, default=1000, help="fits of each of the two tables")
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", ht.QualityWarning)
    bounds: dict[str, dict[str, float]] = defaultdict(dict)
    for method in options.methods:
        for epsilon in options.epsilon:
            bounds[f"ε={epsilon:g}"][method] = audit(method, epsilon, options.delta, options.trials)
    print(f"Lower bounds on ε at δ={options.delta:g}, each with {CONFIDENCE:.0%} confidence")
    print(pd.DataFrame(bounds).round(2).to_string())


if __name__ == "__main__":
    main()
