import warnings

import numpy as np
import pandas as pd
import pytest

import hushtable as ht


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def fit(tmp_path):
    """Fit columns, with any stray warning an error. `as_text` goes through a CSV file."""

    def run(columns, epsilon=1.0, as_text=False, **options):
        table = pd.DataFrame(columns)
        if as_text:
            table.to_csv(tmp_path / "table.csv", index=False)
            table, options = tmp_path / "table.csv", {"header_row": 1} | options
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", ht.QualityWarning)
            return ht.fit(table, epsilon, **{"method": "independent", "insecure_seed": 1} | options)

    return run
