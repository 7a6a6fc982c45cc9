"""Error against ε as an SVG, with both axes logarithmic."""

from collections.abc import Mapping, Sequence

import numpy as np

COLOURS = ("#0b5cad", "#c2571a", "#2e8540", "#8e44ad", "#b3202c", "#666666")
TICKS = (0.025, 0.05, 0.1, 0.2)


def plot_errors(epsilons: Sequence[float], errors: Mapping[str, Sequence[float]]) -> str:
    def x(epsilon: float) -> float:
        return round(np.interp(np.log(epsilon), np.log([epsilons[0], epsilons[-1]]), [70, 500]), 1)

    def y(error: float) -> float:
        return round(np.interp(np.log(error), np.log([0.022, 0.25]), [320, 20]), 1)

    parts = ['<rect width="640" height="370" fill="white"/>']
    for tick in TICKS:
        parts.append(f'<path d="M70 {y(tick)}H500" stroke="#ddd"/>')
        parts.append(f'<text x="62" y="{y(tick) + 4}" text-anchor="end">{tick}</text>')
    parts += [f'<text x="{x(e)}" y="338" text-anchor="middle">{e}</text>' for e in epsilons]
    parts.append('<text x="285" y="360" text-anchor="middle">ε</text>')
    parts.append(
        '<text transform="translate(16 170) rotate(-90)" text-anchor="middle">3-way error</text>'
    )
    worst_first = sorted(zip(errors, COLOURS, strict=True), key=lambda line: -errors[line[0]][-1])
    label_y = 0.0
    for method, colour in worst_first:
        points = " ".join(
            f"{x(e)},{y(error)}" for e, error in zip(epsilons, errors[method], strict=True)
        )
        label_y = max(label_y + 15, y(errors[method][-1]) + 4)
        parts.append(
            f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="2"/>'
        )
        parts.append(f'<text x="508" y="{label_y:.1f}" fill="{colour}">{method}</text>')
    opening = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 370" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *parts, "</svg>\n"])
