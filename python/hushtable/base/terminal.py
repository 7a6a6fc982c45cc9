"""Text from files and arguments, made safe to show in a terminal."""

import unicodedata
from collections.abc import Callable

# Controls, invisible formatting such as bidi overrides, lone surrogates, and line ends.
_STEERING = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
# Persian, Indic scripts and emoji are spelled with these.
_JOINERS = "\u200c\u200d"


def printable(text: str, escape: Callable[[str], str] = lambda c: ascii(c)[1:-1]) -> str:
    """`text` on one line, with each character that would steer a terminal spelled out."""
    return "".join(
        escape(c) if unicodedata.category(c) in _STEERING and c not in _JOINERS else c for c in text
    )
