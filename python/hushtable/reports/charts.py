"""What goes where in each chart. The macros in templates/charts.html draw them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from hushtable.base.arrays import Floats, Integers, Marginal
from hushtable.reports.text import end_names, range_name

_MOST_LABELS = 10
_MOST_BARS = 24
_LEAST_STEPS = 8
# A range this many times the usual bin's width would squeeze most bins into a sliver.
_MOST_STRETCH = 120


class Bar(NamedTuple):
    name: str
    synthetic: float
    reference: float
    margin: float


class Stair(NamedTuple):
    """A histogram's bin. Its place and `per_share`, the height of a share of 1, are fractions."""

    bar: Bar
    left: float
    width: float
    per_share: float


@dataclass
class Distribution:
    steps: list[Stair] = field(default_factory=list)
    ticks: list[str] = field(default_factory=list)
    bars: list[Bar] = field(default_factory=list)
    longest: float = 1.0


@dataclass(frozen=True)
class Axis:
    """A column's codes: first the bins, each with its lowest and highest value, then labels."""

    labels: Sequence[str]
    lows: Floats
    highs: Floats
    kind: str = "real"  # that of a `Scale`

    @property
    def names(self) -> list[str]:
        ends = zip(self.lows, self.highs, strict=True)
        return [*(range_name(low, high, self.kind) for low, high in ends), *self.labels]


def distribution(axis: Axis, synthetic: Floats, reference: Floats, margins: Floats) -> Distribution:
    """A histogram of the bins if they suit a linear axis, and a bar for everything else."""
    bars = list(map(Bar, axis.names, synthetic.tolist(), reference.tolist(), margins.tolist()))
    tops, chart = np.maximum(synthetic, reference + margins), Distribution()
    spread, widths = _spread(axis)
    if len(spread):
        start, end = axis.lows[spread[0]], axis.highs[spread[-1]]
        length, tallest = axis.lows[spread[-1]] + widths[-1] - start, np.max(tops[spread] / widths)
        chart.steps = [
            Stair(bars[i], (axis.lows[i] - start) / length, w / length, 1 / w / (tallest or 1))
            for i, w in zip(spread, widths, strict=True)
        ]
        chart.ticks = end_names(start, end, axis.kind)
    bins = np.setdiff1d(np.arange(len(axis.lows)), spread)
    for run in np.array_split(bins, min(len(bins), _MOST_BARS)) if len(bins) else ():
        name = range_name(axis.lows[run[0]], axis.highs[run[-1]], axis.kind)
        chart.bars.append(_summed(name, [bars[code] for code in run]))
    chart.bars += _commonest([bars[i] for i in range(len(axis.lows), len(bars)) if tops[i] > 0])
    # Beside a histogram, a lone small bar should look small.
    least = 0.5 if chart.steps else 1e-9
    chart.longest = max([least, *(max(b.synthetic, b.reference + b.margin) for b in chart.bars)])
    return chart


@np.errstate(all="ignore")  # values near the largest float only rule a histogram out
def _spread(axis: Axis) -> tuple[Integers, Floats]:
    """The bins that go in a histogram, and their widths."""
    if len(axis.lows) >= _LEAST_STEPS:
        step, is_point = np.min(axis.lows[1:] - axis.highs[:-1]), axis.lows == axis.highs
        widths = np.where(is_point, step, np.diff(axis.lows, append=axis.highs[-1] + step))
        # A spike among intervals has no width to spread over, so it gets a bar.
        spread = np.flatnonzero(~is_point | (widths > np.median(widths) / 8))
        if len(spread) >= _LEAST_STEPS and widths[spread].min() > 1e-100:
            length = axis.highs[spread[-1]] - axis.lows[spread[0]]
            if length < _MOST_STRETCH * np.median(widths[spread]):
                return spread, widths[spread]
    return np.zeros(0, np.int64), np.zeros(0)


def _commonest(bars: list[Bar]) -> list[Bar]:
    bars = sorted(bars, key=lambda bar: -bar.reference)
    if len(bars) <= _MOST_LABELS + 2:
        return bars
    # The label that is furthest off must not vanish among the rest.
    *rest, worst = sorted(bars[_MOST_LABELS:], key=lambda bar: abs(bar.synthetic - bar.reference))
    return [*bars[:_MOST_LABELS], worst, _summed(f"({len(rest):,} more)", rest)]


def _summed(name: str, bars: Sequence[Bar]) -> Bar:
    synthetic, reference, margins = np.array([bar[1:] for bar in bars]).T
    return Bar(name, synthetic.sum(), reference.sum(), float(np.linalg.norm(margins)))


class Arcs(NamedTuple):
    names: list[str]
    links: list[tuple[int, int, float]]  # two places among the names, and a strength


def arcs(names: Sequence[str], strengths: Mapping[Marginal, float]) -> Arcs:
    """Columns in an order that keeps strong links short. Unlinked ones come last."""
    chains = {column: [column] for column in range(len(names))}
    for first, second in sorted(strengths, key=lambda pair: -strengths[pair]):
        upper, lower = chains[first], chains[second]
        if upper is not lower:
            # Each chain turns its linked column towards the join.
            upper = upper if 2 * upper.index(first) >= len(upper) - 1 else upper[::-1]
            joined = upper + (lower if 2 * lower.index(second) < len(lower) else lower[::-1])
            chains |= dict.fromkeys(joined, joined)
    longest_first = sorted({c[0]: c for c in chains.values()}.values(), key=lambda c: -len(c))
    places = {column: place for place, column in enumerate(chain(*longest_first))}
    links = [
        (min(places[a], places[b]), max(places[a], places[b]), strength)
        for (a, b), strength in strengths.items()
    ]
    return Arcs([names[column] for column in places], sorted(links, key=lambda link: link[2]))
