import doctest
import inspect

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.mechanisms.query import Options


@pytest.mark.parametrize("name", ht.mechanisms.__all__)
def test_help_explains_each_parameter_and_has_an_example_that_runs(name):
    member = getattr(ht.mechanisms, name)
    text, parameters = inspect.getdoc(member), set(inspect.signature(member).parameters)
    if "options" in parameters:
        parameters = parameters - {"options"} | set(Options.__annotations__)
    assert not [own for own in parameters if f"\n    {own}: " not in text]
    example = doctest.DocTestParser().get_doctest(text, {"ht": ht, "np": np, "pd": pd}, name, "", 0)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted > failed == 0
