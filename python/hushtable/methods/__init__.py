"""The synthesizers. Each is a client of the curator, and sees released values only."""

from hushtable.errors import OptionError
from hushtable.methods.aim import AIM
from hushtable.methods.auto import Auto
from hushtable.methods.independent import Independent
from hushtable.methods.mst import MST
from hushtable.methods.mwem import MWEM
from hushtable.methods.privbayes import PrivBayes
from hushtable.methods.task import Method, Task

__all__ = [
    "AIM",
    "METHODS",
    "MST",
    "MWEM",
    "Auto",
    "Independent",
    "Method",
    "PrivBayes",
    "Task",
    "resolve",
]

METHODS: dict[str, type[Method]] = {
    method.__name__.lower(): method for method in (Auto, PrivBayes, MWEM, MST, AIM, Independent)
}


def resolve(method: str | Method) -> Method:
    if isinstance(method, Method):
        return method
    if isinstance(method, str) and method.lower() in METHODS:
        return METHODS[method.lower()]()
    raise OptionError(f"method must be one of {', '.join(METHODS)}, or settings such as ht.AIM()")
