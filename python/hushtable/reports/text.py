"""How figures and names read, on a page and in a terminal."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import accumulate

from hushtable.base.terminal import printable
from hushtable.columns.moments import clock_text

MISSING = "(missing)"
NOT_APPLICABLE = "n/a"
_DAY = 86_400


def percent(share: float | None, places: int = 1) -> str:
    return NOT_APPLICABLE if share is None else f"{share:.{places}%}"


def figure(value: float | None, places: int = 3) -> str:
    return NOT_APPLICABLE if value is None else f"{value:,.{places}f}"


def _value_name(value: float, kind: str) -> str:
    """A number, or a date or a time of day from its seconds."""
    if kind == "time":
        return clock_text(max(value // 1, 0))
    if kind != "datetime":
        # A year has no thousands mark.
        return f"{value:,.0f}" if 10_000 <= abs(value) < 1e15 else f"{value:.6g}"
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=value)
    except OverflowError:
        return "a distant date"
    return moment.isoformat(" ", "seconds").removesuffix(" 00:00:00")


def end_names(low: float, high: float, kind: str) -> list[str]:
    if kind == "datetime" and high - low > 30 * _DAY:
        low, high = low // _DAY * _DAY, high // _DAY * _DAY
    return [_value_name(low, kind), _value_name(high, kind)]


def range_name(low: float, high: float, kind: str) -> str:
    return " to ".join(dict.fromkeys(end_names(low, high, kind)))


def _widths(text: str) -> list[int]:
    return [1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text]


def shortened(text: str, width: int) -> str:
    """`text` within the width of so many Latin letters."""
    ends = list(accumulate(_widths(text)))
    return text if max(ends, default=0) <= width else text[: sum(e < width for e in ends)] + "…"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table for a terminal: names on the left, figures on the right."""
    cells = [[shortened(printable(cell), 44) for cell in row] for row in rows]
    widths = [max(sum(_widths(cell)) for cell in column) for column in zip(*cells, strict=True)]
    lines = []
    for name, *figures in cells:
        padded = (cell.rjust(width) for cell, width in zip(figures, widths[1:], strict=True))
        lines.append("  ".join([name + " " * (widths[0] - sum(_widths(name))), *padded]))
    return "\n".join(lines)
