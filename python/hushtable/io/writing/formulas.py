"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text."""

import pyarrow as pa
import pyarrow.compute as pc

_START = r"^\s*[-+=@]"
# A signed number or amount, or signs with nothing to work on.
_HARMLESS = r"^\s*([-+] ?\p{Sc}?[\d.,'\p{Zs}]+([eE][-+]?\d+)?[%\p{Sc}]?|[-+/]+|[=@])\s*$"


def guarded(text: pa.Array) -> pa.Array:
    runs = _runs(text)
    if not pc.any(runs).as_py():
        return text
    return pc.if_else(runs, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def unguarded(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text as it was before `guarded`."""
    marked = pc.starts_with(text, "'")
    if not pc.any(marked).as_py():
        return text
    rest = pc.replace_substring(text, "'", "", max_replacements=1)
    return pc.if_else(pc.and_(marked, _runs(rest)), rest, text)


def _runs(text: pa.Array) -> pa.Array:
    starts = pc.match_substring_regex(text, _START)
    if not pc.any(starts).as_py():
        return starts
    return pc.and_not(starts, pc.match_substring_regex(text, _HARMLESS))
