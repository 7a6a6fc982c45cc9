"""Scores against ε as an SVG, with both axes logarithmic."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

COLOURS = ("#0b5cad", "#c2571a", "#2e8540", "#8e44ad", "#b3202c", "#666666", "#00838f")
WIDTH = 480


class Panel(NamedTuple):
    title: str
    ticks: Sequence[float]
    lines: Mapping[str, Sequence[float]]


def drawn(epsilons: Sequence[float], panel: Panel) -> Iterator[str]:
    shown = np.concatenate([panel.ticks, *panel.lines.values()])

    def x(epsilon: float) -> float:
        return round(np.interp(np.log(epsilon), np.log([epsilons[0], epsilons[-1]]), [70, 380]), 1)

    def y(score: float) -> float:
        return round(np.interp(np.log(score), np.log([shown.min(), shown.max()]), [310, 20]), 1)

    for tick in panel.ticks:
        yield f'<path d="M70 {y(tick)}H380" stroke="#ddd"/>'
        yield f'<text x="62" y="{y(tick) + 4}" text-anchor="end">{tick}</text>'
    yield from (f'<text x="{x(e)}" y="338" text-anchor="middle">{e}</text>' for e in epsilons)
    yield '<text x="225" y="360" text-anchor="middle">ε</text>'
    upright = 'transform="translate(16 170) rotate(-90)" text-anchor="middle"'
    yield f"<text {upright}>{panel.title}</text>"
    label_y, lines = 0.0, zip(panel.lines.items(), COLOURS, strict=False)
    for (name, scores), colour in sorted(lines, key=lambda line: -line[0][1][-1]):
        points = " ".join(f"{x(e)},{y(score)}" for e, score in zip(epsilons, scores, strict=True))
        label_y = max(label_y + 15, y(scores[-1]) + 4)
        yield f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield f'<text x="388" y="{label_y:.1f}" fill="{colour}">{name}</text>'


def save_plot(name: str, epsilons: Sequence[float], panels: Sequence[Panel]) -> None:
    """Side by side, in a file of the docs."""
    width = WIDTH * len(panels)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} 370" '
        'font-family="sans-serif" font-size="13">',
        f'<rect width="{width}" height="370" fill="white"/>',
    ]
    for place, panel in enumerate(panels):
        parts += [f'<g transform="translate({place * WIDTH})">', *drawn(epsilons, panel), "</g>"]
    (Path(__file__).parents[1] / "docs" / name).write_text("\n".join([*parts, "</svg>\n"]), "utf-8")
