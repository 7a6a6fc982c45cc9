import warnings

import pytest

import hushtable as ht


@pytest.fixture(autouse=True)
def only_quality_warnings():
    """Any other warning could come from one cell."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", ht.QualityWarning)
        yield
