"""`help()` on any public name explains each parameter, with an example that works."""

import doctest
import inspect
import re

import numpy as np
import pandas as pd
import pytest

import hushtable as ht
from hushtable.methods import Method
from hushtable.schema.rules.base import BaseRule

# What a fit calls on a method or a rule is not for users.
HOOKS = {*dir(BaseRule), *dir(Method)}


def public_names():
    for module in (ht, ht.accounting, ht.mechanisms):
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.ismodule(value) or (inspect.isclass(value) and issubclass(value, Exception)):
                continue
            yield name, value
            has_hooks = inspect.isclass(value) and issubclass(value, BaseRule | Method)
            for member, routine in inspect.getmembers(value, inspect.isroutine):
                is_ours = str(getattr(routine, "__module__", "")).startswith("hushtable")
                if is_ours and not member.startswith("_") and not (has_hooks and member in HOOKS):
                    yield f"{name}.{member}", routine


PUBLIC = dict(public_names())


@pytest.mark.parametrize("name", PUBLIC)
def test_each_parameter_is_explained(name):
    text = inspect.getdoc(PUBLIC[name]).partition("Example:")[0]
    explained = re.findall(r"^    (\w+): \S", text, re.MULTILINE)
    parameters = inspect.signature(PUBLIC[name]).parameters.keys() - {"self"}
    assert set(explained) == parameters


@pytest.mark.filterwarnings("ignore::hushtable.QualityWarning")
@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_works(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"ht": ht, "np": np, "pd": pd}
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), names, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted
    assert not failed
