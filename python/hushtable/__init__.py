"""Differentially private synthetic tables. Start with `help(ht.synthesize)` or `help(ht.fit)`.

The examples assume `import hushtable as ht`, `import numpy as np` and `import pandas as pd`.
"""

import importlib
from typing import TYPE_CHECKING

from hushtable.errors import (
    BudgetExceeded,
    Error,
    InputError,
    LedgerError,
    LimitError,
    MissingExtra,
    ModelFileError,
    OptionError,
    OutputError,
    QualityWarning,
    SchemaError,
)

if TYPE_CHECKING:
    from hushtable import accounting, mechanisms
    from hushtable.accounting import Accountant
    from hushtable.accounting.receipt import Receipt
    from hushtable.evaluation.budgets import sweep
    from hushtable.evaluation.compare import evaluate
    from hushtable.fitting.entry import fit, fit_tables, synthesize
    from hushtable.fitting.links import Link
    from hushtable.methods import AIM, MST, MWEM, Auto, Independent, PrivBayes
    from hushtable.model.combining import combine
    from hushtable.model.database import Database
    from hushtable.model.loading import load
    from hushtable.model.model import Model
    from hushtable.schema import (
        Boolean,
        Categorical,
        Computed,
        Cycle,
        Datetime,
        FixedBy,
        Forbidden,
        Identifier,
        Integer,
        Near,
        OneOf,
        Ordered,
        PerLabel,
        Range,
        Real,
        Schema,
        Text,
        Time,
    )
else:
    # Imported on first use, so that the command starts without pandas.
    _HOMES = {
        "accounting": "Accountant",
        "evaluation.budgets": "sweep",
        "evaluation.compare": "evaluate",
        "fitting.links": "Link",
        "fitting.entry": "fit fit_tables synthesize",
        "methods": "AIM MST MWEM Auto Independent PrivBayes",
        "model.database": "Database",
        "model.loading": "load",
        "model.model": "Model",
        "model.combining": "combine",
        "accounting.receipt": "Receipt",
        "schema.rules": "Computed Cycle Near OneOf PerLabel",
        "schema": "Boolean Categorical Datetime FixedBy Forbidden Identifier Integer Ordered "
        "Range Real Schema Text Time",
    }

    def __getattr__(name: str) -> object:
        if name in ("accounting", "mechanisms"):
            return importlib.import_module(f"hushtable.{name}")
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("hushtable")
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(importlib.import_module(f"hushtable.{home}"), name)
        raise AttributeError(f"module 'hushtable' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "AIM",
    "MST",
    "MWEM",
    "Accountant",
    "Auto",
    "Boolean",
    "BudgetExceeded",
    "Categorical",
    "Computed",
    "Cycle",
    "Database",
    "Datetime",
    "Error",
    "FixedBy",
    "Forbidden",
    "Identifier",
    "Independent",
    "InputError",
    "Integer",
    "LedgerError",
    "LimitError",
    "Link",
    "MissingExtra",
    "Model",
    "ModelFileError",
    "Near",
    "OneOf",
    "OptionError",
    "Ordered",
    "OutputError",
    "PerLabel",
    "PrivBayes",
    "QualityWarning",
    "Range",
    "Real",
    "Receipt",
    "Schema",
    "SchemaError",
    "Text",
    "Time",
    "accounting",
    "combine",
    "evaluate",
    "fit",
    "fit_tables",
    "load",
    "mechanisms",
    "sweep",
    "synthesize",
]
