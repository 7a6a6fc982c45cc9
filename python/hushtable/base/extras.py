"""Optional dependencies, imported when a feature first needs them."""

import importlib
from types import ModuleType

from hushtable.errors import MissingExtra


def require(module: str, extra: str, feature: str) -> ModuleType:
    """Import `module`, or say which extra `feature` needs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtra(
            f"{feature} needs the '{extra}' extra: reinstall hushtable with [{extra}], "
            f"as in pip install '.[{extra}]'"
        ) from error
