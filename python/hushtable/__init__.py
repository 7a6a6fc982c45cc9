"""Differentially private synthetic tables."""

import importlib
from typing import TYPE_CHECKING, Any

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


def __getattr__(name: str) -> Any:
    if name == "Accountant":
        return importlib.import_module("hushtable.accounting").Accountant
    if name in ("accounting", "mechanisms"):
        return importlib.import_module(f"hushtable.{name}")
    raise AttributeError(name)
