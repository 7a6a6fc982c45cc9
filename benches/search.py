"""What the search for structure costs on made-up tables that have none.

python benches/search.py
"""

import time
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd

import hushtable as ht
from hushtable.fitting import tables
from hushtable.fitting.structure import Structure

SHAPES = ((30_000, 6), (30_000, 30), (20_000, 200), (20_000, 2_000), (3_000_000, 8))


def related(rows: int, columns: int) -> pd.DataFrame:
    """Correlated numbers, of which one is often missing, beside a label and a date."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, columns - 2))
    table = pd.DataFrame((100 + 15 * values).round(1)).add_prefix("c")
    table.loc[rng.random(rows) < 0.2, "c0"] = np.nan
    days = np.datetime64("2020-01-01") + rng.integers(0, 1_500, rows)
    return table.assign(ward=rng.choice(list("abcde"), rows), seen=days)


def costs(table: pd.DataFrame) -> dict[str, float]:
    """The budget includes what is kept back from the method and then not needed."""
    searching, shares = [], []

    class Timed(Structure):
        def __init__(self, *arguments) -> None:
            start = time.perf_counter()
            super().__init__(*arguments)
            searching.append(time.perf_counter() - start)

        def finish(self, model):
            start, finished = time.perf_counter(), super().finish(model)
            searching.append(time.perf_counter() - start)
            shares.append(self._search.spent / self._search.budget)
            return finished

    start = time.perf_counter()
    with patch.object(tables, "Structure", Timed):
        model = ht.fit(table, 1.0)
    seconds = time.perf_counter() - start
    return {
        "rules": len(model.schema.rules),
        "budget, %": 100 * shares[0],
        "time, %": 100 * sum(searching) / seconds,
        "fit, s": seconds,
    }


def main() -> None:
    warnings.simplefilter("ignore", ht.QualityWarning)
    ht.fit(related(3_000, 4), 1.0)
    for rows, columns in SHAPES:
        table = related(rows, columns)
        runs = pd.DataFrame([costs(table) for _ in range(3 if columns < 1_000 else 1)])
        print(f"{rows:,} × {columns:,}", runs.mean().round(1).to_dict(), flush=True)


if __name__ == "__main__":
    main()
