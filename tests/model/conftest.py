import pytest

import hushtable as ht
from hushtable.demo import residents


@pytest.fixture(scope="session")
def model():
    return ht.fit(residents(), 2, method="mst", insecure_seed=1)


@pytest.fixture(scope="session")
def many(model):
    """So many of the model's rows that filtering them is a reference for its exact answers."""
    return model.sample(600_000, seed=1)
