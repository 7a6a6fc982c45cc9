import warnings

import numpy as np
import pandas as pd
import pytest

import hushtable as ht


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def fit():
    """Fit columns beside an unrelated one, with any stray warning an error."""

    def run(columns, epsilon=1.0, rules=(), declared=None, **options):
        table = pd.DataFrame(columns)
        table["ward"] = np.random.default_rng(9).choice(["east", "west", "annex"], len(table))
        schema = ht.Schema(
            {"ward": ht.Categorical(["east", "west", "annex"]), **(declared or {})}, rules
        )
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", ht.QualityWarning)
            return ht.fit(table, epsilon, schema=schema, **{"insecure_seed": 1} | options)

    return run
