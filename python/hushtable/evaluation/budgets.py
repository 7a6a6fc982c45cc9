"""`sweep`: fits at several budgets, to show what each buys."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import astuple

from hushtable.accounting.cost import DEFAULT_DELTA
from hushtable.errors import OptionError, QualityWarning
from hushtable.evaluation.compare import evaluate
from hushtable.evaluation.prediction import require_learner
from hushtable.evaluation.result import Evaluation, Result, TextTable
from hushtable.evaluation.rows import row_limit
from hushtable.fitting.entry import fit
from hushtable.fitting.options import FitOptions
from hushtable.fitting.person_key import find_person
from hushtable.io.reading import ReadOptions, open_exactly
from hushtable.methods import resolve
from hushtable.reports.page import render
from hushtable.reports.text import aligned, figure, percent

_WARNING = (
    "These figures come from the rows without noise, and an ε chosen from them depends on those "
    "rows. Run this on public or stand-in data."
)


@dataclass
class _Plot:
    """One figure at each ε."""

    title: str
    is_share: bool
    synthetic: Sequence[float | None]
    independent: Sequence[float | None]
    real: Sequence[float | None]

    def __post_init__(self) -> None:
        values = [v for v in (*self.synthetic, *self.independent, *self.real) if v is not None]
        low, high = 0.0 if self.is_share else min(values, default=0.0), max(values, default=0.0)
        # Four round steps that cover the values.
        for step in (size * 10.0**power for power in count(-3) for size in (1, 2, 5)):
            self.low = low // step * step
            self.high = self.low + 4 * step
            if not self.high < high:
                break


class Sweep(Result):
    """What `sweep` returns: an evaluation for each ε. It is NOT private."""

    def __init__(self, evaluations: Mapping[float, Evaluation], inputs: Sequence[Path]) -> None:
        self.evaluations, self.inputs = evaluations, inputs

    def to_dict(self) -> dict[str, Any]:
        fits = [{"epsilon": epsilon, **e.to_dict()} for epsilon, e in self.evaluations.items()]
        return {"private": False, "fits": fits}

    def __str__(self) -> str:
        notes = "\n".join(f"Note: {note}" for note in self._notes())
        return f"NOT PRIVATE. {_WARNING}\n\n{aligned(self._rows())}\n\n{notes}".rstrip()

    def _page(self) -> str:
        logs = np.log(list(self.evaluations))
        return render(
            "sweep.html",
            warning=_WARNING,
            epsilons=list(self.evaluations),
            places=((logs - logs[0]) / (np.ptp(logs) or 1)).tolist(),
            plots=list(self._plots()),
            rows=self._rows(),
            notes=self._notes(),
        )

    def _notes(self) -> list[str]:
        return list(dict.fromkeys(n for e in self.evaluations.values() for n in e.scores.notes))

    def _plots(self) -> Iterator[_Plot]:
        scores = [evaluation.scores for evaluation in self.evaluations.values()]
        for title in scores[0].summaries:
            summaries = (own.summaries[title] for own in scores)
            means = [astuple(summary.mean) if summary else (None,) * 3 for summary in summaries]
            yield _Plot(f"{title}, mean error", True, *zip(*means, strict=True))
        if models := [own.prediction for own in scores if own.prediction]:
            figures = [(model.synthetic, model.independent, model.real) for model in models]
            title = f"{models[0].metric} for {models[0].target}"
            yield _Plot(title, False, *zip(*figures, strict=True))

    def _rows(self) -> TextTable:
        rows = [["", *(f"ε={epsilon:g}" for epsilon in self.evaluations), "Independent", "Real"]]
        for plot in self._plots():
            values = [*plot.synthetic, plot.independent[-1], plot.real[-1]]
            rows.append(
                [plot.title, *(percent(v, 2) if plot.is_share else figure(v) for v in values)]
            )
        return rows


def sweep(
    table: Any, epsilons: Iterable[float] = (0.1, 0.3, 1.0, 3.0, 10.0), **options: Any
) -> Sweep:
    """Fit at several budgets and evaluate each sample, to see what ε buys. The result is NOT
    private.

    Args:
        table: A public or stand-in table, in any form that `fit` takes.
        epsilons: The budgets to try.
        options: Any option of `fit` but `accountant`.

    Example:
        >>> from hushtable.demo import residents
        >>> list(ht.sweep(residents(5_000), epsilons=[0.5, 2]).evaluations)
        [0.5, 2.0]
    """
    if "accountant" in options:
        raise OptionError("a sweep is not private, so no accountant can cover it: leave it out")
    if unknown := options.keys() - (signature(fit).parameters.keys() - {"epsilon"}):
        raise OptionError(f"sweep has no option {min(unknown)!r}: it takes epsilons and fit's")
    if not isinstance(epsilons, Iterable) or not (epsilons := list(epsilons)):
        raise OptionError("epsilons must list one or more budgets, as in [0.3, 1, 3]")
    for epsilon in epsilons:
        FitOptions(
            epsilon, options.get("delta", DEFAULT_DELTA), resolve(options.get("method", "auto"))
        )
    if (target := options.get("target")) is not None:
        require_learner()
    reading = ReadOptions(**{name: options.pop(name, None) for name in vars(ReadOptions())})
    source, evaluations = open_exactly(table, reading), {}
    person = find_person(options.get("person"), source.names)
    for epsilon in sorted(set(map(float, epsilons))):
        with warnings.catch_warnings(action="ignore", category=QualityWarning):
            model = fit(source, epsilon, **options)
        rows = min(model.rows, row_limit(len(source.names)))
        evaluations[epsilon] = evaluate(
            source,
            model.sample(rows, options.get("insecure_seed")),
            target,
            ignore=[] if person is None else [source.names[person]],
            decimal=options.get("decimal"),
            day_first=options.get("day_first"),
        )
    return Sweep(evaluations, source.sources)
